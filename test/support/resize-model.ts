import assert from 'node:assert/strict';
import { allocationAfter, awaitsAnswer, checkAnswer } from '../../src/expansion/answer.js';
import { PRE_RESIZE_CAPACITY } from '../../src/expansion/fields.js';
import {
  failurePatch,
  finishPatch,
  handOverPatch,
  markPatch,
  tidyPatch,
  volumePatch,
} from '../../src/expansion/patches.js';
import { planExpansion } from '../../src/expansion/plan.js';
import { asPluginError, mayTakeEffect, VolumePluginError } from '../../src/expansion/plugin.js';
import { ResizeHistory } from '../../src/expansion/resize-history.js';
import {
  allocatedOf,
  capacityOf,
  requestOf,
  stateOf,
  volumeSizeOf,
} from '../../src/claims/claim.js';
import { boundPair, Gi } from './volumes.js';

const NOW = '2026-01-01T00:00:00Z';
const max = (...sizes) => sizes.reduce((a, b) => (a > b ? a : b));

/** A strategic merge, for the fields that expansion writes. It changes neither argument. */
function merge(old, patch) {
  if (Array.isArray(patch)) {
    const others = (old ?? []).filter(({ type }) => !patch.some((item) => item.type === type));
    return [...others, ...patch.filter((item) => !item.$patch)];
  }
  if (typeof patch !== 'object') return patch;
  const merged = { ...old };
  for (const [key, value] of Object.entries(patch)) {
    if (value !== undefined) merged[key] = value === null ? undefined : merge(merged[key], value);
  }
  return merged;
}

/**
 * One claim and volume, with a user, a driver, kubelet and a resizer that take turns. Each method
 * is one indivisible step. The resizer's decisions and patches are the real ones; its order of steps
 * mirrors `Resizer`. The driver keeps one promise: after a definite answer, no older call is running.
 */
export class ResizeModel {
  claim;
  volume;
  /** What the run met, so that a test can tell that it explores. */
  seen = new Set();
  #driver;
  #backendBytes = Gi;
  /** The size in the driver's latest true answer. */
  #confirmedBytes = Gi;
  #lateCalls = [];
  /** The largest size that the backend reached on this claim's request, before rounding. */
  #reachedBytes = 0n;
  /** Set from the driver's refusal of a size that it had reached, until an answer is recorded. */
  #isDisowned = false;
  #history;
  #attempt;

  /** `driver`: `{roundTo, nodeWork, nodeOnly}`, and `oldServer` and `oldKubelet` for those before 1.32. */
  constructor(driver) {
    Object.assign(this, boundPair());
    this.#driver = driver;
  }

  /** Who answers from now on. During an upgrade, old and new API servers do so in turn. */
  versions(versions) {
    this.#driver = { ...this.#driver, ...versions };
  }

  /** The API server lets a request fall only to above the capacity. */
  edit(gibibytes) {
    const bytes = BigInt(gibibytes) * Gi;
    if (this.#driver.oldServer && bytes <= requestOf(this.claim).bytes) return;
    if (bytes <= requestOf(this.claim).bytes && bytes <= capacityOf(this.claim).bytes) return;
    this.#write('claim', { spec: { resources: { requests: { storage: `${gibibytes}Gi` } } } });
  }

  /** The binder starts a new claim from `pre-resize-capacity`, if the volume has it. */
  recreate() {
    const request = volumeSizeOf(this.volume).text;
    const capacity = this.volume.metadata.annotations?.[PRE_RESIZE_CAPACITY] ?? request;
    const uid = `${this.claim.metadata.uid}+`;
    this.claim = merge(boundPair({ capacity, request }).claim, { metadata: { uid } });
    this.#write('volume', { spec: { claimRef: { uid } } });
    this.#reachedBytes = 0n;
    this.#isDisowned = false;
  }

  crash() {
    this.#attempt = undefined;
    this.#history = undefined;
  }

  landLateCall() {
    const call = this.#lateCalls.shift();
    if (!call) return;
    this.seen.add('late');
    this.#grow(call);
  }

  kubelet(fails) {
    const state = stateOf(this.claim);
    const allocated = allocatedOf(this.claim);
    if (volumeSizeOf(this.volume).bytes <= capacityOf(this.claim).bytes) return;
    if (this.#driver.oldKubelet) {
      const status = { capacity: this.volume.spec.capacity, conditions: null };
      if (!fails) this.#write('claim', { status });
      return;
    }
    const enter = (storage, status = {}) =>
      this.#write('claim', { status: { allocatedResourceStatuses: { storage }, ...status } });
    // On a claim with no record of a resize, kubelet follows the volume's size.
    if (!state && !allocated && !fails)
      enter(null, { capacity: this.volume.spec.capacity, conditions: null });
    if (state === 'NodeResizePending') enter('NodeResizeInProgress');
    if (state !== 'NodeResizeInProgress') return;
    if (fails) enter('NodeResizeInfeasible', { conditions: [{ type: 'NodeResizeError' }] });
    else enter(null, { capacity: { storage: allocated.text }, conditions: null });
  }

  /** The resizer's next step. `fault` applies if that step is the call. */
  step(fault) {
    this.#attempt ??= this.#run();
    if (this.#attempt.next(fault).done) this.#attempt = undefined;
  }

  checkQuota() {
    const charged = max(requestOf(this.claim).bytes, allocatedOf(this.claim)?.bytes ?? 0n);
    assert(this.#isDisowned || charged >= this.#reachedBytes, 'quota is dodged');
  }

  checkRequestMet() {
    assert(capacityOf(this.claim).bytes >= requestOf(this.claim).bytes, 'the request is not met');
  }

  checkConverged() {
    const { claim, volume } = this;
    this.checkRequestMet();
    assert(this.#driver.oldKubelet || stateOf(claim) === undefined, 'a state is left');
    assert.deepEqual(claim.status.conditions ?? [], [], 'a condition is left');
    assert.equal(volume.metadata.annotations?.[PRE_RESIZE_CAPACITY], undefined, 'a note is left');
    assert(this.#driver.oldKubelet || !this.#isDisowned, 'quota was never put right');
  }

  /** Each `yield` is a point at which others act, or the process dies. */
  *#run() {
    const { claim, volume } = this;
    const { uid } = claim.metadata;
    if (this.#history?.claimUid !== uid) this.#history = new ResizeHistory(uid);
    const history = this.#history;
    const { nodeOnly } = this.#driver;
    const plan = planExpansion({ claim, volume, nodeOnly, lastFailure: history.lastFailure });
    this.seen.add(plan.reason);
    yield;
    if (plan.action === 'tidy' && this.volume === volume) this.#write('volume', tidyPatch(volume));
    if (plan.action !== 'expand' || this.claim !== claim) return;
    if (plan.mark) this.#write('claim', markPatch(claim, plan.target, NOW));
    const isAwaited = () =>
      this.claim.metadata.uid === uid && awaitsAnswer(this.claim, { claim, plan });

    const fault = yield;
    history.noteCall(plan.target.bytes);
    let result;
    try {
      result = this.#call({ uid, bytes: plan.target.bytes }, nodeOnly ? undefined : fault);
      checkAnswer(result, plan.target);
    } catch (error) {
      const failure = asPluginError(error);
      history.noteFailure(plan.target.bytes, failure.kind);
      yield;
      if (isAwaited()) this.#write('claim', failurePatch(this.claim, failure, NOW));
      return;
    }

    yield;
    this.#write('volume', volumePatch(this.volume, result, capacityOf(claim)));
    yield;
    if (!isAwaited()) return;
    const allocated = allocationAfter(this.claim, plan.target, result);
    this.#write(
      'claim',
      result.nodeExpansionRequired
        ? handOverPatch(this.claim, allocated, NOW)
        : finishPatch(this.claim, allocated, result.capacityBytes),
    );
    this.#isDisowned = false;
    this.#history = undefined;
    const confirmed = nodeOnly ? plan.target.bytes : this.#confirmedBytes;
    assert(volumeSizeOf(this.volume).bytes >= confirmed, 'the volume is below the answer');
    assert(
      result.nodeExpansionRequired || capacityOf(this.claim).bytes >= confirmed,
      'the claim is below the answer',
    );
  }

  #call(call, fault) {
    const { nodeOnly, nodeWork } = this.#driver;
    if (nodeOnly) return { capacityBytes: call.bytes, nodeExpansionRequired: true };
    const answer = (capacityBytes) => ({ capacityBytes, nodeExpansionRequired: nodeWork });
    if (fault && mayTakeEffect(fault.kind)) {
      if (fault.effect === 'now') this.#grow(call);
      if (fault.effect === 'late') this.#lateCalls.push(call);
      throw new VolumePluginError(fault.kind, fault.kind);
    }
    this.#lateCalls = [];
    if (fault && fault.kind !== 'no-size') {
      if (this.#reachedBytes >= call.bytes) this.#isDisowned = true;
      if (fault.kind === 'short') return answer(call.bytes - 1n);
      throw new VolumePluginError(fault.kind, fault.kind);
    }
    this.#grow(call);
    if (fault) return answer(0n);
    this.#confirmedBytes = this.#backendBytes;
    return answer(this.#backendBytes);
  }

  #grow({ uid, bytes }) {
    const unit = BigInt(this.#driver.roundTo) * Gi;
    this.#backendBytes = max(this.#backendBytes, ((bytes + unit - 1n) / unit) * unit);
    if (uid === this.claim.metadata.uid) this.#reachedBytes = max(this.#reachedBytes, bytes);
  }

  #write(kind, patch) {
    if (!patch) return;
    const sizeOf = kind === 'claim' ? capacityOf : volumeSizeOf;
    const before = sizeOf(this[kind]).bytes;
    const old = this[kind];
    this[kind] = merge(old, patch);
    if (kind === 'claim' && this.#driver.oldServer) {
      // It keeps only a field that the claim had already.
      const status = {
        allocatedResources: allocatedOf(old) ? undefined : null,
        allocatedResourceStatuses: stateOf(old) ? undefined : null,
      };
      this.claim = merge(this.claim, { status });
    }
    const after = sizeOf(this[kind]).bytes;
    // Without a backend the volume's size is only a message to kubelet, and may fall.
    const { nodeOnly } = this.#driver;
    assert(after >= before || (nodeOnly && kind === 'volume'), `the ${kind}'s capacity fell`);
    assert(
      nodeOnly || after <= this.#confirmedBytes,
      `the ${kind} has bytes that no answer confirmed`,
    );
  }
}
