import { expect, test } from 'vitest';
import { kubeIsAtLeast } from '../../../test/support/cluster.js';
import { driverErrors } from '../../../test/support/driver-errors.js';
import { runPod, useExpansion } from '../../../test/support/expansion.js';
import { runStowage, startStowage } from '../../../test/support/programs.js';
import { Gi } from '../../../test/support/volumes.js';
import { keepOldRequests } from '../../../test/support/webhook.js';
import { RETRY_RESIZE } from '../../expansion/fields.js';
import { expansionSecretRules } from '../../expansion/rbac.js';
import {
  persistentVolumeClaims,
  resourceQuotas,
  secrets,
  statefulSets,
} from '../../kube/resources.js';
import { failWith } from '../../testing/csi-driver/script.js';

const { cluster, setUp } = useExpansion({ rules: expansionSecretRules });
const start = (namespace, line) =>
  startStowage([
    'grow',
    ...line.split(' '),
    '-n',
    namespace,
    '--kubeconfig',
    cluster.controlPlane.kubeconfig,
  ]);
const grow = (namespace, line) => start(namespace, line).exited;
const ended = (code, text) => ({
  code,
  [code === 1 ? 'stderr' : 'stdout']: expect.stringContaining(text),
});
const requests = async (namespace) =>
  (await cluster.client.list(persistentVolumeClaims, { namespace })).items.map(
    ({ spec }) => spec.resources.requests.storage,
  );

test('a claim is checked, refused, and grows after a lower request where that is allowed', async () => {
  const { namespace, start: startResizer } = await setUp({ maxBytes: 4n * Gi });
  await startResizer();
  expect(await grow(namespace, 'pvc/dato 2Gi')).toMatchObject(ended(1, 'did you mean data?'));
  expect(await grow(namespace, 'pvc/data 5Mi')).toMatchObject(ended(1, 'cannot shrink'));
  expect(await grow(namespace, 'pvc/data 2Gi --dry-run')).toMatchObject(ended(0, '(dry run)'));
  expect(await requests(namespace)).toEqual(['1Gi']);
  expect(await grow(namespace, 'pvc/data 9Gi')).toMatchObject(ended(2, 'the backend refused'));
  if (!kubeIsAtLeast('1.32')) {
    expect(await grow(namespace, 'pvc/data 2Gi')).toMatchObject(ended(1, 'cannot be lowered'));
    return;
  }
  const { code, stdout } = await grow(namespace, 'pvc/data 2Gi -o json');
  expect([code, JSON.parse(stdout).claims]).toMatchObject([
    0,
    [{ phase: 'Done', message: 'has 2Gi' }],
  ]);
});

test('a warning of the API server is printed', async () => {
  const { namespace, claim } = await setUp();
  await keepOldRequests(cluster.client, claim);
  const { stderr } = await grow(namespace, 'pvc/data 2Gi');
  expect(stderr).toMatch(/^Warning: spec\/resources is kept$/m);
});

test('a wrong key points at the Secret, and the same command tries again at once', async () => {
  const { namespace, createClaim, driver, start: startResizer } = await setUp();
  const ref = { namespace: 'stowage', name: 'ceph-key' };
  await cluster.client.create(secrets, { metadata: ref, stringData: { userKey: 'wrong-key' } });
  const claim = await createClaim('shared', { csi: { controllerExpandSecretRef: ref } });
  const mend = driver.script('ControllerExpandVolume', failWith(...driverErrors.cephfsWrongKey));
  await startResizer();
  for (const calls of [[2], [2, 2]]) {
    expect(await grow(namespace, 'pvc/shared 2Gi')).toMatchObject(
      ended(2, 'Secret stowage/ceph-key'),
    );
    expect(claim.calls()).toEqual(calls);
  }
  mend();
  expect(await grow(namespace, 'pvc/shared 2Gi')).toMatchObject(ended(0, 'has 2Gi'));
  const { metadata } = await cluster.client.get(persistentVolumeClaims, claim);
  expect(metadata.annotations).not.toHaveProperty([RETRY_RESIZE]);
});

test('a webhook that keeps the old request is named, and nothing is claimed to be set', async () => {
  const { namespace, claim } = await setUp();
  await claim.request('3Gi');
  await keepOldRequests(cluster.client, claim);
  for (const size of ['5Gi', '2Gi']) {
    expect(await grow(namespace, `pvc/data ${size}`)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/admission webhook .* at 3Gi/),
    });
  }
});

test('the resize goes on after a timeout and after Ctrl-C', async () => {
  const { namespace, start: startResizer } = await setUp({ nodeExpansionRequired: true });
  expect(await grow(namespace, 'pvc/data 2Gi --timeout 200ms')).toMatchObject(ended(3, 'goes on'));
  await startResizer();
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toContain('only waits for a pod');
  expect(await program.stop('SIGINT')).toMatchObject(ended(130, 'the resize goes on'));
});

test('an error that is retried is shown, and waited out', async () => {
  const { namespace, script, start: startResizer } = await setUp();
  const mend = script(failWith('ResourceExhausted', 'the pool is full'));
  await startResizer({ retryStartMs: 10, retryMaxMs: 50 });
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toMatch(/is asked again: .*the pool is full/);
  mend();
  expect(await program.exited).toMatchObject(ended(0, 'has 2Gi'));
});

test('a volume that grows only offline waits for its pods', async () => {
  const { namespace, claim, script, start: startResizer } = await setUp();
  script(failWith('FailedPrecondition'));
  await runPod(cluster, claim, 'db-0');
  await startResizer();
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toContain('pods that use it to stop');
});

test('grow and explain both say that a driver whose lock is in use is failing', async () => {
  const { namespace, claim, script, start: startResizer } = await setUp();
  script(failWith('Internal', 'lock already in use'));
  await runPod(cluster, claim, 'db-0');
  await startResizer();
  const program = start(namespace, 'pvc/data 2Gi');
  await expect.poll(() => program.stdout).toMatch(/the backend failed, .*lock already in use/);
  const env = { KUBECONFIG: cluster.controlPlane.kubeconfig };
  const { stdout } = await runStowage(['explain', 'pvc/data', '-n', namespace], { env });
  expect(stdout).toContain('BackendFailing');
});

test("a set's claims are checked together, and grow with no change to its pods", async () => {
  const { client } = cluster;
  const { namespace, createClaim, start: startResizer } = await setUp();
  for (const ordinal of [0, 1, 2]) await createClaim(`data-db-${ordinal}`);
  const metadata = { namespace, name: 'db' };
  const labels = { app: 'db' };
  const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  await client.create(statefulSets, {
    metadata: { ...metadata, annotations: { 'stowage.dev/claim-sizes': 'wal=5Gi' } },
    spec: {
      replicas: 2,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'db', image: 'db' }] } },
      volumeClaimTemplates: ['data', 'wal'].map((name) => ({ metadata: { name }, spec })),
    },
  });
  const hard = { 'requests.storage': '7Gi' };
  await client.create(resourceQuotas, { metadata, spec: { hard } });
  const status = { hard, used: { 'requests.storage': '4Gi' } };
  await client.patch(resourceQuotas, metadata, { status }, { subresource: 'status' });
  await startResizer();

  expect(await grow(namespace, 'sts/db data=3Gi')).toMatchObject(ended(1, 'need 4Gi more'));
  expect(await grow(namespace, 'pvc/data 9Gi --dry-run')).toMatchObject(ended(1, 'exceeded quota'));
  expect(await requests(namespace)).toEqual(['1Gi', '1Gi', '1Gi', '1Gi']);
  expect(await grow(namespace, 'sts/db data=2Gi')).toMatchObject(ended(0, 'data-db-1: has 2Gi'));
  expect(await requests(namespace)).toEqual(['1Gi', '2Gi', '2Gi', '1Gi']);
  expect((await client.get(statefulSets, metadata)).metadata).toMatchObject({
    generation: 1,
    annotations: { 'stowage.dev/claim-sizes': 'data=2Gi,wal=5Gi' },
  });
});
