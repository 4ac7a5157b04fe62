import { messageOf } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import type { Runnable } from '../../base/runnable.js';
import type { VolumeAttributesClass } from '../../kube/resources.js';
import { Controller, type ReconcileRequest } from '../../runtime/controller.js';
import type { EventReport } from '../../runtime/events.js';
import type { Informer } from '../../runtime/informer.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { cachesOf, type Caches } from '../caches.js';
import { publishClaimGauges } from '../claim-gauges.js';
import type { WriteOutcome } from '../guarded-writer.js';
import { backoffOf, queuePacingOf, type LoopOptions } from '../pacing.js';
import { VolumePluginError, type VolumePlugin } from '../plugin.js';
import { Recorder } from '../recorder.js';
import { classesAt } from './class-version.js';
import { modifyGauges } from './gauges.js';
import { ModifyHistory, stepOf } from './history.js';
import { describeFailure } from './messages.js';
import { Modifier, type ModifyingPlugin, type Subject } from './modifier.js';
import { cancelPatch, pendingPatch } from './patches.js';
import { planModification, type ModificationPlan } from './plan.js';
import { changingClaims } from './source.js';

export interface ModifyControllerOptions extends LoopOptions {
  /** A CSI volume goes to the first that has `modify` and supports it. Others are left alone. */
  readonly plugins: readonly VolumePlugin[];
  /** The version at which the server has the kind: `v1beta1` before Kubernetes 1.34. Default: `v1`. */
  readonly classVersion?: 'v1' | 'v1beta1' | undefined;
  /** Names the queue in logs and metrics. Default: `modification/` and the plugins' names. */
  readonly name?: string | undefined;
}

/**
 * Gives the volume of every bound claim the VolumeAttributesClass that the claim names.
 *
 * It has its own queue and workers, so it neither waits for an `ExpandController` nor holds one up;
 * on one runtime the two share their caches and never conflict. A change costs three writes and one
 * Event. All state is in the cluster, so the process may die at any point and another finishes.
 */
export class ModifyController implements Runnable {
  readonly #runtime: Runtime;
  readonly #plugins: readonly ModifyingPlugin[];
  readonly #options: LoopOptions;
  readonly #recorder: Recorder;
  readonly #caches: Caches;
  readonly #classes: Informer<VolumeAttributesClass>;
  readonly #modifier: Modifier;
  readonly #controller: Controller;
  readonly #histories = new Map<string, ModifyHistory>();

  constructor(runtime: Runtime, options: ModifyControllerOptions) {
    const { plugins } = options;
    this.#runtime = runtime;
    this.#plugins = plugins.filter((plugin): plugin is ModifyingPlugin => !!plugin.modify);
    this.#options = options;
    this.#recorder = new Recorder(runtime, options.eventSource);
    this.#caches = cachesOf(runtime);
    this.#classes = runtime.informers.get(classesAt(options.classVersion ?? 'v1'));
    this.#modifier = new Modifier(runtime, this.#recorder);
    this.#controller = new Controller(runtime, {
      ...queuePacingOf(options),
      name: options.name ?? ['modification', ...plugins.map(({ name }) => name)].join('/'),
      sources: [
        ...changingClaims(this.#caches, this.#classes),
        // As a source, so that the gauges exist only while the caches are complete.
        { informers: [], start: () => publishClaimGauges(runtime, this.#plugins, modifyGauges) },
      ],
      reconcile: (request) => this.#reconcile(request),
    });
  }

  /**
   * After `signal` aborts it starts no change, and settles once those in flight are recorded.
   * Rejects if the server lacks VolumeAttributesClasses, or refuses to list them.
   */
  run(signal: AbortSignal): Promise<void> {
    return this.#controller.run(signal);
  }

  async #reconcile({ key, signal, log }: ReconcileRequest): Promise<Outcome> {
    const subject = this.#subjectOf(key, signal);
    if (!subject) {
      this.#histories.delete(key);
      return {};
    }
    const { claim, volume, plugin, history } = subject;
    const { clock, fence } = this.#runtime;
    const plan = planModification({
      claim,
      volume,
      driverName: plugin.name,
      classNamed: (name) => this.#classes.get(name),
      lastFailure: history.lastFailure,
    });
    log.debug({ action: plan.action, reason: plan.reason }, 'planned');
    const step = stepOf(claim, plan);
    const pauseMs = history.remainingPauseMs(step, clock.monotonic());
    if (pauseMs > 0) return { requeueAfterMs: pauseMs };

    try {
      const outcome = await this.#act(subject, plan, log);
      if (outcome === 'skipped') return { requeueAfterMs: 0 };
      this.#histories.delete(key);
      const isOwedAnother = plan.reason === 'FinishingEarlierChange' && outcome === 'written';
      return isOwedAnother ? { requeueAfterMs: 0 } : {};
    } catch (error) {
      if (fence.signal.aborted) throw error;
      const isPlugins = error instanceof VolumePluginError && plan.action === 'modify';
      const message = isPlugins
        ? describeFailure(plugin.name, plan.target.metadata.name, error)
        : `Cannot record the change of class, and will try again: ${messageOf(error)}`;
      this.#recorder.event(claim, warning(message, log));
      const policy = backoffOf(this.#options, isPlugins && error.kind === 'infeasible');
      return { failed: true, requeueAfterMs: history.backOff(step, policy, clock.monotonic()) };
    }
  }

  /** Resolves to `skipped` if the claim has changed, so that it must be planned again. */
  async #act(
    subject: Subject,
    plan: ModificationPlan,
    log: Logger,
  ): Promise<WriteOutcome | 'idle'> {
    const { claim, volume, signal } = subject;
    const { name } = volume.metadata;
    switch (plan.action) {
      case 'none':
        return 'idle';
      case 'wait': {
        const outcome = plan.mark
          ? await this.#modifier.writeAsPlanned(subject, pendingPatch)
          : 'idle';
        if (outcome === 'written' || outcome === 'idle') {
          await this.#recorder.standingEvent(claim, warning(plan.message, log), signal);
        }
        return outcome;
      }
      case 'cancel': {
        const outcome = await this.#modifier.writeAsPlanned(subject, cancelPatch);
        const message = `The claim names no class any more, so volume ${name} is left as it is.`;
        if (outcome === 'written') this.#tell(subject, 'VolumeModifyCanceled', message, log);
        return outcome;
      }
      case 'modify': {
        const outcome = await this.#modifier.modify(subject, plan);
        const message = `Volume ${name} now has VolumeAttributesClass "${plan.target.metadata.name}".`;
        if (outcome === 'written') this.#tell(subject, 'VolumeModifySuccessful', message, log);
        return outcome;
      }
    }
  }

  #subjectOf(key: string, signal: AbortSignal): Subject | undefined {
    const claim = this.#caches.claims.get(key);
    const volume = this.#caches.volumes.get(claim?.spec?.volumeName ?? '');
    if (!claim || !volume) return undefined;
    const plugin = this.#plugins.find((candidate) => candidate.supports(volume, claim));
    if (!plugin) return undefined;

    const { uid } = claim.metadata;
    const known = this.#histories.get(key);
    const history = known && known.claimUid === uid ? known : new ModifyHistory(uid);
    this.#histories.set(key, history);
    return { claim, volume, plugin, history, signal };
  }

  #tell({ claim }: Subject, reason: string, message: string, log: Logger): void {
    log.info({ reason }, message);
    this.#recorder.event(claim, { type: 'Normal', reason, message });
  }
}

/** Logs a failure, and gives its Event. */
function warning(message: string, log: Logger): EventReport {
  log.warn({ error: message }, 'the class was not changed');
  return { type: 'Warning', reason: 'VolumeModifyFailed', message };
}
