import { beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../../../test/support/cluster.js';
import { PROVISIONER } from '../../../test/support/move-node.js';
import { MOVER_IMAGE, useMoveCluster } from '../../../test/support/moves.js';
import { runStowage } from '../../../test/support/programs.js';
import { systemClock } from '../../base/clock.js';
import { isConflict } from '../../kube/api-error.js';
import { Client } from '../../kube/client.js';
import * as kinds from '../../kube/resources.js';
import { takeStep } from '../../moves/act.js';
import { MOVES_LEASE } from '../../moves/election.js';
import { keptClaimNameOf } from '../../moves/names.js';
import { observe } from '../../moves/observe.js';
import { isAtWork, isHeld, PHASES } from '../../moves/phases.js';
import { planMove } from '../../moves/plan/plan.js';
import { statusAfter } from '../../moves/report.js';
import { volumeMoves } from '../../moves/resources.js';
import { patchStatus } from '../../runtime/status.js';
import { explainSubject } from '../chain/explain.js';
import { ClusterState } from '../cluster-state.js';
import { overviewOf } from '../overview.js';

// The tests take the operator's steps themselves, so that they can look between any two.
const stage = useMoveCluster({ runsOperator: false });
const { cluster } = stage;
const { signal } = new AbortController();
const NO_USAGE = { sourceFor: () => ({ name: 'none', collect: () => Promise.resolve() }) };
/** Beyond the grace periods of the rules about claims and pods, which would otherwise hide an alarm. */
const LATER_MS = 200_000;
const PROGRESS = { bytes: 2 ** 30, totalBytes: 2 ** 32, bytesPerSecond: 2 ** 20 };
const CLAIM = { kind: 'PersistentVolumeClaim', name: 'data-db-0' };
const MOVE = { kind: 'VolumeMove', name: 'move' };
const POD = { kind: 'Pod', name: 'db-0' };
const SET = { kind: 'StatefulSet', name: 'db' };

beforeAll(async () => {
  if (!stage.node) return;
  const { name } = stage.node;
  const spec = { drivers: [{ name: PROVISIONER, nodeID: name }] };
  const input = JSON.stringify({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSINode',
    metadata: { name },
    spec,
  });
  await cluster.controlPlane.kubectl(['apply', '-f', '-'], { input });
  await cluster.client.create(kinds.leases, {
    metadata: MOVES_LEASE,
    spec: { holderIdentity: 'replica', renewTime: '2200-01-01T00:00:00.000000Z' },
  });
});

const setStatus = (move, update) =>
  patchStatus(cluster.client, volumeMoves, move, statusAfter(move, update, Date.now()));
const stowage = (namespace, ...words) =>
  runStowage([...words, '-n', namespace, '--kubeconfig', cluster.controlPlane.kubeconfig]);
const commandsOf = ({ next }) => next.map(({ command }) => command);
const reasonsOf = (views) => views.map(({ kind, reason }) => `${kind} ${reason}`).sort();

/** What the commands say `afterMs` from now, from one reading of the cluster. */
async function look(namespace, { afterMs = 0, subjects = [], access = cluster.controlPlane } = {}) {
  const clock = { ...systemClock, now: () => systemClock.now() + afterMs };
  const client = new Client({ ...access.connection, namespace }, { clock });
  try {
    const options = { ...NO_USAGE, claims: { namespace }, hasWaste: true };
    const state = await ClusterState.create(client, options);
    await state.read(signal);
    const explain = (it) =>
      explainSubject(state, it.kind === 'PersistentVolume' ? it : { namespace, ...it }, signal);
    const explained = await Promise.all(subjects.map(explain));
    return { ...overviewOf(state, { withWaste: true }), explained };
  } finally {
    client.close();
  }
}

/** Plays the operator until `isDone`, and calls `onChange` after each write. Each mover is seen to run. */
async function drive({ namespace }, handle, isDone, onChange = undefined) {
  const { client } = cluster;
  const seenRunning = new Set();
  stage.node.onMover.set(namespace, ({ pod }) =>
    seenRunning.has(pod.metadata.name) || !onChange ? undefined : 'Running',
  );
  const next = async () => {
    const move = await handle.get();
    const facts = await observe(client, move, { moverImage: MOVER_IMAGE, signal });
    if (isDone(move.status ?? {}, facts)) return { move };
    const plan = planMove(facts);
    if (plan.type === 'rest') return { error: new Error(move.status.message) };
    const mover = plan.wait?.mover?.metadata.name;
    if (plan.type === 'act') {
      for (const step of plan.steps) await takeStep(client, move, step, { signal });
      if (plan.change) await setStatus(move, plan);
    } else if (plan.wait?.message === move.status?.message && (!mover || seenRunning.has(mover))) {
      return undefined;
    } else await setStatus(move, { wait: plan.wait, change: mover && { progress: PROGRESS } });
    return { mover };
  };
  const unlessConflict = (error) => (isConflict(error) ? undefined : { error });
  for (;;) {
    const { move, mover, error } = await eventually(() => next().catch(unlessConflict));
    if (error) throw error;
    if (move) return move;
    await onChange?.(await handle.get());
    seenRunning.add(mover);
  }
}

function subjectsOf({ status = {} }) {
  const volumes = [status.source, status.target].flatMap((it) => it?.volumeName ?? []);
  return [MOVE, CLAIM, POD, SET, ...volumes.map((name) => ({ kind: 'PersistentVolume', name }))];
}

/** Nothing needs action at any step. Once in each phase, the move is also stalled for a moment. */
function watcherOf(namespace, phases) {
  let last;
  return async (move) => {
    const { phase = 'Checking', reason, message, progress, observedGeneration } = move.status ?? {};
    // Only these two change claims and volumes from one step to the next.
    if (last === phase + reason && !['Switching', 'Releasing'].includes(phase)) return;
    last = phase + reason;
    const isNew = !phases.has(phase);
    phases.add(phase);
    const isBusy = isAtWork(move) && phase !== 'Abandoning';
    const subjects = isBusy && (isNew || phase === 'Switching') ? subjectsOf(move) : [];
    const mayAge = observedGeneration === move.metadata.generation && phase !== 'Reverting';
    const afterMs = mayAge ? LATER_MS : 0;
    const { troubles, waste, moves, explained } = await look(namespace, { afterMs, subjects });
    const at = `${phase}: ${message}`;
    // Only the clock that runs ahead makes the workload's new pod seem late.
    const alarms = troubles.filter((it) => it.name !== POD.name || it.reason !== 'MountOverdue');
    expect(alarms, at).toEqual([]);
    expect(moves, at).toMatchObject([{ claim: CLAIM.name, phase, progress }]);
    expect(moves[0].heldSince !== undefined, at).toBe(isHeld(move));
    // A copy that was given up is waste until its provisioner has deleted it.
    if (isBusy || phase === 'Keeping') expect(waste, at).toEqual([]);
    for (const [index, it] of explained.entries()) {
      expect(it, `${at} ${subjects[index].name}`).toMatchObject({ needsAction: false, moves });
    }
    if (!isNew || !(isAtWork(move) || phase === 'Keeping')) return;

    const wait = { reason: 'Blocked', message: 'Something is in the way.', isStalled: true };
    const twin = await setStatus(move, { wait });
    const stalled = await look(namespace, { subjects: [MOVE, CLAIM, SET] });
    const severity = isHeld(move) ? 'Critical' : 'Warning';
    expect(stalled.troubles, at).toMatchObject([{ ...MOVE, reason: 'MoveStalled', severity }]);
    for (const { summary, needsAction } of stalled.explained) {
      expect([needsAction, summary], at).toEqual([true, expect.stringContaining(wait.message)]);
    }
    await setStatus(twin, { wait: { reason, message } });
  };
}

async function forceAway({ metadata }) {
  await cluster.client.patch(volumeMoves, metadata, { metadata: { finalizers: null } });
  await cluster.client.delete(volumeMoves, metadata);
}

const runLastStep = (explanation) =>
  cluster.controlPlane.kubectl(commandsOf(explanation).at(-1).split(' ').slice(1));

describe('what the commands say of a move', () => {
  test('it raises no alarm on its way there and back, unless it is stalled', async () => {
    const db = await stage.createDatabase();
    const { namespace } = db;
    const phases = new Set();
    const watch = watcherOf(namespace, phases);
    const move = await db.move({ storageClassName: 'lazy', size: '2Gi', cutover: 'Manual' });
    await watch(await move.get());
    await drive(db, move, ({ reason }) => reason === 'CutoverIsManual', watch);
    const waiting = await look(namespace, { afterMs: 86_400_000, subjects: [CLAIM, POD] });
    for (const it of waiting.explained) {
      expect(it.reason).toBe('MoveAwaitsCutover');
      expect(commandsOf(it)).toEqual([
        `stowage move volumemove/move --cutover -n ${namespace}`,
        `kubectl delete volumemove move -n ${namespace}`,
      ]);
    }

    await move.edit({ cutover: 'Automatic' });
    const kept = await drive(db, move, ({ reason }) => reason === 'KeepingOldVolume', watch);
    expect([...phases]).toEqual(PHASES.slice(0, PHASES.indexOf('Completed')));
    await db.untilReady();
    const keptClaim = { ...CLAIM, name: keptClaimNameOf(kept) };
    const { explained } = await look(namespace, { subjects: [...subjectsOf(kept), keptClaim] });
    for (const it of explained) {
      expect(it.needsAction).toBe(false);
      expect(commandsOf(it)).toContain(`stowage move volumemove/move --rollback -n ${namespace}`);
    }
    const [status, explain] = await Promise.all([
      stowage(namespace, 'status'),
      stowage(namespace, 'explain', 'move/move'),
    ]);
    expect([status.code, explain.code]).toEqual([0, 0]);
    expect(status.stdout).toMatch(
      RegExp(
        `/move +data-db-0 +10Gi of slow +2Gi of lazy +Keeping +- +- +${kept.status.keepUntil}`,
      ),
    );
    expect(explain.stdout).toMatch(RegExp(`: Moved\n[^]*Kept as +${keptClaim.name}\n`));

    await move.edit({ rollback: true });
    const back = await drive(db, move, ({ reason }) => reason === 'KeepingNewVolume');
    expect((await look(namespace)).moves).toMatchObject([
      { reason: 'MoveRolledBack', from: { size: '2Gi' }, to: { size: '10Gi' } },
    ]);
    await move.delete();
    const { troubles, waste } = await look(namespace);
    expect(troubles).toEqual([]);
    expect(waste).toMatchObject([{ name: keptClaimNameOf(back), reason: 'LeftByMove' }]);
  });

  test('one that has failed needs action, until another takes its place', async () => {
    const db = await stage.createDatabase();
    const { namespace } = db;
    const move = await db.move({ size: '2Gi' });
    const { metadata } = await drive(db, move, ({ phase }) => phase === 'Switching');
    const patch = { metadata: { annotations: { [`hold.stowage.dev/${metadata.uid}`]: null } } };
    await cluster.client.patch(kinds.namespaces, { name: namespace }, patch);
    const phases = new Set();
    const watch = watcherOf(namespace, phases);
    const isFailed = ({ phase }) => phase === 'Failed';
    const { status } = await drive(db, move, isFailed, (it) =>
      isFailed(it.status) ? undefined : watch(it),
    );
    expect([...phases]).toEqual(['Reverting', 'Abandoning']);
    const { code, stdout } = await stowage(namespace, 'status');
    expect([code, stdout]).toEqual([2, expect.stringContaining('MoveFailed')]);
    // Without the hold, the StatefulSet may make its pod before the move looks again.
    expect(status.failure.reason).toMatch(/^(HoldRemoved|PodAppeared)$/);
    expect(stdout).toContain(status.failure.message);
    expect(stdout).toContain(`explain volumemove/move -n ${namespace}`);

    const again = await db.move({ size: '2Gi', rollback: true }, 'again');
    await drive(db, again, ({ phase }) => phase === 'Refused');
    const { troubles, moves } = await look(namespace);
    expect(troubles).toEqual([]);
    expect(moves.map(({ reason }) => reason)).toEqual(['MoveCalledOff', 'MoveSuperseded']);
  });

  test.concurrent('the suggested commands clean up beside an intact claim', async () => {
    const db = await stage.createDatabase();
    const { namespace } = db;
    const move = await drive(
      db,
      await db.move({ size: '2Gi' }),
      ({ phase }) => phase === 'Finishing',
    );
    await forceAway(move);
    const held = await look(namespace, { afterMs: LATER_MS, subjects: [SET] });
    expect(reasonsOf(held.troubles)).toEqual(['PersistentVolumeClaim HoldLeftBehind']);
    await runLastStep(held.explained[0]);

    for (const left of [4, 3, 2, 1]) {
      const { troubles } = await look(namespace);
      expect(troubles.map(({ reason }) => reason)).toEqual(Array(left).fill('MoveMarkLeftBehind'));
      const { kind, name } = troubles[0];
      await runLastStep((await look(namespace, { subjects: [{ kind, name }] })).explained[0]);
    }
    expect((await look(namespace)).troubles).toEqual([]);
    expect((await db.disk()).words).toEqual(['a', 'b']);
  });

  test.concurrent('a hold on a missing claim is never to be just removed', async () => {
    const db = await stage.createDatabase();
    const { namespace } = db;
    const move = await drive(
      db,
      await db.move({ size: '2Gi' }),
      (_, { claims }) => !claims.has(CLAIM.name),
    );
    const late = await look(namespace, { afterMs: 600_000 });
    expect(reasonsOf(late.troubles)).toEqual(['VolumeMove MoveUnserved']);

    await forceAway(move);
    const subjects = subjectsOf(move).slice(1);
    const { troubles, waste, explained } = await look(namespace, { afterMs: LATER_MS, subjects });
    expect(troubles).toMatchObject([{ ...CLAIM, reason: 'HoldLeftBehind', severity: 'Critical' }]);
    expect(waste).toEqual([]);
    for (const it of explained) {
      expect(it.summary).toContain('"Finish a move by hand" in docs/moving.md');
      expect(commandsOf(it)).toEqual([expect.stringMatching(/^kubectl get pv /)]);
    }
  });

  test.concurrent('nothing changes for someone who may not list them', async () => {
    const db = await stage.createDatabase();
    const { namespace } = db;
    const move = await drive(
      db,
      await db.move({ size: '2Gi' }),
      ({ phase }) => phase === 'Finishing',
    );
    await setStatus(move, { wait: { reason: 'Blocked', message: 'No.', isStalled: true } });
    const apiGroups = ['', 'apps', 'batch', 'storage.k8s.io', 'coordination.k8s.io'];
    const clusterRules = [{ apiGroups, resources: ['*'], verbs: ['get', 'list'] }];
    const access = await cluster.controlPlane.createAccount({
      namespace,
      name: 'dev',
      clusterRules,
    });
    const { troubles, waste, moves, gaps } = await look(namespace, { access });
    expect({ troubles, waste, moves }).toEqual({ troubles: [], waste: [], moves: undefined });
    expect(JSON.stringify(gaps)).not.toContain('volumemoves');
  });
});
