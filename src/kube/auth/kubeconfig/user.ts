import { dirname, resolve } from 'node:path';
import type { Clock } from '../../../base/clock.js';
import type { Credentials, CredentialSource } from '../../connection.js';
import { bearerToken, clientCertificate } from '../credentials-files.js';
import {
  fixedCredentials,
  joinCredentials,
  RenewingCredentials,
  rereading,
  type CredentialReader,
} from '../credentials.js';
import { runExecPlugin, type ExecCluster, type ExecPlugin } from '../exec-plugin.js';
import type { Section } from './section.js';

const EXEC_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const INTERACTIVE_MODES = ['Never', 'IfAvailable', 'Always'] as const;

export interface UserOptions {
  readonly cluster: ExecCluster;
  readonly environment: NodeJS.ProcessEnv;
  readonly clock: Clock;
}

/**
 * The credentials of a kubeconfig's user. As in kubectl, none are sent over plain HTTP, and a
 * plugin runs only if the user has no token, password or certificate.
 */
export function userCredentials(user: Section, options: UserOptions): CredentialSource {
  const { cluster, environment, clock } = options;
  const identity = impersonation(user);
  if (cluster.server.startsWith('http:')) return fixedCredentials(identity);

  const readers = [authorizationReader(user), certificateReader(user)].filter((read) => !!read);
  if (readers.length > 0 || !user.raw('exec')) {
    return new RenewingCredentials(clock, rereading([...readers, () => Promise.resolve(identity)]));
  }
  const plugin = execPlugin(user.section('exec'), cluster);
  return new RenewingCredentials(clock, async () => {
    const issued = await runExecPlugin(plugin, { environment, clock });
    return { ...issued, credentials: joinCredentials(issued.credentials, identity) };
  });
}

function authorizationReader(user: Section): CredentialReader | undefined {
  const stored = storedAuthorization(user);
  const readFile = user.fileReader('tokenFile');
  if (!readFile) return stored && (() => Promise.resolve(stored));
  // A token beside a tokenFile stands in only until the file has been read once.
  let fallback = stored;
  return async () => {
    try {
      const credentials = bearerToken(await readFile());
      fallback = undefined;
      return credentials;
    } catch (error) {
      if (fallback) return fallback;
      throw error;
    }
  };
}

function storedAuthorization(user: Section): Credentials | undefined {
  const token = user.text('token');
  const username = user.text('username');
  if (token === 'REDACTED') {
    throw user.error('token', 'was left out by kubectl: export it with kubectl config view --raw');
  }
  if (token && username) throw user.error('username', 'is set beside a token: remove one of them');
  if (token) return bearerToken({ text: token, origin: user.origin('token') });
  if (username) {
    const pair = Buffer.from(`${username}:${user.text('password') ?? ''}`);
    return { headers: { authorization: `Basic ${pair.toString('base64')}` } };
  }
  if (!user.raw('auth-provider') || user.raw('exec') || user.raw('tokenFile')) return undefined;
  const config = user.section('auth-provider').section('config');
  const idToken = config.text('id-token');
  if (idToken) return bearerToken({ text: idToken, origin: config.origin('id-token') });
  throw user.error(
    'auth-provider',
    'has no stored id-token, and cannot log in: use an exec plugin, such as kubelogin or gke-gcloud-auth-plugin',
  );
}

function certificateReader(user: Section): CredentialReader | undefined {
  const readCertificate = user.dataReader('client-certificate');
  if (!readCertificate) return undefined;
  const readKey = user.dataReader('client-key');
  if (!readKey) throw user.error('client-key', "is missing: add the client certificate's key");
  return async () => clientCertificate(await readCertificate(), await readKey());
}

function impersonation(user: Section): Credentials {
  const headers: Record<string, string | string[]> = {};
  const add = (header: string, section: Section, key: string, values: string[]): void => {
    // Node sends each character of a header as one byte, and the server reads UTF-8.
    const encoded = values.filter(Boolean).map((value) => Buffer.from(value).toString('latin1'));
    const [first, ...others] = encoded;
    if (!first) return;
    if (/\p{Cc}/u.test(values.join('')))
      throw section.error(key, 'has a control character: remove it');
    if (!user.raw('as')) throw section.error(key, 'needs a user to impersonate: add "as"');
    headers[`impersonate-${header}`] = others.length > 0 ? encoded : first;
  };
  add('user', user, 'as', [user.text('as') ?? '']);
  add('uid', user, 'as-uid', [user.text('as-uid') ?? '']);
  add('group', user, 'as-groups', user.texts('as-groups'));
  const extra = user.section('as-user-extra');
  for (const key of extra.keys()) {
    const escaped = Buffer.from(key).toString('hex').replace(/../g, escapeHeaderByte);
    add(`extra-${escaped}`, extra, key, extra.texts(key));
  }
  return { headers };
}

function escapeHeaderByte(hex: string): string {
  const character = String.fromCharCode(parseInt(hex, 16));
  return /[a-z0-9._-]/.test(character) ? character : `%${hex}`;
}

function execPlugin(exec: Section, cluster: ExecCluster): ExecPlugin {
  const command = exec.requiredText('command');
  const apiVersion = exec.requiredText('apiVersion');
  if (!EXEC_VERSIONS.includes(apiVersion)) {
    throw exec.error('apiVersion', `is not supported: use ${EXEC_VERSIONS.join(' or ')}`);
  }
  const mode = exec.text('interactiveMode') ?? 'IfAvailable';
  const interactiveMode = INTERACTIVE_MODES.find((known) => known === mode);
  if (!interactiveMode) {
    throw exec.error('interactiveMode', `is unknown: use one of ${INTERACTIVE_MODES.join(', ')}`);
  }
  return {
    origin: exec.origin(),
    // A bare name is looked up in PATH.
    command: /[/\\]/.test(command) ? resolve(dirname(exec.file), command) : command,
    args: exec.texts('args'),
    env: Object.fromEntries(
      exec.sections('env').map((entry) => [entry.requiredText('name'), entry.text('value') ?? '']),
    ),
    apiVersion,
    interactiveMode,
    installHint: exec.text('installHint'),
    cluster: exec.flag('provideClusterInfo') ? cluster : undefined,
  };
}
