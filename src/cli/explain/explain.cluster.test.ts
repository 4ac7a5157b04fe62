import { chmod, mkdtemp, readFile, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { useCluster } from '../../../test/support/cluster.js';
import { programPath, runStowage } from '../../../test/support/programs.js';
import { createBoundClaim, createExpandableClass } from '../../../test/support/volumes.js';
import { leases, pods, storageClasses } from '../../kube/resources.js';
import { leaseTime } from '../../leases/record.js';
import { runProgram } from '../../testing/run-program.js';

// The cluster has none of Stowage's CRDs. The tests write what a sidecar would.
const cluster = useCluster();
const namespace = 'shop';
const driver = { name: 'disk.example.com', createVolume: () => undefined };
const createClaim = (name) => createBoundClaim(cluster.client, driver, { namespace, name });
const explain = (args, { kubeconfig }: { kubeconfig: string } = cluster.controlPlane) =>
  runStowage(['explain', ...args], { env: { KUBECONFIG: kubeconfig } });
const dataOf = async (name, access: { kubeconfig: string } = cluster.controlPlane) => {
  const args = [`pvc/${name}`, '-n', namespace, '-o', 'json'];
  const { code, stdout, stderr } = await explain(args, access);
  expect(stderr).toBe('');
  return { code, ...JSON.parse(stdout) };
};

beforeAll(async () => {
  await cluster.createNamespace(namespace);
  await createExpandableClass(cluster.client);
});

test('it follows a resize from the request to the pod that it waits for', async () => {
  const claim = await createClaim('data');
  expect(await dataOf('data')).toMatchObject({ code: 0, reason: 'AtRest', gaps: [] });

  await claim.request('2Gi');
  await claim.patchStatus({ conditions: [{ type: 'Resizing', status: 'True' }] });
  await cluster.client.create(leases, {
    metadata: { namespace: 'kube-system', name: 'external-resizer-disk-example-com' },
    spec: { holderIdentity: 'gone', leaseDurationSeconds: 15, renewTime: leaseTime(1e12) },
  });
  expect(await dataOf('data')).toMatchObject({ code: 2, reason: 'NoResizer' });

  const message = 'rpc error: code = FailedPrecondition desc = \x1b[2Jattached';
  await claim.patchStatus({
    conditions: [{ type: 'ControllerResizeError', status: 'True', message }],
  });
  await cluster.controlPlane.createAccount({ namespace, name: 'db' });
  await cluster.client.create(pods, {
    metadata: { namespace, name: 'db-0' },
    spec: {
      serviceAccountName: 'db',
      nodeName: 'node-a',
      containers: [{ name: 'db', image: 'db' }],
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
    },
  });
  const { kubeconfig } = cluster.controlPlane;
  const { code, stdout } = await explain(['pvc', 'data', '-n', 'shop', '--kubeconfig', kubeconfig]);
  expect(code).toBe(2);
  expect(stdout).toContain('pvc/data in shop: WaitingForPodToStop (needs action)');
  expect(stdout).toContain(`kubectl describe pod db-0 -n shop --kubeconfig ${kubeconfig}\n`);
  expect(stdout).not.toContain('\x1b');
});

test('a user who may only get the claim is told what could not be read', async () => {
  const claim = await createClaim('private');
  const resources = ['persistentvolumeclaims'];
  const user = await cluster.controlPlane.createAccount({
    namespace,
    name: 'tenant',
    rules: [{ apiGroups: [''], resources, resourceNames: ['private'], verbs: ['get'] }],
  });
  expect(await dataOf('private', user)).toMatchObject({ code: 0, reason: 'AtRest' });

  await claim.request('9Ti');
  await claim.patchStatus({
    allocatedResources: { storage: '9Ti' },
    allocatedResourceStatuses: { storage: 'ControllerResizeInfeasible' },
    conditions: ['Resizing', 'ControllerResizeError'].map((type) => ({
      type,
      status: 'True',
      reason: 'Infeasible',
    })),
  });
  const { gaps, ...answer } = await dataOf('private', user);
  expect(answer).toMatchObject({ code: 2, reason: 'BackendRefused' });
  expect(gaps.map(({ what }) => what)).toEqual(
    expect.arrayContaining(['events', 'persistentvolumes', 'pods', 'resourcequotas']),
  );
  expect(await explain(['pvc/other', '-n', namespace], user)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('forbidden'),
  });
});

test('a user who may only get a pod is not told that it is sound', async () => {
  const user = await cluster.controlPlane.createAccount({
    namespace,
    name: 'guest',
    rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }],
  });
  await cluster.client.create(pods, {
    metadata: { namespace, name: 'web' },
    spec: {
      serviceAccountName: 'guest',
      containers: [{ name: 'web', image: 'web' }],
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'hidden' } }],
    },
  });
  expect(await explain(['pod/web', '-n', namespace], user)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^pod\/web in shop: Unchecked\n.*since claims.*forbidden/s),
  });
});

test.each([
  [['pvc/jornal', '-n', namespace], 'journal', 'did you mean pvc/journal?'],
  [['pvc/ledger'], 'ledger', 'did you mean -n shop?'],
  [['storagedriver/nfs'], 'spare', 'there is no StorageDriver nfs'],
])('%j does not exist', async (args, existing, message) => {
  await createClaim(existing);
  const stderr = expect.stringContaining(message);
  expect(await explain(args)).toMatchObject({ code: 1, stdout: '', stderr });
});

test('diff previews a policy before Stowage is installed, and does not guess at usage', async () => {
  await createClaim('unmounted');
  const input = JSON.stringify({
    apiVersion: 'stowage.dev/v1alpha1',
    kind: 'GrowthPolicy',
    metadata: { name: 'first' },
    spec: { limit: '1Ti', storageClassNames: ['expandable', 'fsat'] },
  });
  const env = { KUBECONFIG: cluster.controlPlane.kubeconfig };
  const { code, stdout, stderr } = await runStowage(['diff', '-f', '-'], { env, input });
  expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
  expect(stdout).toContain('There is no StorageClass fsat');
  expect(stdout).toMatch(/No measurement of \d+ claims?, which may need to grow/);
  expect(stdout).not.toContain('Nothing would grow');
  expect(await explain(['growthpolicy/first'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('there is no GrowthPolicy first'),
  });
});

test('diff shows a policy, a ClaimOwner and a driver from one input', async () => {
  const own = (kind, name, spec) => ({
    apiVersion: 'stowage.dev/v1alpha1',
    kind,
    metadata: { name },
    spec,
  });
  const manifest = 'apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: disk}';
  const input = [
    own('GrowthPolicy', 'first', { limit: '1Ti' }),
    own('ClaimOwner', 'strimzi', { disabled: true }),
    own('StorageDriver', 'disk', { manifests: { configMap: 'disk' } }),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'disk' },
      data: { 'a.yaml': manifest },
    },
  ]
    .map((it) => JSON.stringify(it))
    .join('\n---\n');
  const env = { KUBECONFIG: cluster.controlPlane.kubeconfig };
  const { code, stdout } = await runStowage(['diff', '-n', namespace, '-f', '-', '-ojson'], {
    env,
    input,
  });
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({
    code: 1,
    objects: [{ summary: 'create ServiceAccount shop/disk' }],
    growth: { policies: [{ name: 'first', change: 'New' }] },
    problems: [],
  });
});

test('the command that it suggests for a class works', async () => {
  await createClaim('fixed');
  await cluster.client.patch(
    storageClasses,
    { name: 'expandable' },
    { allowVolumeExpansion: false },
  );
  const { reason, next } = parse((await explain(['pvc/fixed', '-n', 'shop', '-oyaml'])).stdout);
  expect(reason).toBe('NotExpandable');
  await cluster.controlPlane.kubectl(next[0].command.replaceAll("'", '').split(' ').slice(1));
  expect(await dataOf('fixed')).toMatchObject({ reason: 'AtRest' });
});

test('kubectl runs it as a plugin, with its flags, exit codes and suggestions', async () => {
  const { kubeconfig, programs, directory } = cluster.controlPlane;
  // As npm links it. There is no `stowage` on this PATH.
  const bin = await mkdtemp(join(directory, 'bin-'));
  await chmod(programPath('kubectl-stowage'), 0o755);
  await symlink(programPath('kubectl-stowage'), join(bin, 'kubectl-stowage'));
  await symlink(programs.kubectl, join(bin, 'kubectl'));
  await symlink(process.execPath, join(bin, 'node'));
  const env = { PATH: bin, HOME: bin, KUBECONFIG: '/nonexistent/kubeconfig' };
  const shell = (line) => runProgram('/bin/sh', ['-c', line], { env });
  const context = parse(await readFile(kubeconfig, 'utf8'))['current-context'];
  const access = `--kubeconfig ${kubeconfig} --context ${context}`;
  await createClaim('plugged');
  const lost = await createClaim('unplugged');
  await lost.patchStatus({ phase: 'Lost' });

  const [help, sound, status, absent] = await Promise.all([
    shell('kubectl stowage explain --help'),
    shell(`kubectl stowage -n=shop ${access} explain pvc/plugged`),
    shell(`kubectl stowage status -n shop ${access}`),
    shell(`kubectl stowage explain pvc/absent -n shop ${access}`),
  ]);
  expect(help.stdout).toMatch(
    /^Usage: kubectl stowage explain .*\n {2}kubectl stowage explain pod/s,
  );
  expect([help, sound, status, absent].map(({ code }) => code)).toEqual([0, 0, 2, 1]);
  expect(absent.stderr).toMatch(/^kubectl stowage: .*absent/);
  expect(sound.stdout).toContain(`  kubectl stowage grow pvc/plugged SIZE -n shop ${access}\n`);
  const [suggested] = /kubectl stowage explain .*/.exec(status.stdout);
  expect(await shell(suggested)).toMatchObject({ code: 2, stderr: '' });
});
