// One claim over days: a writer fills it, a backend resizes it, and growth's own memory and planner
// decide. Only the simulation knows the truth, by which `growth-judge.ts` judges each minute.
import { blockageAnnotations, blockageOf } from '../../src/growth/plan/blockage.js';
import { Observations } from '../../src/growth/usage/observations.js';
import { raisePatch } from '../../src/claims/raise.js';
import { planGrowth, raiseOf } from '../../src/growth/plan/plan.js';
import { policyRules } from '../../src/growth/policy/rules.js';
import { standingBlockage } from '../../src/growth/standing-blockage.js';
import { formatQuantity, parseQuantity } from '../../src/kube/quantity.js';
import { statFileSystem } from '../../src/testing/file-system.js';
import { factsOf, NOW } from './growth-facts.js';

export const MINUTE_MS = 60_000;
const MINUTES_A_DAY = 1440;
/** What the root folder takes. */
const ROOT_BYTES = 4096n;

export const times = (bytes, factor) => BigInt(Math.round(Number(bytes) * factor));
export const most = (a, b) => (a > b ? a : b);
const least = (a, b) => (a < b ? a : b);

/** The volume and its file system. */
class Backend {
  constructor({ claimBytes, restoredTimes, roundTo, traits }) {
    this.traits = traits;
    this.roundTo = roundTo;
    const volumeBytes = this.#rounded(times(claimBytes, restoredTimes));
    this.state = {
      firstVolumeBytes: volumeBytes,
      volumeBytes,
      usedBytes: ROOT_BYTES,
      inodesUsed: 11n,
    };
  }

  stat(atMs) {
    return statFileSystem(this.traits, this.state, atMs);
  }

  /** What it can hold when its size is not drifting. */
  get room() {
    const empty = { ...this.state, usedBytes: 0n, inodesUsed: 0n };
    const { availableBytes, inodesFree } = statFileSystem(
      { ...this.traits, drift: null },
      empty,
      0,
    );
    return { bytes: availableBytes, inodes: inodesFree };
  }

  expand(bytes) {
    this.state.volumeBytes = most(this.state.volumeBytes, this.#rounded(bytes));
  }

  /** Rates are shares of the size, for each hour. Below zero they delete. */
  writeForMinute({ byteRate, inodeRate }, atMs) {
    const { capacityBytes, availableBytes, inodes, inodesFree } = this.stat(atMs);
    const { state } = this;
    const bytes = least(times(capacityBytes, byteRate / 60), availableBytes);
    state.usedBytes = most(ROOT_BYTES, state.usedBytes + bytes);
    const files = BigInt(Math.ceil((Number(inodes) * inodeRate) / 60));
    state.inodesUsed += this.traits.inodes === 'FileCount' ? files : least(files, inodesFree);
  }

  #rounded(bytes) {
    return ((bytes + this.roundTo - 1n) / this.roundTo) * this.roundTo;
  }
}

/** Yields each minute: the truth, the claim's blockage, and a resize that began or ended in it. */
export function* simulate(scenario) {
  const { spec, claimBytes, phases, lagMinutes, resizeMinutes, restartMinutes, days } = scenario;
  const backend = new Backend(scenario);
  const start = factsOf({ size: formatQuantity(claimBytes), spec });
  const { storageClass } = start;
  const policy = Object.freeze(start.policy);
  const { lookaheadMs } = policyRules(policy);
  const volumeOf = (bytes) => ({ spec: { capacity: { storage: formatQuantity(bytes) } } });
  let claim = { ...start.claim, metadata: { ...start.claim.metadata, uid: 'uid' } };
  let volume = volumeOf(claimBytes);
  let nowMs = NOW;
  const clock = { now: () => nowMs, monotonic: () => nowMs };
  const annotate = (changes) => {
    const entries = Object.entries({ ...claim.metadata.annotations, ...changes });
    const annotations = Object.fromEntries(entries.filter(([, text]) => text !== null));
    claim = { ...claim, metadata: { ...claim.metadata, annotations } };
  };
  let observations, usage, resize;

  for (let minute = 0; minute < days * MINUTES_A_DAY; minute++, nowMs += MINUTE_MS) {
    const phase = phases[Math.floor((minute * phases.length) / (days * MINUTES_A_DAY))];
    backend.writeForMinute(phase, nowMs);

    const ended = resize && minute - resize.minute >= resizeMinutes ? resize : undefined;
    if (ended) {
      backend.expand(ended.toBytes);
      volume = volumeOf(scenario.tellsSize ? backend.state.volumeBytes : ended.toBytes);
      // Before Kubernetes 1.32 the claim gets the size of its volume, and since then its request.
      const storage = scenario.copiesSize ? volume.spec.capacity.storage : ended.storage;
      claim = { ...claim, status: { ...claim.status, capacity: { storage } } };
      resize = undefined;
    }

    if (minute % restartMinutes === 0) observations = new Observations(clock, 3 * MINUTE_MS);
    const truth = backend.stat(nowMs);
    if (minute % lagMinutes === 0) usage = { ...truth, measuredAtMs: nowMs };
    // Prometheus stamps an old figure with the time of its scrape.
    const reported = scenario.hidesAge ? { ...usage, measuredAtMs: nowMs } : usage;
    observations.note(claim, reported, { pass: minute, lookaheadMs });

    const facts = { claim, volume, storageClass, policy, nowMs, ...observations.of(claim) };
    const plan = planGrowth(facts);
    if (plan.action === 'grow') {
      const patch = raisePatch(raiseOf(claim, plan));
      const { storage } = patch.spec.resources.requests;
      claim = { ...claim, spec: { ...claim.spec, ...patch.spec } };
      annotate(patch.metadata.annotations);
      resize = { minute, storage, toBytes: parseQuantity(storage), need: plan.reason };
    } else if (plan.action === 'block') {
      annotate(blockageAnnotations(claim, plan));
    } else if (blockageOf(claim) && (plan.action === 'none' || !standingBlockage(facts))) {
      annotate(blockageAnnotations(claim, undefined));
    }

    yield {
      minute,
      truth,
      room: backend.room,
      volumeBytes: backend.state.volumeBytes,
      statedBytes: parseQuantity(volume.spec.capacity.storage),
      blockage: blockageOf(claim)?.reason,
      inFlight: resize,
      ended,
    };
  }
}
