import { capacityOf, volumeSizeOf } from '../claims/claim.js';
import { readableBytes, readableSize } from '../claims/readable-size.js';
import type { KubeObject } from '../kube/object.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { allocationAfter, awaitsAnswer, checkAnswer } from './answer.js';
import { describeFailure } from './failure-advice.js';
import type { WriteOutcome } from './guarded-writer.js';
import {
  failurePatch,
  finishPatch,
  handOverPatch,
  markPatch,
  tidyPatch,
  volumePatch,
  type GuardedPatch,
} from './patches.js';
import type { ExpandPlan } from './plan.js';
import {
  asPluginError,
  VolumePluginError,
  type ExpandResult,
  type VolumePlugin,
} from './plugin.js';
import type { Recorder } from './recorder.js';
import type { ResizeHistory } from './resize-history.js';

/** One try at one plan, with the objects that it was made from. */
export interface Attempt {
  readonly claim: PersistentVolumeClaim;
  readonly volume: PersistentVolume;
  readonly plugin: VolumePlugin;
  readonly plan: ExpandPlan;
  readonly history: ResizeHistory;
  readonly signal: AbortSignal;
}

/** `outdated`: the claim has changed, so plan again. `gone`: the claim or volume was deleted. */
export type AttemptOutcome = 'finished' | 'handed-over' | 'outdated' | 'gone';

/**
 * Carries out plans. The order of an attempt is what makes a crash at any point harmless: mark the
 * claim, call the plugin, write the volume, and only then finish the claim.
 */
export class Resizer {
  readonly #runtime: Runtime;
  readonly #recorder: Recorder;
  readonly #allocate: boolean;

  constructor(runtime: Runtime, recorder: Recorder, allocate: boolean) {
    this.#runtime = runtime;
    this.#recorder = recorder;
    this.#allocate = allocate;
  }

  /** Rejects with a `VolumePluginError`, worded for users, if the plugin fails. */
  async expand(attempt: Attempt): Promise<AttemptOutcome> {
    const obstacle = await (attempt.plan.mark ? this.#mark(attempt) : this.#confirmMark(attempt));
    if (obstacle) return obstacle;
    const result = await this.#call(attempt);
    if (!(await this.#recordOnVolume(attempt, result))) return 'gone';
    return this.#finish(attempt, result);
  }

  /** Skipped if the volume has changed since the plan was made. */
  tidy(volume: PersistentVolume, signal: AbortSignal): Promise<WriteOutcome> {
    const build = (latest: PersistentVolume): GuardedPatch | undefined =>
      isSameVersion(latest, volume) ? tidyPatch(latest) : undefined;
    return this.#recorder.volumes.write(volume, build, signal);
  }

  async #mark({ claim, plan, signal }: Attempt): Promise<AttemptOutcome | undefined> {
    const outcome = await this.#recorder.claims.write(
      claim,
      (latest) =>
        isSameVersion(latest, claim)
          ? markPatch(latest, plan.target, this.#recorder.now(), this.#allocate)
          : undefined,
      signal,
      (answer) => awaitsAnswer(answer, { claim, plan }),
    );
    if (outcome === 'written') return undefined;
    return outcome === 'gone' ? 'gone' : 'outdated';
  }

  /** A retry writes no mark, so a read must prove that the cached one still stands. */
  async #confirmMark({ claim, signal }: Attempt): Promise<AttemptOutcome | undefined> {
    const live = await this.#recorder.claims.refresh(claim, signal);
    if (!live) return 'gone';
    return isSameVersion(live, claim) ? undefined : 'outdated';
  }

  async #call(attempt: Attempt): Promise<ExpandResult> {
    const { claim, volume, plugin, plan, history, signal } = attempt;
    const { fence } = this.#runtime;
    const targetBytes = plan.target.bytes;
    history.noteCall(targetBytes);
    fence.check();
    try {
      const result = await plugin.expand({ claim, volume, targetBytes, signal, fence });
      checkAnswer(result, plan.target);
      this.#count(plugin, 'success');
      return result;
    } catch (error) {
      const cause = asPluginError(error);
      const message = describeFailure(plugin.name, volume, plan.target, cause);
      const failure = new VolumePluginError(cause.kind, message, { cause });
      history.noteFailure(targetBytes, failure.kind);
      this.#count(plugin, failure.kind);
      await this.#recorder.claims.write(
        claim,
        (latest) =>
          awaitsAnswer(latest, attempt)
            ? failurePatch(latest, failure, this.#recorder.now())
            : undefined,
        signal,
      );
      throw failure;
    }
  }

  /** Resolves to false if the volume is gone. */
  async #recordOnVolume(attempt: Attempt, result: ExpandResult): Promise<boolean> {
    const { claim, volume, plugin, signal } = attempt;
    const before = volumeSizeOf(volume);
    const outcome = await this.#recorder.volumes.write(
      volume,
      (latest) => {
        // A larger size written during the call may come from a later answer than ours.
        const size = volumeSizeOf(latest).bytes;
        if (size !== before.bytes && size > result.capacityBytes) return undefined;
        return volumePatch(latest, result, capacityOf(claim));
      },
      signal,
    );
    if (outcome === 'written' && before.bytes > result.capacityBytes && !plugin.nodeOnly) {
      const message = `Volume ${volume.metadata.name} said ${readableSize(before)}, but ${plugin.name} reports ${readableBytes(result.capacityBytes)}, so the volume's capacity was corrected.`;
      this.#recorder.event(claim, { type: 'Warning', reason: 'VolumeCapacityCorrected', message });
    }
    return outcome !== 'gone';
  }

  async #finish(attempt: Attempt, result: ExpandResult): Promise<AttemptOutcome> {
    const { claim, volume, plan, signal } = attempt;
    let allocated = plan.target;
    const outcome = await this.#recorder.claims.write(
      claim,
      (latest) => {
        if (!awaitsAnswer(latest, attempt)) return undefined;
        allocated = allocationAfter(latest, plan.target, result);
        return result.nodeExpansionRequired
          ? handOverPatch(latest, allocated, this.#recorder.now())
          : finishPatch(latest, allocated, result.capacityBytes);
      },
      signal,
      (answer) => result.nodeExpansionRequired || capacityOf(answer).bytes >= plan.target.bytes,
    );
    if (outcome !== 'written') return outcome === 'gone' ? 'gone' : 'outdated';

    const { name } = volume.metadata;
    const report = result.nodeExpansionRequired
      ? {
          reason: 'FileSystemResizeRequired',
          message: `Volume ${name} waits for kubelet to finish growing it to ${readableSize(allocated)}. If no pod uses this claim, start one.`,
        }
      : {
          reason: 'VolumeResizeSuccessful',
          message: `Volume ${name} has grown to ${readableBytes(result.capacityBytes)}.`,
        };
    this.#recorder.event(claim, { type: 'Normal', ...report });
    return result.nodeExpansionRequired ? 'handed-over' : 'finished';
  }

  #count(plugin: VolumePlugin, result: string): void {
    this.#runtime.metrics
      .counter({
        name: 'stowage_expand_calls_total',
        help: 'Calls to a volume plugin, by result: success, or the kind of failure.',
        labelNames: ['plugin', 'result'],
      })
      .inc({ plugin: plugin.name, result });
  }
}

function isSameVersion(a: KubeObject, b: KubeObject): boolean {
  return a.metadata.resourceVersion === b.metadata.resourceVersion;
}
