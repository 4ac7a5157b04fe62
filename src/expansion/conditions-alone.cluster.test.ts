import { expect, onTestFinished, test } from 'vitest';
import { kubeIsAtLeast } from '../../test/support/cluster.js';
import {
  needsRecovery,
  reaches,
  resizeGauge,
  runPod,
  useExpansion,
} from '../../test/support/expansion.js';
import { runStowage } from '../../test/support/programs.js';
import { Gi } from '../../test/support/volumes.js';
import { keepOldField } from '../../test/support/webhook.js';
import { persistentVolumeClaims } from '../kube/resources.js';
import { failWith, holdCalls } from '../testing/csi-driver/script.js';
import { startSimulatedNode } from '../testing/simulated-node.js';

// Before Kubernetes 1.32 the API server drops `allocatedResources` and its statuses. On later
// versions these tests get the same claims by turning recovery off.

const { cluster, setUp } = useExpansion();

const ALONE = kubeIsAtLeast('1.32') ? { recoverFromFailure: false } : {};
const NO_FIELDS = { allocated: undefined, state: undefined };
const done = (size) => ({ ...NO_FIELDS, capacity: size, volumeSize: size, conditions: [] });

async function startNode(driver) {
  const node = await startSimulatedNode({ client: cluster.client, drivers: [driver] });
  onTestFinished(() => node.stop());
  return node;
}

async function stowage({ namespace }, line) {
  const args = [...line.split(' '), '-n', namespace, '-o', 'json'];
  const env = { KUBECONFIG: cluster.controlPlane.kubeconfig };
  return JSON.parse((await runStowage(args, { env })).stdout);
}

test('a resize without a node step costs one call and three writes', async () => {
  const { claim, start, requests } = await setUp({ roundTo: 4n * Gi });
  const { pending } = await start(ALONE);
  await claim.request('2Gi');
  await reaches(claim, done('4Gi'));
  await expect.poll(() => pending.size).toBe(0);
  expect(claim.calls()).toEqual([2]);
  expect((await requests()).filter((line) => line.startsWith('patch persistent'))).toHaveLength(3);
});

test('a resize with a node step waits for kubelet, also over a restart, and can be repeated', async () => {
  const { claim, driver, start, sentinel } = await setUp({
    nodeExpansionRequired: true,
    roundTo: 2n * Gi,
  });
  const first = await start(ALONE);
  await claim.request('1500Mi');
  await reaches(claim, {
    ...NO_FIELDS,
    capacity: '1Gi',
    volumeSize: '2Gi',
    conditions: ['FileSystemResizePending', 'Resizing'],
  });
  await expect.poll(() => resizeGauge(first.runtime, 'claims')).toEqual({ 'node-pending': 1 });
  expect(await stowage(claim, 'explain pvc/data')).toMatchObject({ reason: 'WaitingForPod' });
  await first.stop();
  await start(ALONE);
  await sentinel();
  expect(claim.calls()).toHaveLength(1);

  await runPod(cluster, claim, 'db-0', (await startNode(driver)).name);
  await reaches(claim, { ...done('2Gi'), preResize: undefined });
  expect(await stowage(claim, 'grow pvc/data 4Gi')).toMatchObject({ outcome: 'Done' });
  await reaches(claim, { ...done('4Gi'), preResize: undefined });
  expect(claim.calls().slice(1)).toEqual([4]);
});

test('a resize whose target an earlier release put only in the message is finished', async () => {
  const { claim, start } = await setUp();
  await claim.request('2Gi');
  await claim.patchStatus({
    conditions: [
      { type: 'Resizing', status: 'True', message: 'Growing the volume to 2Gi.' },
      { type: 'ControllerResizeError', status: 'True', message: 'the backend is away' },
    ],
  });
  await start(ALONE);
  await reaches(claim, done('2Gi'));
  expect(claim.calls()).toEqual([2]);
});

test('a larger request does not wait for a kubelet that has no pod to act for', async () => {
  const { claim, start } = await setUp({ nodeExpansionRequired: true });
  await start(ALONE);
  for (const size of ['2Gi', '3Gi']) {
    await claim.request(size);
    await reaches(claim, { stage: 'NodeResizePending', volumeSize: size, preResize: '1Gi' });
  }
  expect(claim.calls()).toEqual([2, 3]);
});

test('a claim whose state is dropped loses its allocation, so a newer kubelet finishes it', async (context) => {
  needsRecovery(context);
  const { claim, driver, start } = await setUp({ nodeExpansionRequired: true });
  // An old server keeps an allocation that the claim had already, but takes no new state.
  await claim.patchStatus({ allocatedResources: { storage: '1Gi' } });
  const field = 'status/allocatedResourceStatuses';
  const oldServer = await keepOldField(cluster.client, persistentVolumeClaims, claim, field, {
    storage: 'NodeResizePending',
  });
  await start();
  await claim.request('2Gi');
  await reaches(claim, { ...NO_FIELDS, stage: 'NodeResizePending' });
  await oldServer.remove();
  await runPod(cluster, claim, 'db-0', (await startNode(driver)).name);
  await reaches(claim, done('2Gi'));
  expect(claim.calls()).toEqual([2]);
});

test('a request that rises during the call is served next', async () => {
  const { claim, script, start } = await setUp();
  const gate = holdCalls();
  script(gate.handler, { times: 1 });
  const { runtime } = await start(ALONE);
  await claim.request('2Gi');
  await expect.poll(claim.calls).toEqual([2]);
  expect(await resizeGauge(runtime, 'claims')).toEqual({ 'in-progress': 1 });
  await claim.request('3Gi');
  gate.release();
  await reaches(claim, done('3Gi'));
  expect(claim.calls()).toEqual([2, 3]);
});

test('grow, explain and the gauges tell a refused size from an error that may pass', async () => {
  const { claim, createClaim, script, start } = await setUp({ maxBytes: 4n * Gi });
  const huge = await createClaim('huge');
  script(failWith('Internal', 'the backend is away'));
  const { runtime } = await start(ALONE);
  await claim.request('2Gi');
  expect(await stowage(huge, 'grow pvc/huge 9Gi')).toMatchObject({
    outcome: 'Failed',
    claims: [{ phase: 'Refused' }],
  });
  await expect.poll(() => resizeGauge(runtime, 'claims')).toEqual({ infeasible: 1, error: 1 });
  expect(await stowage(huge, 'explain pvc/huge')).toMatchObject({ reason: 'BackendRefused' });
  expect(await stowage(claim, 'explain pvc/data')).toMatchObject({ reason: 'BackendFailing' });
  expect([claim.calls(), huge.calls()]).toEqual([[2], [9]]);
});
