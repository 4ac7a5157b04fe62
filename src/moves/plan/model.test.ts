import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CLAIM, MoveModel, NAMESPACE } from '../../../test/support/move-model.js';
import { MOVE } from '../../claims/moving.js';
import { holdPatch, holdsIn } from '../hold.js';
import { moverStateOf } from '../mover-state.js';
import { isAtWork, PHASES } from '../phases.js';
import { statusAfter } from '../report.js';
import { MOVE_UID, NEXT_CLAIM, RECLAIM_POLICY } from '../volume-marks.js';
import { checkStageOf, needsProbe } from './facts.js';
import { planMove } from './plan.js';

const KEEP_MS = 3_600_000;
const TROUBLED_TICKS = 400;
/** A request that has timed out may still arrive for this long. */
const LATE_TICKS = 25;

/** What people and accidents do to a move. */
const MISHAPS = {
  deleteMove: (model) => model.move && model.delete('volumemoves', model.move),
  askRollback: (model) => edit(model, { rollback: true }),
  withdrawRollback: (model) => edit(model, { rollback: false }),
  failMover: (model) => endRunningMover(model, { outcome: 'Failed', message: 'killed' }),
  fillTarget: (model) =>
    endRunningMover(model, { outcome: 'Refused', reason: 'TargetFull', message: 'full' }),
  deleteMover: (model) => moversIn(model).forEach((pod) => model.delete('pods', pod)),
  restartWorkload(model) {
    const pod = model.get('pods', 'db-0');
    if (pod) model.delete('pods', pod);
  },
  // Through an API server that has not heard of the hold.
  slipPodIn(model) {
    if (model.claim() && !model.claim().metadata.deletionTimestamp) model.startWorkload();
  },
  // As the manual allows, which is only before the switch.
  removeHold(model) {
    if (!['Holding', 'Evicting', 'Finishing'].includes(model.move?.status?.phase)) return;
    const patch = holdPatch(model.namespace, model.move.metadata.uid, []);
    if (patch) model.patch('namespaces', model.namespace, patch);
  },
  deleteCopy(model) {
    const copy = model
      .all('persistentvolumeclaims')
      .find((it) => it.metadata.name.includes('-new-'));
    const isCopy = model.move && isAtWork(model.move) && !model.move.status.isRollback;
    if (copy && isCopy) model.delete('persistentvolumeclaims', copy);
  },
  loseOperatorForLong: (model) => (model.nowMs += 20 * 60_000),
};

const moversIn = (model) =>
  model.all('pods').filter(({ metadata }) => metadata.annotations?.[MOVE]);

function endRunningMover(model, result) {
  const pod = moversIn(model).find((it) => moverStateOf(it).outcome === 'Running');
  if (pod) model.endMover(pod, result);
}

function edit(model, spec) {
  if (!model.move) return;
  const generation = model.move.metadata.generation + 1;
  model.patch('volumemoves', model.move, { metadata: { generation }, spec });
}

/** Reads in the operator's order, and lets the cluster go on between two reads. */
function factsOf(model, { canCopyLive }, meanwhile) {
  const { move } = model;
  const volumes = new Map(model.objects.persistentvolumes);
  meanwhile();
  const claims = new Map(model.objects.persistentvolumeclaims);
  const { namespace } = model;
  meanwhile();
  const isRefused = model.enforced.includes(CLAIM);
  const { volumeName, storageClassName, resources } = claims.get(CLAIM)?.spec ?? {};
  const terms = {
    source: { volumeName, storageClassName, size: resources?.requests.storage },
    target: { storageClassName: 'fast', size: '1Gi' },
    limits: { usedPercent: 70, inodesUsedPercent: 70 },
  };
  const verdict = { refusals: [], warnings: [], terms, mover: { nodeName: 'n1', canCopyLive } };
  meanwhile();
  return {
    ...{ move, volumes, claims, namespace, nowMs: model.nowMs, moverImage: 'mover' },
    verdict: checkStageOf(move) && verdict,
    probe: claims.has(CLAIM) && needsProbe(move) ? { pod: isRefused, claim: isRefused } : undefined,
    pods: model.all('pods'),
  };
}

function take(model, { type, resource, object, patch, mayFail }) {
  if (mayFail) return model.create(resource.plural, object) || true;
  if (type === 'wake') return true;
  if (type === 'evict') return model.delete('pods', object);
  return model[type](resource.plural, object, patch);
}

/** Runs one move, first amid mishaps and then in peace. Gives the phases that it passed. */
function simulate(model, settings, random) {
  const { mishaps, faultShare, cutover } = settings;
  const chance = (share) => random() < share;
  const pick = (items) => items[Math.floor(random() * items.length)];
  while (model.events().length > 0) model.events()[0]();
  model.write(false);
  const oldVolume = model.claim().spec.volumeName;
  const spec = { claimName: CLAIM, cutover, keepOldFor: '1h' };
  const metadata = { name: 'move', namespace: NAMESPACE, generation: 1 };
  model.create('volumemoves', { metadata, spec });

  const phases = new Set();
  let late = [];
  let cutOverAtMs;
  let isTroubled = true;

  function judge() {
    const { volumeName } = model.claim()?.spec ?? {};
    const isBack = model.move?.status?.isRollback && volumeName === oldVolume;
    if (isBack && cutOverAtMs !== undefined) {
      // A rollback gives up the newer writes, and nothing else.
      expect(model.acknowledged.join()).toContain(model.diskOf().join());
      expect(model.diskOf()).not.toEqual([]);
      model.acknowledged = [...model.diskOf()];
      cutOverAtMs = undefined;
    }
    const words = model.acknowledged.join();
    const isWhole = (disk) => disk?.join() === words;
    if (![...model.disks.values()].some(isWhole)) throw new Error('No disk has all the data.');
    if (model.get('pods', 'db-0')?.status.phase === 'Running' && !isWhole(model.diskOf())) {
      throw new Error('The workload runs on a disk that lacks data.');
    }
    if (volumeName && volumeName !== oldVolume) cutOverAtMs ??= model.nowMs;
    if (!model.disks.has(oldVolume) && !(model.nowMs - cutOverAtMs >= KEEP_MS - 1000)) {
      throw new Error('The old volume was not kept.');
    }
    if (model.all('persistentvolumes').some((it) => !it.spec.claimRef?.name)) {
      throw new Error('A volume is free for any claim.');
    }
  }

  function clusterEvent() {
    if (chance(0.3)) model.write(chance(0.2));
    pick(model.events())?.();
    judge();
  }

  /** Gives whether it wanted to write. */
  function operatorPass(tick) {
    if (!model.move) return false;
    const facts = factsOf(model, settings, () => isTroubled && chance(0.3) && clusterEvent());
    const plan = planMove(facts);
    if (plan.type === 'rest') return false;
    const { steps = [], change, wait } = plan;
    const status = statusAfter(facts.move, { change, wait }, model.nowMs);
    const report = () => model.replace('volumemoves', facts.move, { status });
    const send = (write) => {
      if (!isTroubled || !chance(faultShare)) return write();
      // It is lost, or it lands now or later while its answer is lost.
      if (chance(0.7)) late.push({ write, dueTick: tick + Math.floor(random() * LATE_TICKS) });
      return false;
    };
    if (isTroubled && chance(0.2)) clusterEvent();
    const answers = steps.map((step) => send(() => take(model, step)));
    if (answers.every(Boolean) && (change ?? wait)) send(report);
    phases.add(model.move?.status?.phase);
    judge();
    return plan.type === 'act';
  }

  const schedule = mishaps.map(([name, phase]) => ({ name, phase }));
  for (let tick = 0; tick < TROUBLED_TICKS + LATE_TICKS; tick++) {
    model.nowMs += 200;
    isTroubled = tick < TROUBLED_TICKS;
    if (chance(0.5)) operatorPass(tick);
    else clusterEvent();
    // What arrives after the move itself is gone is for `stowage status` to report.
    for (const { write } of late.filter(({ dueTick }) => dueTick <= tick)) if (model.move) write();
    late = late.filter(({ dueTick }) => dueTick > tick);
    const phase = model.move?.status?.phase;
    if (phase === 'AwaitingCutover' && chance(0.1)) edit(model, { cutover: 'Automatic' });
    const due = schedule.findIndex((it) => it.phase === phase);
    if (due >= 0 && chance(0.25)) MISHAPS[schedule.splice(due, 1)[0].name](model);
    judge();
  }

  function settle() {
    for (let round = 0; round < 500; round++) {
      model.nowMs += 200;
      const isBusy = model.events().length > 0;
      clusterEvent();
      if (!operatorPass(0) && !isBusy && model.events().length === 0) return;
    }
    throw new Error('It never comes to rest.');
  }
  edit(model, { cutover: 'Automatic' });
  settle();
  if (model.move?.status.rollbackFailure) edit(model, { rollback: false });
  model.nowMs += 2 * KEEP_MS;
  settle();
  expectAtRest(model);
  return phases;
}

function expectAtRest(model) {
  const { status, metadata } = model.move ?? {};
  if (status) expect(status.phase, status.message).toMatch(/Completed|RolledBack|Failed|Refused/);
  expect(metadata?.finalizers ?? []).toEqual([]);
  expect([...holdsIn(model.namespace)]).toEqual([]);
  expect(model.all('pods').map((it) => [it.metadata.name, it.status.phase])).toEqual([
    ['db-0', 'Running'],
  ]);
  expect(model.claim().metadata.labels).toEqual({ app: 'db' });
  const annotations = Object.keys(model.claim().metadata.annotations ?? {});
  expect(annotations.filter((it) => it !== 'pv.kubernetes.io/bind-completed')).toEqual([]);
  for (const { metadata, status } of model.all('persistentvolumes')) {
    const marks = Object.keys({ ...metadata.labels, ...metadata.annotations });
    expect(marks.filter((it) => [MOVE_UID, NEXT_CLAIM, RECLAIM_POLICY].includes(it))).toEqual([]);
    expect(status.phase).not.toBe('Available');
  }
  const live = model.volume(model.claim().spec.volumeName).spec;
  const own = model.policies[model.claim().spec.storageClassName];
  expect(live.persistentVolumeReclaimPolicy).toBe(
    model.policies.slow === 'Retain' ? 'Retain' : own,
  );
}

function seeded(seed) {
  let state = seed;
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

const policy = fc.constantFrom('Delete', 'Retain');
const mishap = fc.tuple(
  fc.constantFrom(...Object.keys(MISHAPS)),
  fc.constantFrom(...PHASES.slice(1, 11), 'Reverting', 'Abandoning'),
);
const settings = fc.record({
  oldPolicy: policy,
  newPolicy: policy,
  canCopyLive: fc.boolean(),
  cutover: fc.constantFrom('Automatic', 'Manual'),
  faultShare: fc.constantFrom(0, 0.1, 0.3),
  mishaps: fc
    .tuple(fc.boolean(), fc.array(mishap, { maxLength: 5 }))
    .map(([rollsBack, others]) => (rollsBack ? [['askRollback', 'Keeping'], ...others] : others)),
});

test('no schedule of faults loses data, starts the workload on other data, or leaves anything behind', () => {
  const passed = new Set();
  const numRuns = Number(process.env.STOWAGE_MODEL_RUNS ?? 400);
  fc.assert(
    fc.property(settings, fc.noBias(fc.nat()), (it, seed) => {
      const model = new MoveModel(it);
      try {
        for (const phase of simulate(model, it, seeded(seed))) passed.add(phase);
      } catch (cause) {
        throw new Error(
          model.history
            .filter((it, at, all) => it !== all[at - 1])
            .slice(-40)
            .join('\n'),
          { cause },
        );
      }
    }),
    { seed: 7, numRuns, endOnFailure: true },
  );
  const unreached = PHASES.filter((phase) => !passed.has(phase));
  expect(unreached.filter((phase) => phase !== 'Checking' && phase !== 'Refused')).toEqual([]);
}, 600_000);
