import { messageOf } from '../base/errors.js';
import { isForbidden } from '../kube/api-error.js';
import type { PersistentVolumeClaim, Pod } from '../kube/resources.js';
import { Mounts } from '../wake/mounts.js';
import { entryOf, nodeStepOf } from '../wake/plan.js';
import { wakePod } from '../wake/wake-pod.js';
import type { Scope } from './scope.js';

/** Wakes kubelet as the operator does, with the caller's credentials. It tries each resize once. */
export class CallersWaker {
  readonly #scope: Scope;
  readonly #say: (line: string) => void;
  readonly #tried = new Set<string>();

  constructor(scope: Scope, say: (line: string) => void) {
    this.#scope = scope;
    this.#say = say;
  }

  /** Resolves to whether a pod was written. It never throws, since the resize finishes without it. */
  async wake(claims: readonly PersistentVolumeClaim[], pods: readonly Pod[]): Promise<boolean> {
    const { client, namespace, signal } = this.#scope;
    const steps = claims
      .flatMap((claim) => nodeStepOf(claim) ?? [])
      .filter((step) => !this.#tried.has(entryOf(step)));
    const options = { stepOf: (name: string) => steps.find((it) => it.claim === name), signal };
    const mounts = new Mounts();
    for (const pod of pods) mounts.add(pod);
    for (const step of steps) this.#tried.add(entryOf(step));
    let hasWoken = false;
    try {
      for (const step of steps) {
        for (const name of mounts.podsOf(step.claim)) {
          const result = await wakePod(client, { namespace, name }, step, options);
          hasWoken ||= result === 'Woken';
        }
      }
    } catch (error) {
      if (isForbidden(error) || signal.aborted) return hasWoken;
      this.#say(`Cannot wake kubelet, so it finishes at its next sync: ${messageOf(error)}`);
    }
    return hasWoken;
  }
}
