import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { certify } from '../../../test/support/certificates.js';
import { testClient, useCluster } from '../../../test/support/cluster.js';
import { kubeconfigWith, refusal, scratchFolder } from '../../../test/support/credentials.js';
import { runStowage } from '../../../test/support/programs.js';
import { startFrontEnd } from '../../../test/support/proxies.js';
import { loadConnection } from './load-connection.js';

const cluster = useCluster();
const EXPIRED = [-9, -2];
const authority = (name, options = {}) => certify(name, { isCa: true, ...options });
const serving = (issuer, options = {}) => certify('server', { issuer, ...options });
const versionBy = (client) => client.request({ path: '/version' });

let token;
async function tokenOfAccount() {
  token ??= cluster.controlPlane
    .createAccount({ namespace: 'default', name: 'reader' })
    .then(({ connection }) => connection.credentials.get())
    .then(({ headers }) => headers.authorization.split(' ')[1]);
  return token;
}

/** The API server, behind a front end that shows `cert`. */
const frontEnd = ({ cert, key }) =>
  startFrontEnd(cluster.controlPlane.connection, { prefix: '', tls: { cert, key } });

async function writeConfig(folder, { address }) {
  const config = kubeconfigWith({
    cluster: { server: `https://${address}`, 'certificate-authority': 'ca.crt' },
    user: { token: await tokenOfAccount() },
  });
  return folder.write('config', config);
}

describe('Stowage and kubectl agree', () => {
  async function hierarchy(rootOptions = {}, middleOptions = {}) {
    const root = await authority('root', rootOptions);
    const middle = await authority('intermediate', { issuer: root, ...middleOptions });
    return { root, middle, server: await serving(middle) };
  }
  const withChain = ({ chain, key }, more = '') => ({ cert: chain + more, key });

  const accepted = {
    async 'an intermediate, without its root'() {
      const { middle, server } = await hierarchy();
      return [middle.cert, server];
    },
    async 'an intermediate, which the server sends too, with its expired root'() {
      const { root, middle, server } = await hierarchy({ days: EXPIRED });
      return [middle.cert, withChain(server, root.cert)];
    },
    async 'a bundle of an intermediate and its expired root'() {
      const { root, middle, server } = await hierarchy({ days: EXPIRED });
      return [root.cert + middle.cert, server];
    },
    async 'the root of an intermediate that the server sends'() {
      const { root, server } = await hierarchy();
      return [root.cert, withChain(server)];
    },
    async 'the server’s own certificate, which another signed'() {
      const { server } = await hierarchy();
      return [server.cert, server];
    },
    async 'the server’s own certificate, which it signed itself'() {
      const server = await certify('server', { keyUsage: 'digitalSignature' });
      return [server.cert, server];
    },
    async 'an old and a new authority of one name'() {
      const [old, next] = [await authority('kubernetes'), await authority('kubernetes')];
      return [old.cert + next.cert, await serving(next)];
    },
    async 'an authority, and its expired certificate for the same key'() {
      const old = await authority('kubernetes', { days: EXPIRED });
      const renewed = await authority('kubernetes', { keys: old.keys });
      return [old.cert + renewed.cert, await serving(renewed)];
    },
    async 'an RSA intermediate'() {
      const { middle, server } = await hierarchy({}, { type: 'rsa' });
      return [middle.cert, server];
    },
    async 'a bundle with a damaged certificate, text and CRLF'() {
      const { root, middle, server } = await hierarchy();
      const bundle = `# Ours\n${root.cert.replace(/\n.*/, '')}subject=CN=x\n${middle.cert}`;
      return [bundle.replaceAll('\n', '\r\n'), server];
    },
  };

  const refused = {
    async 'another intermediate of the same root'() {
      const { root, server } = await hierarchy();
      return [(await authority('sibling', { issuer: root })).cert, withChain(server, root.cert)];
    },
    async 'another authority of the same name'() {
      const { server } = await hierarchy();
      return [(await hierarchy()).middle.cert, withChain(server)];
    },
    async 'an expired intermediate'() {
      const { middle, server } = await hierarchy({}, { days: EXPIRED });
      return [middle.cert, server];
    },
    async 'a signer that is no authority'() {
      const { middle, server } = await hierarchy({}, { isCa: false });
      return [middle.cert, server];
    },
    async 'an intermediate, and a server of another name'() {
      const { middle } = await hierarchy();
      return [middle.cert, await serving(middle, { hosts: [{ type: 'dns', value: 'a.test' }] })];
    },
  };

  async function attempt(arrange) {
    const [ca, identity] = await arrange();
    const folder = scratchFolder();
    folder.write('ca.crt', ca);
    const kubeconfig = await writeConfig(folder, await frontEnd(identity));
    const args = ['get', '--raw=/version', `--kubeconfig=${kubeconfig}`];
    const client = testClient(await loadConnection({ kubeconfig, environment: {} }));
    return { kubectl: await cluster.controlPlane.kubectl(args), client };
  }

  test.for(Object.entries(accepted))('in accepting %s', async ([, arrange]) => {
    const { kubectl, client } = await attempt(arrange);
    expect(kubectl.code, kubectl.stderr).toBe(0);
    expect(await versionBy(client)).toEqual(JSON.parse(kubectl.stdout));
  });

  test.for(Object.entries(refused))('in refusing %s', async ([, arrange]) => {
    const { kubectl, client } = await attempt(arrange);
    expect(kubectl.stderr).toMatch(/x509/);
    expect(await refusal(versionBy(client))).toMatch(/certificate-authority/);
  });
});

describe('a kubeconfig without an authority', () => {
  // Only the API server knows this account's name.
  const REACHED = 'system:serviceaccount:default:reader';

  /** What a command says to a server whose authority is named by `variable` alone. */
  async function trustingBy(variable) {
    const folder = scratchFolder();
    const company = await authority('company');
    const { address } = await frontEnd(await serving(company));
    const config = kubeconfigWith({
      cluster: { server: `https://${address}` },
      user: { token: await tokenOfAccount() },
    });
    const env = {
      KUBECONFIG: folder.write('config', config),
      NODE_EXTRA_CA_CERTS: folder.write('other.crt', (await authority('other')).cert),
      [variable]: folder.write('ca.crt', company.cert),
    };
    return (await runStowage(['grow', 'pvc/data', '2Gi'], { env })).stderr;
  }

  test('trusts those of NODE_EXTRA_CA_CERTS', async () => {
    expect(await trustingBy('NODE_EXTRA_CA_CERTS')).toContain(REACHED);
  });

  test('names that cure for one that is only in the system’s store', async () => {
    const said = await trustingBy('SSL_CERT_FILE');
    expect(said).toContain('NODE_EXTRA_CA_CERTS');
    expect(said).not.toContain(REACHED);
  });
});

describe.each([
  ['a kubeconfig', async (folder, front) => ({ kubeconfig: await writeConfig(folder, front) })],
  [
    'a pod',
    async (folder, { address }) => {
      folder.write('token', await tokenOfAccount());
      const [KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT] = address.split(':');
      const environment = { KUBERNETES_SERVICE_HOST, KUBERNETES_SERVICE_PORT };
      return { environment, serviceAccountDirectory: folder.root };
    },
  ],
])('the authority’s file of %s', (_, optionsFor) => {
  async function connect() {
    const [old, folder] = [await authority('old'), scratchFolder()];
    const file = folder.write('ca.crt', old.cert);
    const front = await frontEnd(await serving(old));
    const options = await optionsFor(folder, front);
    const client = testClient(await loadConnection({ environment: {}, ...options }));
    await versionBy(client);
    return { file, folder, front, client };
  }

  test('is read again after a rotation, and the old authority is then refused', async () => {
    const { folder, front, client } = await connect();
    const next = await authority('next');
    folder.write('ca.crt', next.cert);
    front.cut();
    await expect.poll(() => versionBy(client).catch(String)).toMatch(/certificate-authority/);
    const { cert, key } = await serving(next);
    front.server.setSecureContext({ cert, key });
    expect(await versionBy(client)).toHaveProperty('gitVersion');
  });

  test('may be torn or absent for a while', async () => {
    const { file, folder, client } = await connect();
    for (const spoil of [() => folder.write('ca.crt', '-----BEGIN'), () => rmSync(file)]) {
      spoil();
      expect(await versionBy(testClient(client.connection))).toHaveProperty('gitVersion');
    }
  });
});
