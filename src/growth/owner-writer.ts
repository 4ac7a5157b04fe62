import { RefusalBackoff } from '../claims/refusals.js';
import { ApiError, isNotFound } from '../kube/api-error.js';
import { formatQuantity } from '../kube/quantity.js';
import { persistentVolumeClaims, type PersistentVolumeClaim } from '../kube/resources.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { CLAIM_WRITE_TIMEOUT_MS } from './health/write-failure.js';
import { describeOwner, unwritable } from './owners/advice.js';
import type { Owner } from './owners/owner.js';
import { raiseOwner } from './owners/raise.js';
import { hasSize } from './owners/size.js';
import { blockageAnnotations, blockageOf, type Blockage } from './plan/blockage.js';
import type { OwnerStep } from './plan/grant.js';
import { OWNER_SIZE, ownerSizeAnnotation, ownerSizeOf } from './plan/owner-size.js';

/** `Changed` if the owner must be read again. */
export type OwnerOutcome = 'Raised' | 'Changed' | Blockage;

/** Raises the resources that own claims. */
export class OwnerWriter {
  readonly #runtime: Runtime;
  readonly #claims: Informer<PersistentVolumeClaim>;
  readonly #backoff: RefusalBackoff;
  readonly #refusals = new Map<string, Blockage>();

  constructor(runtime: Runtime, claims: Informer<PersistentVolumeClaim>) {
    this.#runtime = runtime;
    this.#claims = claims;
    this.#backoff = new RefusalBackoff(runtime.clock);
  }

  /** Asks whether the write would be taken, before any claim notes it. */
  check({ owner }: OwnerStep, bytes: bigint, signal: AbortSignal): Promise<OwnerOutcome> {
    return this.#raise(owner, bytes, { dryRun: true, signal });
  }

  async write(
    { owner, claims }: OwnerStep,
    bytes: bigint,
    signal: AbortSignal,
  ): Promise<OwnerOutcome> {
    const outcome = await this.#raise(owner, bytes, { dryRun: false, signal });
    if (outcome !== 'Raised') return outcome;
    const [first] = claims;
    if (first && !hasSize(owner, bytes)) {
      const size = formatQuantity(bytes);
      const message = `Set ${owner.field} of ${describeOwner(owner)} to ${size}.`;
      this.#runtime.events.record(first, { type: 'Normal', reason: 'OwnerResized', message });
      this.#runtime.log.info({ owner: owner.setKey, target: size }, 'raised an owner');
    }
    for (const { metadata } of claims) {
      const claim = this.#claims.get(metadata);
      if (claim) await this.#noteWritten(claim, bytes, signal);
    }
    return outcome;
  }

  async #raise(
    owner: Owner,
    bytes: bigint,
    call: { readonly dryRun: boolean; readonly signal: AbortSignal },
  ): Promise<OwnerOutcome> {
    const { setKey, object } = owner;
    const circumstances = [object?.metadata.uid, object?.metadata.generation].join();
    const refusal = this.#refusals.get(setKey);
    if (refusal && this.#backoff.waitMs(setKey, circumstances) > 0) return refusal;
    const options = { ...call, timeoutMs: CLAIM_WRITE_TIMEOUT_MS };
    const result = await raiseOwner(this.#runtime.client, owner, bytes, options);
    if (result.outcome !== 'Refused') {
      this.#refusals.delete(setKey);
      this.#backoff.forget(setKey);
      return result.outcome;
    }
    const blockage = unwritable(owner, result.why, bytes);
    this.#refusals.set(setKey, blockage);
    // Nothing tells of a new right, so it is tried again by time.
    this.#backoff.noteOverruled(setKey, circumstances);
    return blockage;
  }

  /** Guarded by the note alone, since the operator is about to write the claim too. */
  async #noteWritten(
    claim: PersistentVolumeClaim,
    bytes: bigint,
    signal: AbortSignal,
  ): Promise<void> {
    const asked = ownerSizeOf(claim);
    if (!asked || asked.isWritten || asked.bytes > bytes) return;
    const { client, clock } = this.#runtime;
    const { annotations = {} } = claim.metadata;
    const changes: Record<string, string | null> = {
      ...ownerSizeAnnotation(claim, { ...asked, atMs: clock.now(), isWritten: true }),
      ...(blockageOf(claim)?.reason === 'OwnerUnwritable' && blockageAnnotations(claim, undefined)),
    };
    const pathOf = (key: string): string => `/metadata/annotations/${key.replace('/', '~1')}`;
    const patch = [
      { op: 'test', path: pathOf(OWNER_SIZE), value: annotations[OWNER_SIZE] },
      ...Object.entries(changes)
        .filter(([key]) => key in annotations)
        .map(([key, value]) =>
          value === null
            ? { op: 'remove', path: pathOf(key) }
            : { op: 'replace', path: pathOf(key), value },
        ),
    ];
    try {
      const call = { signal, type: 'json', timeoutMs: CLAIM_WRITE_TIMEOUT_MS } as const;
      this.#claims.remember(
        await client.patch(persistentVolumeClaims, claim.metadata, patch, call),
      );
    } catch (error) {
      // Whatever changed the claim has also queued it.
      if (!isNotFound(error) && !(error instanceof ApiError && error.code === 422)) throw error;
    }
  }
}
