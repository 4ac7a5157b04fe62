import { runAll, type Runnable } from '../base/runnable.js';
import type { Runtime } from '../runtime/runtime.js';
import { ClaimPopulator } from './claim-populator.js';
import { PendingResizes } from './pending-resizes.js';
import { ResizeLoop, type ResizeLoopOptions } from './resize-loop.js';

export type ExpandControllerOptions = Omit<ResizeLoopOptions, 'pending'>;

/**
 * Grows the volume of every bound claim that asks for more than it has, through the plugin that
 * supports the volume. It then finishes the claim, or hands it over to kubelet.
 *
 * A resize costs three writes. All state is in the cluster, so the process may die at any point and
 * another finishes the job. No success is reported for bytes that the plugin did not confirm.
 *
 * @example
 * ```ts
 * import { runOperator } from 'stowage';
 * import { ExpandController, type VolumePlugin } from 'stowage/expansion';
 *
 * declare function growDisk(id: string, bytes: bigint, signal: AbortSignal): Promise<bigint>;
 *
 * const plugin: VolumePlugin = {
 *   name: 'disks.example.com',
 *   supports: (volume) => volume.spec?.csi?.driver === 'disks.example.com',
 *   async expand({ volume, targetBytes, signal, fence }) {
 *     fence.check();
 *     const id = volume.spec?.csi?.volumeHandle ?? '';
 *     const capacityBytes = await growDisk(id, targetBytes, signal);
 *     return { capacityBytes, nodeExpansionRequired: true };
 *   },
 * };
 * await runOperator({
 *   name: 'disk-resizer',
 *   controllers: [(runtime) => new ExpandController(runtime, { plugins: [plugin] })],
 *   leaderElection: true,
 * });
 * ```
 */
export class ExpandController implements Runnable {
  /** The resizes that are not done yet. */
  readonly pending = new PendingResizes();
  readonly #parts: readonly Runnable[];

  constructor(runtime: Runtime, options: ExpandControllerOptions) {
    const partOptions = { ...options, pending: this.pending };
    this.#parts = [new ResizeLoop(runtime, partOptions), new ClaimPopulator(runtime, partOptions)];
  }

  /** After `signal` aborts it starts no resize, and settles once those in flight are recorded. */
  run(signal: AbortSignal): Promise<void> {
    return runAll(this.#parts, signal);
  }
}
