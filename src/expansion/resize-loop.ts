import { messageOf } from '../base/errors.js';
import type { Logger } from '../base/logger.js';
import type { Runnable } from '../base/runnable.js';
import { asksForMore } from '../claims/phase.js';
import { keyOf } from '../kube/object.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../kube/resources.js';
import { Controller, type ReconcileRequest } from '../runtime/controller.js';
import type { EventReport } from '../runtime/events.js';
import type { Outcome } from '../runtime/queue.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Source } from '../runtime/source.js';
import { cachesOf, claimNamedBy, type Caches } from './caches.js';
import { ClaimUsers, type FollowedClaim } from './claim-users.js';
import { backoffOf, queuePacingOf, type LoopOptions } from './pacing.js';
import type { PendingResize, PendingResizes } from './pending-resizes.js';
import { planExpansion } from './plan.js';
import { VolumePluginError, type VolumePlugin } from './plugin.js';
import { Recorder } from './recorder.js';
import { publishResizeGauges } from './resize-gauges.js';
import { ResizeHistory } from './resize-history.js';
import { Resizer } from './resizer.js';

export interface ResizeLoopOptions extends LoopOptions {
  /** The map to work off. */
  readonly pending: PendingResizes;
  /** A volume goes to the first that supports it. Other volumes are left alone. */
  readonly plugins: readonly VolumePlugin[];
  /** When the signal of an attempt aborts, whatever the plugin's deadline. Default: 30 minutes. */
  readonly attemptTimeoutMs?: number | undefined;
  /**
   * Whether a volume that grows only offline waits for its pods to end. If false, `in-use` is an
   * ordinary final failure, and no pod is ever read. Default: true.
   */
  readonly waitForPods?: boolean | undefined;
  /**
   * If false, as with external-resizer's `RecoverVolumeExpansionFailure=false`, claims get no
   * `allocatedResources` and no state, and an infeasible size is retried like any failure.
   * Default: true.
   */
  readonly recoverFromFailure?: boolean | undefined;
  /** The queue's name in logs and metrics. Default: `expansion/` and the plugins' names. */
  readonly name?: string | undefined;
}

interface Subject {
  readonly claim: PersistentVolumeClaim;
  readonly volume: PersistentVolume;
  readonly plugin: VolumePlugin;
}

/** What is kept in memory while a volume's entry is in the map. */
interface Progress {
  readonly history: ResizeHistory;
  /** Set while the driver's last word is that the volume is in use. */
  users?: FollowedClaim | undefined;
}

/**
 * Works off the map of pending resizes, on each addition and every period, with at most one
 * operation a volume. An entry leaves the map once nothing is left for a plugin to do. Adding it
 * again never shortens a back-off; only an edit of the request, the annotation
 * `stowage.dev/retry-resize`, or the end of a blocking pod, does.
 */
export class ResizeLoop implements Runnable {
  readonly #runtime: Runtime;
  readonly #options: ResizeLoopOptions;
  readonly #pending: PendingResizes;
  readonly #recorder: Recorder;
  readonly #caches: Caches;
  readonly #resizer: Resizer;
  readonly #users: ClaimUsers | undefined;
  readonly #controller: Controller;
  readonly #progress = new Map<string, Progress>();

  constructor(runtime: Runtime, options: ResizeLoopOptions) {
    this.#runtime = runtime;
    this.#options = options;
    this.#pending = options.pending;
    this.#caches = cachesOf(runtime);
    this.#recorder = new Recorder(runtime, options.eventSource);
    this.#resizer = new Resizer(runtime, this.#recorder, options.recoverFromFailure !== false);
    this.#users = options.waitForPods === false ? undefined : new ClaimUsers(runtime);
    this.#controller = new Controller(runtime, {
      ...queuePacingOf(options, options.attemptTimeoutMs),
      // A process may run one loop a driver, and their metrics must not collide.
      name: options.name ?? ['expansion', ...options.plugins.map(({ name }) => name)].join('/'),
      sources: [this.#source(), this.#gauges()],
      reconcile: (request) => this.#reconcile(request),
    });
  }

  /** After `signal` aborts it starts no resize, and settles once those in flight are recorded. */
  async run(signal: AbortSignal): Promise<void> {
    try {
      await this.#controller.run(signal);
    } finally {
      await this.#users?.close();
    }
  }

  #source(): Source {
    const keys = (): string[] => Array.from(this.#pending, ({ volumeName }) => volumeName);
    return {
      informers: [this.#caches.claims, this.#caches.volumes],
      keys,
      start: (add) => {
        for (const key of keys()) add(key, { priority: 'background' });
        return this.#pending.subscribe(({ volumeName }, priority) => add(volumeName, { priority }));
      },
    };
  }

  /** As a source, so that the gauges exist only while the caches are complete. */
  #gauges(): Source {
    return {
      informers: [],
      start: () =>
        publishResizeGauges(this.#runtime, this.#options.plugins, (volumeName) => {
          const { history, users } = this.#progress.get(volumeName) ?? {};
          // Without a pod that could be stopped, "in use" is a failure like any other.
          const isInUse = users !== undefined && users.isUsed() !== false;
          return { hasFailed: history?.hasFailed, isInUse };
        }),
    };
  }

  async #reconcile({ key, signal, log }: ReconcileRequest): Promise<Outcome> {
    const resize = this.#pending.get(key);
    const subject = resize && this.#subjectOf(resize);
    if (!subject) return this.#settle(key, resize);

    const { claim } = subject;
    const { clock, fence } = this.#runtime;
    const progress = this.#progressOf(key, claim);
    const { history } = progress;
    const pauseMs = history.remainingPauseMs(claim, clock.monotonic());
    if (pauseMs > 0) return { requeueAfterMs: pauseMs };

    const plan = planExpansion({
      ...subject,
      nodeOnly: subject.plugin.nodeOnly,
      lastFailure: history.lastFailure,
      usedByPod: await progress.users?.findUser(signal),
    });
    const claimLog = log.child({ claim: keyOf(claim) });
    claimLog.debug({ action: plan.action, reason: plan.reason }, 'planned');
    try {
      switch (plan.action) {
        case 'expand': {
          const outcome = await this.#resizer.expand({ ...subject, plan, history, signal });
          if (outcome === 'outdated') return { requeueAfterMs: 0 };
          claimLog.info({ target: plan.target.text, outcome }, 'resize ended');
          return this.#conclude(resize);
        }
        case 'tidy': {
          const outcome = await this.#resizer.tidy(subject.volume, signal);
          const done = outcome === 'gone' || (outcome === 'written' && !asksForMore(claim));
          return done ? this.#conclude(resize) : { requeueAfterMs: 0 };
        }
        case 'warn': {
          const report = warning(plan.message, claimLog);
          // Only a failed call leads to InUse. The others are found anew by every process.
          if (plan.reason === 'InUse') this.#recorder.event(claim, report);
          else await this.#recorder.standingEvent(claim, report, signal);
          return {};
        }
        case 'none':
        case 'wait':
          return this.#settle(key, resize);
      }
    } catch (error) {
      if (fence.signal.aborted) throw error;
      const isPlugins = error instanceof VolumePluginError;
      const message = isPlugins ? error.message : `Cannot record the resize: ${messageOf(error)}`;
      this.#recorder.event(claim, warning(message, claimLog));
      const isInfeasible =
        isPlugins && error.kind === 'infeasible' && this.#options.recoverFromFailure !== false;
      const policy = backoffOf(this.#options, isInfeasible);
      return { failed: true, requeueAfterMs: history.backOff(claim, policy, clock.monotonic()) };
    } finally {
      this.#followUsers(key, claim);
    }
  }

  /**
   * Steps whose writes were not kept, as under a webhook, would be started again by those very
   * writes. Asking for the next step lets the queue see such a loop, and slow it.
   */
  #conclude(resize: PendingResize): Outcome {
    const subject = this.#subjectOf(resize);
    const next = subject && planExpansion({ ...subject, nodeOnly: subject.plugin.nodeOnly }).action;
    if (next !== 'expand' && next !== 'tidy') return this.#settle(resize.volumeName, resize);
    this.#forget(resize.volumeName);
    return { requeueAfterMs: 0 };
  }

  #subjectOf({ volumeName }: PendingResize): Subject | undefined {
    const volume = this.#caches.volumes.get(volumeName);
    if (!volume) return undefined;
    const claim = claimNamedBy(this.#caches, volume);
    if (!claim) return undefined;
    const plugin = this.#options.plugins.find((candidate) => candidate.supports(volume, claim));
    return plugin && { claim, volume, plugin };
  }

  #progressOf(volumeName: string, { metadata }: PersistentVolumeClaim): Progress {
    const known = this.#progress.get(volumeName);
    if (known && known.history.claimUid === metadata.uid) return known;
    known?.users?.release();
    const progress = { history: new ResizeHistory(metadata.uid) };
    this.#progress.set(volumeName, progress);
    return progress;
  }

  #followUsers(volumeName: string, claim: PersistentVolumeClaim): void {
    const progress = this.#progress.get(volumeName);
    if (!progress) return;
    if (progress.history.lastFailure?.kind === 'in-use') {
      progress.users ??= this.#users?.follow(claim.metadata, () => {
        progress.history.endPause();
        this.#controller.enqueue(volumeName);
      });
    } else {
      progress.users?.release();
      progress.users = undefined;
    }
  }

  #settle(volumeName: string, resize: PendingResize | undefined): Outcome {
    this.#forget(volumeName);
    if (resize) this.#pending.delete(resize);
    return {};
  }

  #forget(volumeName: string): void {
    this.#progress.get(volumeName)?.users?.release();
    this.#progress.delete(volumeName);
  }
}

/** Logs a failure, and gives its Event. */
function warning(message: string, log: Logger): EventReport {
  log.warn({ error: message }, 'resize failed');
  return { type: 'Warning', reason: 'VolumeResizeFailed', message };
}
