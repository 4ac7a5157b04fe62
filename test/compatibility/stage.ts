import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { expect, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { defineResource, persistentVolumeClaims, pods } from '../../src/index.js';
import { startSimulatedNode, startTestDriver } from '../../src/testing/index.js';
import { objectsIn } from '../support/chart.js';
import { scratchFolder } from '../support/credentials.js';
import { startProgram } from '../support/programs.js';
import { outputOf, start } from './commands.js';

const CONTROLLERS = '--controllers=growth,drivers,ebs,ceph';

export const scenarioFile = (name) => fileURLToPath(new URL(`scenario/${name}`, import.meta.url));

/** `spent` has used both resizes of its budget, `half` has used one, and `fresh` none. */
export const CLAIMS = ['spent', 'half', 'fresh'];
export const claimRef = (name) => ({ namespace: 'default', name });

export function resourceOf({ apiVersion, kind, metadata }) {
  const [version, group = ''] = apiVersion.split('/').reverse();
  const plural = kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie') + 's';
  return defineResource({ group, version, kind, plural, namespaced: 'namespace' in metadata });
}

/** The address that a program has logged with this message. */
export async function addressOf(program, message = 'serving HTTP') {
  const line = () => program.logs().find(({ msg }) => msg === message);
  await expect.poll(() => line() ?? program.stderr).toHaveProperty('address');
  return line().address;
}

/**
 * The place where a release is recorded and where its successor carries on, for one test: a cluster
 * with the CRDs and rights that this build installs, and a CSI driver.
 *
 * @param programs The folder of the build's bundled programs.
 * @param sources The build's `src`, on which a user's operator is bundled.
 */
export async function setStage(cluster, { programs, sources }) {
  const { client, controlPlane } = cluster;
  const folder = scratchFolder();
  const operatorAccount = await controlPlane.createAccount({
    namespace: 'stowage',
    name: 'stowage',
  });
  const install = await outputOf(programs, ['stowage', 'install', '--image=stowage', CONTROLLERS]);
  const installed = objectsIn(install).filter(({ kind }) => kind !== 'Deployment');
  const isCrd = ({ kind }) => kind === 'CustomResourceDefinition';
  const crds = [
    ...installed.filter(isCrd),
    parse(readFileSync(scenarioFile('tape-crd.yaml'), 'utf8')),
  ];
  for (const object of installed.filter((it) => !isCrd(it))) {
    await client.patch(resourceOf(object), object.metadata, object, { type: 'apply' });
  }
  await Promise.all(crds.map((crd) => cluster.installCrds(crd)));

  const tapeOperator = join(folder.root, 'tape-operator.mjs');
  await build({
    entryPoints: [scenarioFile('tape-operator.js')],
    outfile: tapeOperator,
    alias: {
      stowage: join(sources, 'index.ts'),
      'stowage/drivers': join(sources, 'drivers/index.ts'),
    },
    bundle: true,
    format: 'esm',
    platform: 'node',
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
  });

  const driver = await startTestDriver({ name: 'growing.example.com' });
  onTestFinished(() => driver.stop());
  // The control plane's own administrator has no token to show to a kubelet.
  const { kubeconfig } = await controlPlane.createAccount({
    namespace: 'default',
    name: 'administrator',
    clusterRules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }],
  });
  const env = { KUBECONFIG: kubeconfig, OPERATOR_NAMESPACE: 'stowage' };
  const run = (command) => start(programs, command, { env });
  const claim = (name) => client.get(persistentVolumeClaims, claimRef(name));
  let node;

  return {
    client,
    driver,
    claim,
    /** Starts `[program, ...arguments]` as an administrator. */
    run,
    requestOf: async (name) => (await claim(name)).spec.resources.requests.storage,
    /** Runs a pod on the claims, which must be bound. */
    async startNode() {
      node = await startSimulatedNode({ client, drivers: [driver], intervalMs: 200 });
      onTestFinished(() => node.stop());
      await client.create(pods, {
        metadata: claimRef('writer'),
        spec: {
          nodeName: node.name,
          containers: [{ name: 'writer', image: 'writer' }],
          volumes: CLAIMS.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
        },
      });
      await expect.poll(() => CLAIMS.every((it) => node.fileSystemOf(claimRef(it)))).toBe(true);
    },
    /** Fills a claim to 90% of the size that it has now. */
    async fill(name) {
      const { status } = await claim(name);
      const bytes = BigInt(parseInt(status.capacity.storage)) << 30n;
      await expect.poll(() => node.fileSystemOf(claimRef(name)).capacityBytes).toBe(bytes);
      node.setUse(claimRef(name), { usedBytes: (bytes * 9n) / 10n });
    },
    /** Stowage under its installed rights, its resizer, and the user's operator. */
    startOperators({ election = [], membership = [] } = {}) {
      const shared = ['--leader-election', '--http-endpoint=127.0.0.1:0', ...election];
      return {
        stowage: run([
          ...['stowage', 'run', CONTROLLERS, `--kubeconfig=${operatorAccount.kubeconfig}`],
          ...['--kubelet-insecure-tls', '--kubelet-service-account=stowage-kubelet-reader'],
          ...['--usage-interval=200ms', '--member-gc-period=500ms', ...shared, ...membership],
        ]),
        resizer: run([
          ...['stowage-resizer', `--kubeconfig=${kubeconfig}`, ...shared],
          ...[`--csi-address=${driver.address}`, '--leader-election-namespace=stowage'],
          '--logging-format=json',
        ]),
        tape: startProgram(tapeOperator, [], { env }),
      };
    },
  };
}
