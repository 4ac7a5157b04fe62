import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Runtime } from '../../runtime/runtime.js';
import { isStaged } from './marks.js';
import { StagedRollout } from './staged-rollout.js';

/** The staged rollouts of one controller's drivers, by key. */
export class Rollouts {
  readonly #runtime: Runtime;
  readonly #wake: (key: string) => void;
  readonly #open = new Map<string, StagedRollout>();

  constructor(runtime: Runtime, wake: (key: string) => void) {
    this.#runtime = runtime;
    this.#wake = wake;
  }

  /** @param namespace Where its record is kept. */
  of(instance: KubeObject, namespace: string): StagedRollout {
    const key = keyOf(instance);
    const rollout =
      this.#open.get(key) ??
      new StagedRollout(this.#runtime, instance, namespace, () => this.#wake(key));
    this.#open.set(key, rollout);
    return rollout;
  }

  /** Call it before the DaemonSets lose their mark, which is how a new leader knows that it is due. */
  async end(
    instance: KubeObject,
    { namespace, live }: { readonly namespace: string; readonly live: readonly KubeObject[] },
    signal: AbortSignal,
  ): Promise<void> {
    const key = keyOf(instance);
    if (!this.#open.has(key) && !live.some(isStaged)) return;
    await this.of(instance, namespace).end(signal);
    this.#open.delete(key);
  }

  /** For a driver that is gone or left alone. Its record goes with its resource. */
  async suspend(key: string, signal: AbortSignal): Promise<void> {
    await this.#open.get(key)?.suspend(signal);
    this.#open.delete(key);
  }

  /** Ends the watches, and leaves the cluster as it is for the next leader. */
  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((it) => it.close()));
    this.#open.clear();
  }
}
