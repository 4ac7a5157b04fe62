import { messageOf } from '../../base/errors.js';
import { hashOf, jsonEqual } from '../../base/json.js';
import { isConflict } from '../../kube/api-error.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { DaemonSet } from '../../kube/resources.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { Workload } from '../workloads/pod-changes.js';
import { actionsFor, isEvicting, overdueDrainIn, untilNextDeadline } from './actions.js';
import { RolloutActor } from './actor.js';
import { beginRollout, isLiveGood, versionIdOf } from './begin.js';
import type { RolloutFacts } from './facts.js';
import { warnOfFragileVolumes } from './fragile.js';
import { gateOf, isController, saveObjects, type Gate } from './gate.js';
import { requestsOf } from './marks.js';
import { planRollout, type RolloutPlan } from './plan.js';
import type { RolloutRecord } from './record.js';
import { provenBefore } from './revisions.js';
import type { RolloutStatus } from './schema.js';
import type { RolloutSettings } from './settings.js';
import { CLASS_RECHECK_MS, RolloutSight } from './sight.js';
import { countNodes, statusOf } from './status.js';
import { RolloutStore, type Stored } from './store.js';
import { isBackward, isForward, summaryOf } from './view.js';
import { DRAIN_RECHECK_MS } from './volume-users.js';

/** A shorter wait would count as a loop. */
const AT_ONCE_MS = 10;

/** One driver, as a pass finds it before it writes. */
export interface RolloutSubject {
  /** The driver's resource, with its `apiVersion` and `kind`. */
  readonly instance: KubeObject;
  readonly settings: RolloutSettings;
  readonly driverNames: readonly string[];
  /** The new version. It must not depend on what a rollback restores. */
  readonly desired: readonly KubeObject[];
  /** While nothing has been adopted, the earlier owner may still change what runs. */
  readonly isUnadopted?: boolean | undefined;
  /** The objects that it will change, also those that it adopts. */
  readonly readLive: () => Promise<readonly KubeObject[]>;
}

export interface RolloutOutcome {
  readonly status: RolloutStatus;
  readonly requeueAfterMs?: number | undefined;
  /** Whether something failed that trying again may mend. */
  readonly isRetried?: boolean;
}

export interface RolloutPass {
  readonly gate: Gate;
  /** What to report in the place of `advance` while the driver is still someone else's. */
  readonly pending: RolloutOutcome;
  /**
   * Call it once the objects have passed the gate. While a workload is refused, nothing is judged.
   * Only a lost race is thrown.
   */
  advance(workloads: readonly Workload[], isApplied: boolean): Promise<RolloutOutcome>;
}

/** Takes one driver's new versions through their stages. A new instance carries on where another left off. */
export class StagedRollout {
  readonly #runtime: Runtime;
  readonly #store: RolloutStore;
  readonly #sight: RolloutSight;
  readonly #actor: RolloutActor;
  #counts: ReturnType<typeof countNodes> = {};
  /** Since when the DaemonSet controller has not seen a template. */
  #unseenSinceMs: number | undefined;

  /** @param namespace Where the record is kept. Whoever can write it decides what a rollback applies. */
  constructor(runtime: Runtime, instance: KubeObject, namespace: string, wake: () => void) {
    const id = hashOf([instance.kind, keyOf(instance)]);
    this.#runtime = runtime;
    this.#store = new RolloutStore(runtime.client, namespace, instance);
    this.#sight = new RolloutSight(runtime, id, wake);
    this.#actor = new RolloutActor(runtime.client, id);
  }

  /** Saves the last good version before a new one is written. If that fails, the gate stays shut. */
  async start(subject: RolloutSubject, signal: AbortSignal): Promise<RolloutPass> {
    const { instance, settings, desired } = subject;
    const { isPaused, retry } = requestsOf(instance);
    const observed = {
      isPaused: isPaused || undefined,
      observedGeneration: instance.metadata.generation,
      observedRetry: retry,
    };
    const version = versionIdOf(instance, settings, desired);
    let stored: Stored | undefined;
    let failure: RolloutOutcome | undefined;
    const outcomeOf = (error: unknown): RolloutOutcome => {
      signal.throwIfAborted();
      if (isConflict(error)) throw error;
      const blockage = `The staged rollout cannot go on: ${messageOf(error)}`;
      const known = stored && stored.record.phase !== 'Complete' && statusOf(stored.record);
      return { status: { phase: 'Pending', ...this.#counts, ...known, blockage }, isRetried: true };
    };
    try {
      stored = await this.#store.read(signal);
      if (subject.isUnadopted) stored = undefined;
      if (stored?.record.version !== version)
        stored = (await this.#begin(subject, stored, version, signal)) ?? stored;
    } catch (error) {
      failure = outcomeOf(error);
    }
    const { record, saved = {} } = stored ?? {};
    const isAdmitted = record && (record.version === version || isBackward(record.phase));
    return {
      gate: gateOf(isAdmitted ? record.phase : 'Pending', saved),
      pending: { status: { phase: 'Pending', ...observed } },
      advance: async (workloads, isApplied) => {
        const { status, ...outcome } =
          failure ??
          (stored && (isAdmitted || stored.record.phase !== 'Complete')
            ? await this.#advance(subject, stored, { workloads, isApplied }, signal).catch(
                outcomeOf,
              )
            : { status: { phase: 'Pending' as const, ...this.#counts } });
        return { ...outcome, status: { ...status, ...observed } };
      },
    };
  }

  /** Leaves no node cordoned and no probe running. The record stays. */
  async suspend(signal: AbortSignal): Promise<void> {
    await this.#actor.tidyUp(signal);
    await this.close();
  }

  /** For a driver that is no longer staged, or is gone. */
  async end(signal: AbortSignal): Promise<void> {
    await this.suspend(signal);
    await this.#store.delete(signal);
  }

  close(): Promise<void> {
    return this.#sight.close();
  }

  /** `undefined` while the rollout is paused. */
  async #begin(
    { instance, driverNames, desired, readLive }: RolloutSubject,
    earlier: Stored | undefined,
    version: string,
    signal: AbortSignal,
  ): Promise<Stored | undefined> {
    const live = await readLive();
    const isDaemonSet = ({ kind }: KubeObject): boolean => kind === 'DaemonSet';
    if (requestsOf(instance).isPaused && live.some(isDaemonSet)) return undefined;
    const workloads = live.filter((it) => isDaemonSet(it) || isController(it)) as Workload[];
    const withPods = await this.#sight.podsOf(workloads, signal);
    const daemonSets = await Promise.all(
      withPods
        .filter(({ workload }) => isDaemonSet(workload))
        .map(async ({ workload, pods }) => ({
          live: workload as DaemonSet,
          desired: desired.find((it) => isDaemonSet(it) && keyOf(it) === keyOf(workload)) as
            DaemonSet | undefined,
          pods,
          proven: await provenBefore(this.#runtime.client, workload as DaemonSet, pods, signal),
        })),
    );
    const record = beginRollout(earlier?.record, {
      ...{ version, driverNames, daemonSets, nowMs: this.#runtime.clock.now() },
      nodes: (await this.#sight.nodes(signal)).nodes,
      controllers: withPods.filter(({ workload }) => isController(workload)),
    });
    const good = live.map(
      (it) => daemonSets.find(({ live }) => live === it)?.proven?.daemonSet ?? it,
    );
    const saved = earlier && !isLiveGood(earlier.record) ? earlier.saved : saveObjects(good);
    await this.#store.write(instance, { record, saved }, signal);
    return { record, saved };
  }

  async #advance(
    { instance, settings, driverNames }: RolloutSubject,
    { record: before, saved }: Stored,
    { workloads, isApplied }: { workloads: readonly Workload[]; isApplied: boolean },
    signal: AbortSignal,
  ): Promise<RolloutOutcome> {
    const { isPaused } = requestsOf(instance);
    const question = { record: before, settings, isPaused, driverNames, workloads };
    const seen = isApplied ? await this.#sight.read(question, signal) : undefined;
    if (!seen) return this.#wait(before, isApplied ? settings.timeoutMs : undefined);
    this.#unseenSinceMs = undefined;
    const { facts, pods } = seen;
    const record = await this.#withFindings(planRollout(before, facts), facts, driverNames, signal);
    await this.#store.write(instance, { record, saved }, signal);
    this.#announce(instance, before, record);

    // After a change of phase, the gate comes first.
    const isNewPhase = record.phase !== before.phase;
    if (!isNewPhase) await this.#actor.carryOut(actionsFor(record, facts), signal);
    this.#counts = countNodes(record, pods, facts);
    const isIdle = isForward(record.phase) && record.batch.length === 0 && !isPaused;
    const isChanged = !jsonEqual(record, before);
    const obstacle = isIdle && !isChanged && !record.controller ? facts.probeObstacle : undefined;
    const waits = [
      isChanged ? AT_ONCE_MS : untilNextDeadline(record, facts),
      settings.drain && record.batch.some(isEvicting) ? DRAIN_RECHECK_MS : undefined,
      obstacle ? CLASS_RECHECK_MS : undefined,
    ].filter((it) => it !== undefined);
    // What was held back is yet to be pruned.
    const shown = record.phase === 'Complete' && isNewPhase ? before : record;
    return {
      status: {
        ...statusOf(shown),
        ...(record.version === '' && { phase: 'Pending' as const }),
        ...this.#counts,
        blockage: obstacle ?? overdueDrainIn(record, facts),
      },
      requeueAfterMs: waits.length > 0 ? Math.max(AT_ONCE_MS, Math.min(...waits)) : undefined,
    };
  }

  /** @param timeoutMs Absent if a refused workload is the cause, which is reported as such. */
  #wait(record: RolloutRecord, timeoutMs: number | undefined): RolloutOutcome {
    const status = { ...statusOf(record), ...this.#counts };
    if (timeoutMs === undefined) return { status };
    const nowMs = this.#runtime.clock.monotonic();
    const leftMs = (this.#unseenSinceMs ??= nowMs) + timeoutMs - nowMs;
    if (leftMs > 0) return { status, requeueAfterMs: Math.max(AT_ONCE_MS, leftMs) };
    const blockage =
      "Kubernetes' DaemonSet controller has not seen the change; look at kube-controller-manager";
    return { status: { ...status, blockage } };
  }

  /** Adds what is read only when a plan calls for it. */
  async #withFindings(
    { record, failedProbe }: RolloutPlan,
    { settings, daemonSets }: RolloutFacts,
    driverNames: readonly string[],
    signal: AbortSignal,
  ): Promise<RolloutRecord> {
    if (!settings.drain && record.batch.length > 0 && record.warning === undefined) {
      const warning = await warnOfFragileVolumes(this.#runtime.client, driverNames, signal);
      record = { ...record, warning: warning ?? '' };
    }
    const namespace = daemonSets[0]?.metadata.namespace;
    const detail = failedProbe && (await this.#actor.lastWarningOf(failedProbe, namespace, signal));
    if (!detail) return record;
    const explained = <T extends { cause: string }>(it: T): T => ({
      ...it,
      cause: `${it.cause}: ${detail}`,
    });
    const { failure, unfit } = record;
    return failure
      ? { ...record, failure: explained(failure) }
      : {
          ...record,
          unfit: unfit.map((it) => (it.node === failedProbe.node ? explained(it) : it)),
        };
  }

  /** A version that changes no node passes every phase without a word. */
  #announce(instance: KubeObject, before: RolloutRecord, record: RolloutRecord): void {
    const { events, log } = this.#runtime;
    if (record.warning && record.warning !== before.warning)
      events.record(instance, {
        type: 'Warning',
        reason: 'FragileMounts',
        message: record.warning,
      });
    const isNews = record.phase !== before.phase || before.batchSize === 0;
    if (!isNews || record.batchSize === 0) return;
    const message = summaryOf({ phase: record.phase });
    events.record(instance, { type: 'Normal', reason: `Rollout${record.phase}`, message });
    log.info({ driver: keyOf(instance), phase: record.phase }, message);
  }
}
