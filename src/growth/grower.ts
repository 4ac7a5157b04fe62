import { messageOf } from '../base/errors.js';
import { truncate } from '../base/text.js';
import { capacityOf, requestOf } from '../claims/claim.js';
import { raisePatch, raiseRequest, whyOverruled } from '../claims/raise.js';
import { isLastingRefusal } from '../claims/refusal-text.js';
import { circumstancesOf, RefusalBackoff } from '../claims/refusals.js';
import { keyOf } from '../kube/object.js';
import { formatQuantity } from '../kube/quantity.js';
import { persistentVolumeClaims, type PersistentVolumeClaim } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { BlockageRecorder } from './blockage-recorder.js';
import type { GrowthCaches } from './caches.js';
import { CLAIM_WRITE_TIMEOUT_MS } from './health/write-failure.js';
import { OwnerWriter, type OwnerOutcome } from './owner-writer.js';
import { blockageOf, isRecorded, type Blockage } from './plan/blockage.js';
import { byPeer } from './plan/demand.js';
import type { ClaimStep, Grant } from './plan/grant.js';
import { CANNOT_RAISE } from './plan/obstacles.js';
import { raiseOf, type GrowPlan, type GrowthFacts, type GrowthPlan } from './plan/plan.js';
import type { ClaimPlan } from './plan/planner.js';
import { standingBlockage } from './standing-blockage.js';

const CLEARING_DELAYS = { initialMs: 3_600_000, maxMs: Infinity };

/** An owner is no longer as it was read, so the plan must be made again. */
export class OwnerChanged extends Error {}

/** Carries plans out. Every write is guarded by the claim's version, so replicas may overlap. */
export class Grower {
  readonly blockages: BlockageRecorder;
  readonly #runtime: Runtime;
  readonly #caches: GrowthCaches;
  readonly #owners: OwnerWriter;
  readonly #refusedRequests: RefusalBackoff;
  /**
   * The blockages that this replica cleared because it measured enough room. One that comes back
   * while it still does was found on another replica's node, so clearing it again waits ever longer.
   */
  readonly #cleared: RefusalBackoff;
  readonly #clearedUnmeasured: RefusalBackoff;

  constructor(runtime: Runtime, caches: GrowthCaches) {
    this.#runtime = runtime;
    this.#caches = caches;
    this.blockages = new BlockageRecorder(runtime, caches.claims);
    this.#owners = new OwnerWriter(runtime, caches.claims);
    this.#refusedRequests = new RefusalBackoff(runtime.clock);
    this.#cleared = new RefusalBackoff(runtime.clock);
    this.#clearedUnmeasured = new RefusalBackoff(runtime.clock);
  }

  /** Whether the grant's first write was refused, and nothing has changed since. */
  isHeldBack({ steps: [first] }: Grant): boolean {
    if (!first) return false;
    return this.#refusedRequests.waitMs(keyOf(first.facts.claim), this.#circumstancesOf(first)) > 0;
  }

  /** Whether the owners without which no claim would grow take the size. If not, it says why. */
  async checkOwners({ claim }: GrowthFacts, grant: Grant, signal: AbortSignal): Promise<boolean> {
    for (const step of grant.steps.length > 0 ? grant.owners : []) {
      if (step.owner.writes !== 'Owner') continue;
      const outcome = await this.#owners.check(step, grant.targetBytes, signal);
      if (!(await this.#isRaised(claim, outcome, signal))) return false;
    }
    return true;
  }

  /**
   * Whether admission takes each write. A refusal that came later would leave a group uneven, or room
   * reserved for a claim on which nothing can be written.
   */
  async checkClaims({ steps }: Grant, signal: AbortSignal): Promise<boolean> {
    const [first] = steps;
    for (const step of steps) {
      const { claim, storageClass } = step.facts;
      try {
        await this.#send(step, { dryRun: true, signal });
      } catch (error) {
        if (!first || !isLastingRefusal(error, storageClass)) throw error;
        const refusal = refusalOf(step.plan, error);
        const blockage = step === first ? refusal : byPeer(claim, refusal);
        await this.#refuse(first, blockage, this.#circumstancesOf(first), signal);
        return false;
      }
    }
    return true;
  }

  async act(facts: GrowthFacts, plan: ClaimPlan, signal: AbortSignal): Promise<void> {
    const { claim, policy, usage } = facts;
    const key = keyOf(claim);
    if (plan.reason !== 'EnoughRoom') this.#cleared.forget(key);
    if (policy?.spec.mode === 'Recommend') {
      await this.#recommend(facts, plan, signal);
      // What was recorded under `Grow` would stay for ever.
      await this.blockages.record(claim, undefined, signal);
    } else if (plan.grant) {
      await this.#carryOut(claim, plan.grant, signal);
    } else if (plan.action === 'block') {
      // Admission may hear of the blockage's end later than we do, which earns a second try.
      this.#refusedRequests.note(key, plan.reason);
      // The replica that measures the claim may know a better reason.
      const isOthers = !usage && plan.reason !== 'BadSetting' && standingBlockage(facts);
      if (!isOthers) await this.blockages.record(claim, plan, signal);
    } else if (plan.action === 'wait' && plan.reason !== 'ResizeInFlight') {
      await this.#clearUnmeasured(facts, signal);
    } else {
      this.#forgetAttempts(key);
      const isUpheld =
        plan.action === 'wait'
          ? standingBlockage(facts)
          : this.#cleared.waitMs(key, plan.reason) > 0;
      if (isUpheld || !blockageOf(claim)) return;
      await this.blockages.record(claim, undefined, signal);
      if (plan.reason === 'EnoughRoom' && needsMeasurement(claim))
        this.#cleared.noteOverruled(key, plan.reason, CLEARING_DELAYS);
    }
  }

  /** A blockage that comes back was found by the replica that measures, so this one gives way. */
  async #clearUnmeasured(facts: GrowthFacts, signal: AbortSignal): Promise<void> {
    const { claim, policy } = facts;
    const key = keyOf(claim);
    const recorded = blockageOf(claim);
    const circumstances = [
      claim.metadata.uid,
      recorded?.message,
      policy?.metadata.generation,
    ].join();
    if (standingBlockage(facts) || this.#clearedUnmeasured.waitMs(key, circumstances) > 0) return;
    await this.blockages.record(claim, undefined, signal);
    if (recorded) this.#clearedUnmeasured.noteOverruled(key, circumstances);
  }

  forget(key: string): void {
    this.#forgetAttempts(key);
    this.#clearedUnmeasured.forget(key);
    this.#cleared.forget(key);
  }

  #forgetAttempts(key: string): void {
    this.#refusedRequests.forget(key);
    this.blockages.forget(key);
  }

  /** The others grow only if the first claim does, and an owner only once all claims have noted it. */
  async #carryOut(claim: PersistentVolumeClaim, grant: Grant, signal: AbortSignal): Promise<void> {
    const [first, ...others] = grant.steps;
    if (first && !(await this.#take(first, signal))) return;
    let isWhole = true;
    const errors: unknown[] = [];
    for (const step of others) {
      const isTaken = await this.#take(step, signal).catch(
        (error: unknown) => void errors.push(error),
      );
      if (!isTaken) isWhole = false;
    }
    if (errors.length > 0) throw errors[0];
    for (const step of isWhole ? grant.owners : []) {
      const outcome = await this.#owners.write(step, grant.targetBytes, signal);
      const noted = step.claims.find((it) => keyOf(it) === keyOf(claim)) ?? step.claims[0] ?? claim;
      await this.#isRaised(noted, outcome, signal);
    }
  }

  async #isRaised(
    claim: PersistentVolumeClaim,
    outcome: OwnerOutcome,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (outcome === 'Changed') throw new OwnerChanged();
    if (outcome === 'Raised') return true;
    await this.blockages.record(this.#caches.claims.get(claim.metadata) ?? claim, outcome, signal);
    return false;
  }

  async #take(step: ClaimStep, signal: AbortSignal): Promise<boolean> {
    const key = keyOf(step.facts.claim);
    const circumstances = this.#circumstancesOf(step);
    if (this.#refusedRequests.waitMs(key, circumstances) > 0) return false;
    const isTaken = await (step.raisesRequest
      ? this.#raise(step, circumstances, signal)
      : this.#annotate(step, circumstances, signal));
    if (isTaken) this.forget(key);
    return isTaken;
  }

  #circumstancesOf({ facts: { claim, storageClass }, plan }: ClaimStep): string {
    const target = formatQuantity(plan.targetBytes);
    return circumstancesOf(claim, target, storageClass, this.#caches.quotas);
  }

  #send(
    { facts: { claim }, plan, raisesRequest }: ClaimStep,
    call: { readonly dryRun: boolean; readonly signal: AbortSignal },
  ): Promise<PersistentVolumeClaim> {
    const patch = {
      ...raisePatch(raiseOf(claim, plan)),
      ...(!raisesRequest && { spec: undefined }),
    };
    const options = { ...call, timeoutMs: CLAIM_WRITE_TIMEOUT_MS };
    return this.#runtime.client.patch(persistentVolumeClaims, claim.metadata, patch, options);
  }

  async #annotate(step: ClaimStep, circumstances: string, signal: AbortSignal): Promise<boolean> {
    try {
      this.#caches.claims.remember(await this.#send(step, { dryRun: false, signal }));
    } catch (error) {
      if (!isLastingRefusal(error)) throw error;
      await this.#refuse(step, refusalOf(step.plan, error), circumstances, signal);
      return false;
    }
    this.#count(step.plan);
    return true;
  }

  async #raise(step: ClaimStep, circumstances: string, signal: AbortSignal): Promise<boolean> {
    const { client, events, log } = this.#runtime;
    const { plan, facts } = step;
    const { claim, storageClass } = facts;
    const key = keyOf(claim);
    const raise = raiseOf(claim, plan);
    // A webhook that only caps the request has still made room.
    const leastBytes = requestOf(claim).bytes + 1n;
    const options = { leastBytes, storageClass, signal, timeoutMs: CLAIM_WRITE_TIMEOUT_MS };
    const overruled = (why: string): Blockage => ({
      reason: 'Refused',
      message: openingOf(plan) + why,
    });
    // An overruled write still stores its books, so a further try first asks whether it would be.
    if (isRecorded(claim, overruled(whyOverruled(claim, raise.bytes)))) {
      const probe = await raiseRequest(client, raise, { ...options, dryRun: true });
      if (probe.outcome === 'Overruled') {
        this.#refusedRequests.noteOverruled(key, circumstances);
        return false;
      }
    }
    const result = await raiseRequest(client, raise, options);
    if (result.outcome === 'Refused') {
      await this.#refuse(step, refusalOf(plan, result.error), circumstances, signal);
      return false;
    }
    const { answer } = result;
    this.#caches.claims.remember(answer);
    if (result.outcome === 'Overruled') {
      this.#refusedRequests.noteOverruled(key, circumstances);
      const { annotations = {} } = claim.metadata;
      const books = Object.keys(plan.annotations).map(
        (it) => [it, annotations[it] ?? null] as const,
      );
      await this.blockages.record(answer, overruled(result.why), signal, Object.fromEntries(books));
      return false;
    }
    const granted = requestOf(answer);
    const message = `Raised ${describeChange(claim, granted.bytes, plan)}`;
    events.record(claim, { type: 'Normal', reason: 'Resized', message });
    if (step.doubt)
      events.record(claim, { type: 'Warning', reason: 'OwnerUnread', message: step.doubt });
    log.info({ claim: key, target: granted.text, reason: plan.reason }, 'raised a request');
    this.#count(plan);
    return true;
  }

  async #refuse(
    { facts: { claim } }: ClaimStep,
    blockage: Blockage,
    circumstances: string,
    signal: AbortSignal,
  ): Promise<void> {
    await this.blockages.record(claim, blockage, signal);
    this.#refusedRequests.note(keyOf(claim), circumstances);
  }

  #count({ reason }: GrowPlan): void {
    const help = 'Requests that were raised, by what ran short.';
    this.#runtime.metrics
      .counter({ name: 'stowage_growth_resizes_total', help, labelNames: ['reason'] })
      .inc({ reason });
  }

  async #recommend(
    { claim, usage }: GrowthFacts,
    plan: GrowthPlan,
    signal: AbortSignal,
  ): Promise<void> {
    if (plan.action === 'recommend') {
      const message = `Would raise ${describeChange(claim, plan.targetBytes, plan)}`;
      const report = { type: 'Normal', reason: 'GrowthRecommended', message } as const;
      // The target of a forecast or a burst moves, and so needs the recorder's cap.
      const isStanding = plan.reason !== 'Forecast' && !usage?.bytesPerSecond;
      await this.blockages.reportOnce(claim, report, { isStanding, signal });
    } else if (plan.action === 'block') {
      await this.blockages.warn(claim, plan, { isStanding: true, signal });
    } else if (plan.reason !== 'AwaitingUsage') this.forget(keyOf(claim));
  }
}

function refusalOf(plan: GrowPlan, error: unknown): Blockage {
  const message = openingOf(plan);
  return { reason: 'Refused', message, detail: truncate(messageOf(error), 1024 - message.length) };
}

function openingOf({ targetBytes }: GrowPlan): string {
  return `${CANNOT_RAISE}${formatQuantity(targetBytes)}: `;
}

/** Whether the claim's blockage is one that another replica may find again by measuring it. */
function needsMeasurement(claim: PersistentVolumeClaim): boolean {
  return !['OwnerReverted', 'OwnerStalled'].includes(blockageOf(claim)?.reason ?? '');
}

function describeChange(claim: PersistentVolumeClaim, bytes: bigint, plan: GrowPlan): string {
  const from = formatQuantity(capacityOf(claim).bytes);
  return `the request from ${from} to ${formatQuantity(bytes)}: ${plan.because}.`;
}
