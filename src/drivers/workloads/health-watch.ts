import { messageOf } from '../../base/errors.js';
import { jsonEqual } from '../../base/json.js';
import { nodes, pods, type Node, type Pod } from '../../kube/resources.js';
import { findCondition, type Condition } from '../../runtime/conditions.js';
import { trimNode } from '../../runtime/nodes.js';
import type { Runtime } from '../../runtime/runtime.js';
import { SelectionWatches } from '../../runtime/selection-watches.js';
import { judgeWorkload, type DriverHealth, type Judgement, type Reported } from './health.js';
import type { Workload } from './pod-changes.js';
import { selectionOf, trimPod } from './pods.js';

/** The events of this long share one look at the pods. */
const GATHER_MS = 500;
/** A look takes up to 10 µs for each pod, so this keeps it to 1% of a core. */
const GATHER_MS_PER_POD = 1;
/** A role that may list pods and not watch them makes each new try a whole list. */
const RECHECK_MS = 5 * 60_000;

export function reportedIn(conditions: readonly Condition[] | undefined): Reported {
  return {
    isAvailable: findCondition(conditions, 'Available')?.status === 'True',
    faults: findCondition(conditions, 'Degraded')?.message ?? '',
  };
}

/**
 * Follows the pods of one controller's drivers, by key. It wakes a driver only when its health
 * changes, be that by an event or by time.
 */
export class HealthWatches {
  readonly #runtime: Runtime;
  readonly #wake: (key: string) => void;
  readonly #open = new Map<string, HealthWatch>();

  constructor(runtime: Runtime, wake: (key: string) => void) {
    this.#runtime = runtime;
    this.#wake = wake;
  }

  /** From now on, these are the driver's workloads. Each must have its `kind`. */
  judge(
    key: string,
    workloads: readonly Workload[],
    reported: Reported,
    signal: AbortSignal,
  ): Promise<DriverHealth> {
    const watch = this.#open.get(key) ?? new HealthWatch(this.#runtime, () => this.#wake(key));
    this.#open.set(key, watch);
    return watch.judge(workloads, reported, signal);
  }

  async release(key: string): Promise<void> {
    const watch = this.#open.get(key);
    this.#open.delete(key);
    await watch?.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((key) => this.release(key)));
  }
}

class HealthWatch {
  readonly #runtime: Runtime;
  readonly #wake: () => void;
  readonly #pods: SelectionWatches<Pod>;
  readonly #nodes: SelectionWatches<Node>;
  #subject: { readonly workloads: readonly Workload[]; readonly reported: Reported } | undefined;
  #judgements = new Map<string | undefined, Judgement>();
  #gatherMs = GATHER_MS;
  #timer: { readonly atMs: number; readonly cancel: () => void } | undefined;

  constructor(runtime: Runtime, wake: () => void) {
    const options = {
      wake: () => this.#lookAt(runtime.clock.now() + this.#gatherMs),
      recheckMs: RECHECK_MS,
    };
    this.#runtime = runtime;
    this.#wake = wake;
    this.#pods = new SelectionWatches(runtime, pods, { ...options, trim: trimPod });
    this.#nodes = new SelectionWatches(runtime, nodes, { ...options, trim: trimNode });
  }

  async judge(
    workloads: readonly Workload[],
    reported: Reported,
    signal: AbortSignal,
  ): Promise<DriverHealth> {
    // While the watches change, the earlier workloads would seem to have lost their pods.
    this.#subject = undefined;
    await Promise.all([
      this.#pods.follow(workloads.map(selectionOf), signal),
      this.#nodes.follow(workloads.length > 0 ? [{}] : [], signal),
    ]).catch((error: unknown) => {
      signal.throwIfAborted();
      this.#runtime.log.warn({ error: messageOf(error) }, "cannot watch a driver's pods");
    });
    this.#subject = { workloads, reported };
    this.#look();
    return this.#health();
  }

  async close(): Promise<void> {
    this.#subject = undefined;
    this.#timer?.cancel();
    await Promise.all([this.#pods.close(), this.#nodes.close()]);
  }

  #health(): DriverHealth {
    return new Map([...this.#judgements].map(([uid, { health }]) => [uid, health]));
  }

  #look(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
    if (!this.#subject) return;
    const { workloads, reported } = this.#subject;
    const nowMs = this.#runtime.clock.now();
    const byName = new Map(this.#nodes.peek({})?.map((it) => [it.metadata.name, it]));
    let podCount = 0;
    this.#judgements = new Map(
      workloads.map((workload) => {
        const { uid } = workload.metadata;
        const { memory } = this.#judgements.get(uid) ?? {};
        const pods = this.#pods.peek(selectionOf(workload));
        podCount += pods?.length ?? 0;
        return [uid, judgeWorkload({ workload, pods, nodes: byName, memory, reported, nowMs })];
      }),
    );
    this.#gatherMs = Math.max(GATHER_MS, podCount * GATHER_MS_PER_POD);
    const dueMs = Math.min(...[...this.#judgements.values()].map((it) => it.recheckAtMs));
    if (dueMs < Infinity) this.#lookAt(Math.max(dueMs, nowMs + this.#gatherMs));
  }

  #lookAt(atMs: number): void {
    if (!this.#subject || (this.#timer && this.#timer.atMs <= atMs)) return;
    const { clock } = this.#runtime;
    this.#timer?.cancel();
    const cancel = clock.after(atMs - clock.now(), () => {
      const before = [...this.#health()];
      this.#look();
      if (!jsonEqual(before, [...this.#health()])) this.#wake();
    });
    this.#timer = { atMs, cancel };
  }
}
