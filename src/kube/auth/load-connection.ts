import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { systemClock, type Clock } from '../../base/clock.js';
import { UserError } from '../../base/errors.js';
import { rereadingAuthorities } from './authorities.js';
import type { Connection, Credentials } from '../connection.js';
import { bearerToken, findMaterial, isPastedContent, readMaterial } from './credentials-files.js';
import { fixedCredentials, RenewingCredentials, rereading } from './credentials.js';
import type { Section } from './kubeconfig/section.js';
import { userCredentials } from './kubeconfig/user.js';
import { Kubeconfig } from './kubeconfig.js';
import { parseProxyUrl, proxyFromEnvironment } from '../http/proxy.js';

export interface LoadConnectionOptions {
  /** The one file to read, as with `--kubeconfig`. */
  readonly kubeconfig?: string;
  /** Default: the kubeconfig's current context. */
  readonly context?: string;
  /** Default: the context's, else the pod's, else `default`. */
  readonly namespace?: string;
  /** Replaces the server's address, and nothing else. */
  readonly server?: string;
  /** False skips `KUBECONFIG` and `~/.kube/config`, as sidecars do. */
  readonly search?: boolean;
  /** Also what exec plugins inherit. Default: `process.env`. */
  readonly environment?: NodeJS.ProcessEnv;
  /** Default: where Kubernetes mounts a pod's token. */
  readonly serviceAccountDirectory?: string;
  readonly clock?: Clock;
}

type Settings = LoadConnectionOptions &
  Required<Pick<LoadConnectionOptions, 'environment' | 'serviceAccountDirectory' | 'clock'>>;
type Found = Omit<Connection, 'namespace' | 'ca'> & {
  readonly namespace?: string;
  readonly readCa?: () => string;
};

const SERVICE_ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';

/**
 * Finds a cluster as kubectl does: in `kubeconfig`, else the files of `KUBECONFIG`, else
 * `~/.kube/config`, else the pod's service account. It never guesses an address, and never falls
 * back to another cluster when the one asked for is missing.
 *
 * It sends no request, but reads the credentials once, which may run an exec plugin. From then on
 * they renew themselves, and `ca` follows its file. Bad input is a one-line `UserError` that quotes
 * no token or key.
 */
export async function loadConnection(options: LoadConnectionOptions = {}): Promise<Connection> {
  const settings: Settings = {
    ...options,
    server: options.server ? parseServer(options.server, 'the server address') : undefined,
    environment: options.environment ?? process.env,
    serviceAccountDirectory: options.serviceAccountDirectory ?? SERVICE_ACCOUNT_DIRECTORY,
    clock: options.clock ?? systemClock,
  };
  const kubeconfig = await findKubeconfig(settings);
  const { readCa, ...found } = await (kubeconfig
    ? fromKubeconfig(kubeconfig, settings)
    : fromPod(settings));
  const connection = {
    ...found,
    get ca(): string | undefined {
      return readCa?.();
    },
    namespace:
      options.namespace || found.namespace || (await inPodNamespace(settings)) || 'default',
    proxyUrl: found.proxyUrl ?? proxyFromEnvironment(found.server, settings.environment),
  };
  await connection.credentials.get();
  return connection;
}

async function findKubeconfig(settings: Settings): Promise<Kubeconfig | undefined> {
  const { kubeconfig: explicit, environment } = settings;
  if (!explicit && settings.search === false) return undefined;
  const variable = environment.KUBECONFIG ?? '';
  if (isPastedContent(explicit || variable)) {
    throw new UserError(
      `${explicit ? '--kubeconfig' : 'KUBECONFIG'} holds a file's content: save that in a file, and give its path`,
    );
  }
  const named = explicit ? [explicit] : variable.split(delimiter).filter(Boolean);
  const paths = named.length > 0 ? named : defaultPaths(environment);
  const files = [...new Set(paths.map((path) => resolve(path)))];

  const documents: Section[] = [];
  const present: string[] = [];
  for (const file of files) {
    const material = await (explicit ? readMaterial : findMaterial)(file, `kubeconfig ${file}`);
    if (!material) continue;
    // Loaded only here, so that a pod never pays for the YAML parser.
    const { parseKubeconfig } = await import('./kubeconfig/parse.js');
    documents.push(...parseKubeconfig(material.text, file));
    present.push(file);
  }
  if (present.length > 0) return new Kubeconfig(documents, present);
  if (named.length === 0) return undefined;
  throw new UserError(`no file of KUBECONFIG exists (${files.join(', ')}): correct or unset it`);
}

function defaultPaths(environment: NodeJS.ProcessEnv): string[] {
  let home = environment.HOME || environment.USERPROFILE;
  try {
    if (!home && environment === process.env) home = homedir();
  } catch {
    // A container's user may have no home.
  }
  return home ? [join(home, '.kube', 'config')] : [];
}

async function fromKubeconfig(kubeconfig: Kubeconfig, settings: Settings): Promise<Found> {
  const { cluster, user, namespace } = kubeconfig.select({
    name: settings.context,
    hasServer: settings.server !== undefined,
  });
  const server =
    settings.server ??
    parseServer(cluster?.requiredText('server') ?? '', cluster?.origin('server') ?? 'the server');
  const trust = cluster ? await clusterSettings(cluster) : {};
  if (!user) return { server, ...trust, namespace, credentials: fixedCredentials() };

  const execCluster = {
    server,
    'tls-server-name': trust.tlsServerName,
    'insecure-skip-tls-verify': trust.insecureSkipTlsVerify || undefined,
    'certificate-authority-data': trust.readCa && Buffer.from(trust.readCa()).toString('base64'),
    'proxy-url': trust.proxyUrl,
    config: cluster
      ?.sections('extensions')
      .find((entry) => entry.text('name') === 'client.authentication.k8s.io/exec')
      ?.raw('extension'),
  };
  const credentials = userCredentials(user, { ...settings, cluster: execCluster });
  return { server, ...trust, namespace, credentials };
}

async function clusterSettings(
  cluster: Section,
): Promise<Omit<Found, 'server' | 'namespace' | 'credentials'>> {
  const readAuthority = cluster.dataReader('certificate-authority');
  const insecureSkipTlsVerify = cluster.flag('insecure-skip-tls-verify');
  if (readAuthority && insecureSkipTlsVerify) {
    throw cluster.error(
      'insecure-skip-tls-verify',
      'is set beside a certificate authority: remove one of them',
    );
  }
  const proxy = cluster.text('proxy-url');
  return {
    readCa: readAuthority && rereadingAuthorities(await readAuthority()),
    insecureSkipTlsVerify,
    tlsServerName: cluster.text('tls-server-name'),
    proxyUrl: proxy && parseProxyUrl(proxy, cluster.origin('proxy-url')),
  };
}

async function fromPod(settings: Settings): Promise<Found> {
  const { context, environment, serviceAccountDirectory, clock } = settings;
  const [noKubeconfig, cure] =
    settings.search === false
      ? ['no kubeconfig was named', 'pass --kubeconfig']
      : [
          `no kubeconfig at ${defaultPaths(environment)[0] ?? '~/.kube/config'}`,
          'pass --kubeconfig or set KUBECONFIG',
        ];
  if (context) {
    throw new UserError(
      `${noKubeconfig} to find the context ${JSON.stringify(context)} in: ${cure}`,
    );
  }
  const podServer = serverOfPod(environment);
  const server = settings.server ?? podServer;
  if (!server) throw new UserError(`${noKubeconfig}, and this is not a pod: ${cure}`);
  if (!podServer || server.startsWith('http:')) return { server, credentials: fixedCredentials() };

  const tokenFile = join(serviceAccountDirectory, 'token');
  const readToken = async (): Promise<Credentials> => {
    const token = await findMaterial(tokenFile, `the pod's token ${tokenFile}`);
    if (token) return bearerToken(token);
    throw new UserError(
      `the pod has no token at ${tokenFile}: set automountServiceAccountToken to true, or ${cure}`,
    );
  };
  const caFile = join(serviceAccountDirectory, 'ca.crt');
  const authority = await findMaterial(caFile, `the pod's certificate authority ${caFile}`);
  return {
    server,
    readCa: authority && rereadingAuthorities(authority),
    credentials: new RenewingCredentials(clock, rereading([readToken])),
  };
}

function serverOfPod(environment: NodeJS.ProcessEnv): string | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = environment;
  if (!host || !port) return undefined;
  const address = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return parseServer(address, 'KUBERNETES_SERVICE_HOST with KUBERNETES_SERVICE_PORT');
}

async function inPodNamespace(settings: Settings): Promise<string | undefined> {
  return settings.environment.KUBERNETES_SERVICE_HOST ? podNamespace(settings) : undefined;
}

/** `POD_NAMESPACE`, or else the namespace of the pod's service account. */
export async function podNamespace({
  environment = process.env,
  serviceAccountDirectory = SERVICE_ACCOUNT_DIRECTORY,
}: LoadConnectionOptions = {}): Promise<string | undefined> {
  if (environment.POD_NAMESPACE) return environment.POD_NAMESPACE;
  const file = join(serviceAccountDirectory, 'namespace');
  return (await findMaterial(file, `the pod's namespace file ${file}`))?.text.trim();
}

/** Gives a URL without a final slash, `https` by default. */
function parseServer(text: string, origin: string): string {
  const address = text.includes('://') ? text.trim() : `https://${text.trim()}`;
  const url = /^https?:\/\/[^/\s]\S*$/i.test(address) && URL.canParse(address) && new URL(address);
  if (!url) throw new UserError(`${origin} is not a server's URL: write https://HOST:PORT`);
  if (url.username || url.password) {
    throw new UserError(`${origin} holds a login: move it to a user's username and password`);
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}
