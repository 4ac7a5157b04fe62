import { jsonEqual } from '../../base/json.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../kube/resources.js';
import type { Runtime } from '../../runtime/runtime.js';
import { hasPatchedFields, type WriteOutcome } from '../guarded-writer.js';
import type { GuardedPatch } from '../patches.js';
import { asPluginError, type VolumePlugin, type VolumePluginError } from '../plugin.js';
import type { Recorder } from '../recorder.js';
import { classFieldsOf } from './fields.js';
import type { ModifyHistory } from './history.js';
import { failurePatch, finishPatch, markPatch, volumePatch } from './patches.js';
import type { ModifyPlan } from './plan.js';

export type ModifyingPlugin = VolumePlugin & Required<Pick<VolumePlugin, 'modify'>>;

/** A claim, with all that a step for it needs. */
export interface Subject {
  readonly claim: PersistentVolumeClaim;
  readonly volume: PersistentVolume;
  readonly plugin: ModifyingPlugin;
  readonly history: ModifyHistory;
  readonly signal: AbortSignal;
}

/**
 * Carries out plans. The order makes a crash at any point harmless: mark the claim, call the
 * plugin, write the volume, and only then finish the claim.
 */
export class Modifier {
  readonly #runtime: Runtime;
  readonly #recorder: Recorder;

  constructor(runtime: Runtime, recorder: Recorder) {
    this.#runtime = runtime;
    this.#recorder = recorder;
  }

  /** Patches the claim, unless what the plan was made from has changed. */
  writeAsPlanned(
    { claim, signal }: Subject,
    build: (latest: PersistentVolumeClaim) => GuardedPatch,
  ): Promise<WriteOutcome> {
    return this.#recorder.claims.write(
      claim,
      (latest) => (saysTheSame(latest, claim) ? build(latest) : undefined),
      signal,
      hasPatchedFields,
    );
  }

  /**
   * Resolves to `written` once the claim is finished, and `skipped` if it must be planned again.
   * Rejects with a `VolumePluginError` if the plugin fails.
   */
  async modify(subject: Subject, plan: ModifyPlan): Promise<WriteOutcome> {
    const { volume, signal } = subject;
    const { name } = plan.target.metadata;
    const marked = plan.mark
      ? await this.writeAsPlanned(subject, (latest) =>
          markPatch(latest, name, this.#recorder.now()),
        )
      : await this.#confirmMark(subject);
    if (marked !== 'written') return marked;

    await this.#call(subject, plan);
    const recorded = await this.#recorder.volumes.write(
      volume,
      (it) => volumePatch(it, name),
      signal,
      hasPatchedFields,
    );
    if (recorded === 'gone') return 'gone';
    return this.#writeAnswer(
      subject,
      name,
      (latest) => finishPatch(latest, name),
      hasPatchedFields,
    );
  }

  /** A retry writes no mark, so a read must prove that the cached one still stands. */
  async #confirmMark({ claim, signal }: Subject): Promise<WriteOutcome> {
    const live = await this.#recorder.claims.refresh(claim, signal);
    if (!live) return 'gone';
    return saysTheSame(live, claim) ? 'written' : 'skipped';
  }

  async #call(subject: Subject, { target }: ModifyPlan): Promise<void> {
    const { claim, volume, plugin, history, signal } = subject;
    const { fence } = this.#runtime;
    const { name } = target.metadata;
    history.lastFailure = undefined;
    fence.check();
    try {
      await plugin.modify({ claim, volume, parameters: target.parameters ?? {}, signal, fence });
      this.#count(plugin, 'success');
    } catch (error) {
      const failure = asPluginError(error);
      history.lastFailure = { target: name, kind: failure.kind };
      this.#count(plugin, failure.kind);
      // The answer is not checked, so that a webhook cannot hide the driver's failure.
      await this.#writeAnswer(subject, name, (it) =>
        failurePatch(it, failure, this.#recorder.now()),
      );
      throw failure;
    }
  }

  /** Patches the claim if it still waits for `target`, whatever else was edited during the call. */
  #writeAnswer(
    { claim, signal }: Subject,
    target: string,
    build: (latest: PersistentVolumeClaim) => GuardedPatch | undefined,
    isKept?: typeof hasPatchedFields,
  ): Promise<WriteOutcome> {
    return this.#recorder.claims.write(
      claim,
      (latest) => (classFieldsOf(latest).target === target ? build(latest) : undefined),
      signal,
      isKept,
    );
  }

  #count(plugin: VolumePlugin, result: VolumePluginError['kind'] | 'success'): void {
    this.#runtime.metrics
      .counter({
        name: 'stowage_modify_calls_total',
        help: "Calls to change a volume's class, by result: success, or the kind of failure.",
        labelNames: ['plugin', 'result'],
      })
      .inc({ plugin: plugin.name, result });
  }
}

/** Not by version: expansion writes the same claim, and must not send a change back to the start. */
function saysTheSame(a: PersistentVolumeClaim, b: PersistentVolumeClaim): boolean {
  return jsonEqual(classFieldsOf(a), classFieldsOf(b));
}
