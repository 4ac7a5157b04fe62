import { messageOf } from '../base/errors.js';
import { truncate } from '../base/text.js';
import { capacityOf, requestOf } from '../claims/claim.js';
import { keyOf } from '../kube/object.js';
import { formatQuantity } from '../kube/quantity.js';
import { persistentVolumeClaims } from '../kube/resources.js';
import type { PersistentVolumeClaim, ResourceQuota } from '../kube/resources.js';
import type { EventReport } from '../runtime/events.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { ensureEvent } from '../runtime/standing-events.js';
import {
  blockageAnnotations,
  blockageOf,
  isRecorded,
  textOf,
  type Blockage,
} from './plan/blockage.js';
import { resizingSinceMs } from './plan/in-flight.js';
import { Lifts } from './lifts.js';
import { growthPatch, type GrowPlan, type GrowthFacts, type GrowthPlan } from './plan/plan.js';
import { circumstancesOf, isLastingRefusal, overruling, Refusals } from '../claims/refusals.js';
import { storageQuotas } from '../claims/refusals.js';
import { standingBlockage } from './standing-blockage.js';

type Annotations = Readonly<Record<string, string | null>>;

interface Saying {
  /** It is not stored on the claim, so look for an existing Event first. */
  readonly isStanding: boolean;
  readonly signal: AbortSignal;
}

/** Carries plans out. Every write is guarded by the claim's version, so replicas may overlap. */
export class Grower {
  readonly quotas: Informer<ResourceQuota>;
  readonly #runtime: Runtime;
  readonly #claims: Informer<PersistentVolumeClaim>;
  readonly #refusedRequests: Refusals;
  readonly #refusedRecords: Refusals;
  readonly #lifts: Lifts;
  /** The last Event of each claim that nothing may be written on. */
  readonly #said = new Map<string, EventReport>();

  constructor(runtime: Runtime, claims: Informer<PersistentVolumeClaim>) {
    this.#runtime = runtime;
    this.#claims = claims;
    this.quotas = storageQuotas(runtime);
    this.#refusedRequests = new Refusals(runtime.clock);
    this.#refusedRecords = new Refusals(runtime.clock);
    this.#lifts = new Lifts(runtime.clock);
  }

  get recommendations(): number {
    return [...this.#said.values()].filter(({ reason }) => reason === 'GrowthRecommended').length;
  }

  async act(facts: GrowthFacts, plan: GrowthPlan, signal: AbortSignal): Promise<void> {
    const { claim, policy } = facts;
    const key = keyOf(claim);
    if (plan.reason !== 'EnoughRoom') this.#lifts.forget(key);
    if (policy?.spec.mode === 'Recommend') {
      await this.#recommend(claim, plan, signal);
      // What was recorded under `Grow` would stay for ever.
      await this.#record(claim, undefined, signal);
    } else if (plan.action === 'grow') {
      await this.#grow(facts, plan, signal);
    } else if (plan.action === 'block') {
      // Admission may hear of the blockage's end later than we do, which earns a second try.
      this.#refusedRequests.note(key, plan.reason);
      await this.#record(claim, plan, signal);
    } else if (plan.action === 'wait' && plan.reason !== 'ResizeInFlight') {
      if (!standingBlockage(facts)) await this.#record(claim, undefined, signal);
    } else {
      this.#forgetAttempts(key);
      const isUpheld =
        plan.action === 'wait' ? standingBlockage(facts) : this.#lifts.isResting(key);
      if (isUpheld || !blockageOf(claim)) return;
      await this.#record(claim, undefined, signal);
      if (plan.reason === 'EnoughRoom') this.#lifts.note(key);
    }
  }

  forget(key: string): void {
    this.#forgetAttempts(key);
    this.#lifts.forget(key);
  }

  #forgetAttempts(key: string): void {
    this.#refusedRequests.forget(key);
    this.#refusedRecords.forget(key);
    this.#said.delete(key);
  }

  async #recommend(
    claim: PersistentVolumeClaim,
    plan: GrowthPlan,
    signal: AbortSignal,
  ): Promise<void> {
    if (plan.action === 'recommend') {
      const message = `Would raise ${describeChange(claim, plan.targetBytes, plan)}`;
      const report = { type: 'Normal', reason: 'GrowthRecommended', message } as const;
      // A forecast's target moves, and so needs the recorder's cap.
      await this.#sayOnce(claim, report, { isStanding: plan.reason !== 'Forecast', signal });
    } else if (plan.action === 'block') {
      await this.#warn(claim, plan, { isStanding: true, signal });
    } else if (plan.reason !== 'AwaitingUsage') this.forget(keyOf(claim));
  }

  async #grow(facts: GrowthFacts, plan: GrowPlan, signal: AbortSignal): Promise<void> {
    const { client, events, log, metrics } = this.#runtime;
    const { claim, storageClass } = facts;
    const key = keyOf(claim);
    const target = formatQuantity(plan.targetBytes);
    const circumstances = circumstancesOf(claim, target, storageClass, this.quotas);
    if (this.#refusedRequests.waitMs(key, circumstances) > 0) return;

    const patch = growthPatch(claim, plan);
    const opening = `Cannot raise the request to ${target}: `;
    const overruledIn = (answer: PersistentVolumeClaim): Blockage | undefined => {
      const why = overruling(answer, requestOf(claim).bytes + 1n);
      return why === undefined ? undefined : { reason: 'Refused', message: opening + why };
    };
    let answer;
    try {
      // An overruled write still stores its books, so a further try first asks whether it would be.
      if (blockageOf(claim) && isRecorded(claim, overruledIn(claim))) {
        const options = { dryRun: true, signal };
        if (
          overruledIn(await client.patch(persistentVolumeClaims, claim.metadata, patch, options))
        ) {
          this.#refusedRequests.noteOverruled(key, circumstances);
          return;
        }
      }
      answer = await this.#patch(claim, patch, signal);
    } catch (error) {
      if (!isLastingRefusal(error, storageClass)) throw error;
      const detail = truncate(messageOf(error), 1024 - opening.length);
      await this.#record(claim, { reason: 'Refused', message: opening, detail }, signal);
      this.#refusedRequests.note(key, circumstances);
      return;
    }
    const overruled = overruledIn(answer);
    if (overruled) {
      this.#refusedRequests.noteOverruled(key, circumstances);
      const { annotations = {} } = claim.metadata;
      const books = Object.keys(plan.annotations).map(
        (it) => [it, annotations[it] ?? null] as const,
      );
      await this.#record(answer, overruled, signal, Object.fromEntries(books));
      return;
    }
    this.forget(key);
    const granted = requestOf(answer);
    const message = `Raised ${describeChange(claim, granted.bytes, plan)}`;
    events.record(claim, { type: 'Normal', reason: 'Resized', message });
    log.info({ claim: key, target: granted.text, reason: plan.reason }, 'raised a request');
    const help = 'Requests that were raised, by what ran short.';
    metrics
      .counter({ name: 'stowage_growth_resizes_total', help, labelNames: ['reason'] })
      .inc({ reason: plan.reason });
  }

  async #record(
    claim: PersistentVolumeClaim,
    blockage: Blockage | undefined,
    signal: AbortSignal,
    others: Annotations = {},
  ): Promise<void> {
    if (isRecorded(claim, blockage)) return;
    const key = keyOf(claim);
    const { uid, resourceVersion } = claim.metadata;
    const circumstances = `${uid ?? ''} ${blockage?.message ?? ''}`;
    if (this.#refusedRecords.waitMs(key, circumstances) > 0) return;
    let isStanding = false;
    try {
      const annotations = { ...others, ...blockageAnnotations(claim, blockage) };
      await this.#patch(claim, { metadata: { uid, resourceVersion, annotations } }, signal);
      this.#said.delete(key);
    } catch (error) {
      // Where nothing may be written on the claim, the Event is all that can be said.
      if (!blockage || !isLastingRefusal(error)) throw error;
      this.#refusedRecords.note(key, circumstances);
      isStanding = true;
    }
    if (!blockage) return;
    await this.#warn(claim, blockage, { isStanding, signal });
    const { reason } = blockage;
    this.#runtime.log.warn(
      { claim: key, reason, message: textOf(blockage) },
      'a claim cannot grow',
    );
  }

  async #warn(claim: PersistentVolumeClaim, blockage: Blockage, saying: Saying): Promise<void> {
    // The reporter warns of every stuck resize whose start the claim tells, measured or not.
    if (blockage.reason === 'ResizeStuck' && resizingSinceMs(claim) !== undefined) return;
    if (this.#said.get(keyOf(claim))?.message.startsWith(blockage.message)) return;
    const reason = `Growth${blockage.reason}`;
    await this.#sayOnce(claim, { type: 'Warning', reason, message: textOf(blockage) }, saying);
  }

  async #sayOnce(
    claim: PersistentVolumeClaim,
    report: EventReport,
    { isStanding, signal }: Saying,
  ): Promise<void> {
    if (this.#said.get(keyOf(claim))?.message === report.message) return;
    this.#said.set(keyOf(claim), report);
    if (isStanding) await ensureEvent(this.#runtime, claim, report, signal);
    else this.#runtime.events.record(claim, report);
  }

  async #patch(
    { metadata }: PersistentVolumeClaim,
    patch: object,
    signal: AbortSignal,
  ): Promise<PersistentVolumeClaim> {
    const { client } = this.#runtime;
    const answer = await client.patch(persistentVolumeClaims, metadata, patch, { signal });
    this.#claims.remember(answer);
    return answer;
  }
}

function describeChange(claim: PersistentVolumeClaim, bytes: bigint, plan: GrowPlan): string {
  const from = formatQuantity(capacityOf(claim).bytes);
  return `the request from ${from} to ${formatQuantity(bytes)}: ${plan.because}.`;
}
