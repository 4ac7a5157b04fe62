import { isLastingRefusal } from '../claims/refusal-text.js';
import { RefusalBackoff } from '../claims/refusals.js';
import { keyOf } from '../kube/object.js';
import { persistentVolumeClaims, type PersistentVolumeClaim } from '../kube/resources.js';
import type { EventReport } from '../runtime/events.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { ensureEvent } from '../runtime/standing-events.js';
import { WarnOnce, type Notice } from '../runtime/warn-once.js';
import { CLAIM_WRITE_TIMEOUT_MS } from './health/write-failure.js';
import { blockageAnnotations, isRecorded, textOf, type Blockage } from './plan/blockage.js';
import { resizingSinceMs } from './plan/in-flight.js';

type Annotations = Readonly<Record<string, string | null>>;

interface EventOptions {
  /** It is not stored on the claim, so look for an existing Event first. */
  readonly isStanding: boolean;
  readonly signal: AbortSignal;
}

/** Says once, on the claim and in an Event, why it does not grow. */
export class BlockageRecorder {
  readonly #runtime: Runtime;
  readonly #claims: Informer<PersistentVolumeClaim>;
  readonly #refusedRecords: RefusalBackoff;
  /** The last Event of each claim that nothing may be written on. */
  readonly #reported: WarnOnce;
  readonly #unrecorded = new Map<string, Blockage>();

  constructor(runtime: Runtime, claims: Informer<PersistentVolumeClaim>) {
    this.#runtime = runtime;
    this.#claims = claims;
    this.#refusedRecords = new RefusalBackoff(runtime.clock);
    this.#reported = new WarnOnce(runtime);
  }

  get recommendations(): number {
    return this.#reported.standing().filter(({ reason }) => reason === 'GrowthRecommended').length;
  }

  /** The claim's blockage, if admission refuses even the annotation that would record it. */
  unrecorded(key: string): Blockage | undefined {
    return this.#unrecorded.get(key);
  }

  forget(key: string): void {
    this.#refusedRecords.forget(key);
    this.#reported.forget(key);
    this.#unrecorded.delete(key);
  }

  async record(
    claim: PersistentVolumeClaim,
    blockage: Blockage | undefined,
    signal: AbortSignal,
    others: Annotations = {},
  ): Promise<void> {
    const key = keyOf(claim);
    if (isRecorded(claim, blockage)) {
      this.#unrecorded.delete(key);
      return;
    }
    const { client, log } = this.#runtime;
    const { uid, resourceVersion } = claim.metadata;
    const circumstances = `${uid ?? ''} ${blockage?.message ?? ''}`;
    if (this.#refusedRecords.waitMs(key, circumstances) > 0) {
      if (blockage) this.#unrecorded.set(key, blockage);
      return;
    }
    let isStanding = false;
    try {
      const annotations = { ...others, ...blockageAnnotations(claim, blockage) };
      const patch = { metadata: { uid, resourceVersion, annotations } };
      const call = { signal, timeoutMs: CLAIM_WRITE_TIMEOUT_MS };
      this.#claims.remember(
        await client.patch(persistentVolumeClaims, claim.metadata, patch, call),
      );
      this.#reported.forget(key);
      this.#unrecorded.delete(key);
    } catch (error) {
      // Where nothing may be written on the claim, an Event and the replica's health must say it.
      if (!blockage || !isLastingRefusal(error)) throw error;
      this.#refusedRecords.note(key, circumstances);
      this.#unrecorded.set(key, blockage);
      isStanding = true;
    }
    if (!blockage) return;
    await this.warn(claim, blockage, { isStanding, signal });
    const { reason } = blockage;
    log.warn({ claim: key, reason, message: textOf(blockage) }, 'a claim cannot grow');
  }

  async warn(
    claim: PersistentVolumeClaim,
    blockage: Blockage,
    options: EventOptions,
  ): Promise<void> {
    // The reporter warns of every stuck resize whose start the claim tells, measured or not.
    if (blockage.reason === 'ResizeStuck' && resizingSinceMs(claim) !== undefined) return;
    const reason = `Growth${blockage.reason}`;
    const report = { reason, message: textOf(blockage), topic: blockage.message };
    await this.reportOnce(claim, { type: 'Warning', ...report }, options);
  }

  async reportOnce(
    claim: PersistentVolumeClaim,
    report: EventReport & Notice,
    { isStanding, signal }: EventOptions,
  ): Promise<void> {
    if (this.#reported.news(claim, [report]).length === 0) return;
    if (isStanding) await ensureEvent(this.#runtime, claim, report, signal);
    else this.#runtime.events.record(claim, report);
  }
}
