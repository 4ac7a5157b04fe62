import { toError, UserError } from '../base/errors.js';
import type { Runnable } from '../base/runnable.js';
import { keyOf } from '../kube/object.js';
import { configMaps, type ConfigMap } from '../kube/resources.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { wakeOn } from '../runtime/source.js';
import type { DriverPlan } from './family/family.js';
import { DriverController } from './family/controller.js';
import { sourcesOf, type Environment } from './manifests/render.js';
import { planStorageDriver } from './storage-driver-plan.js';
import { storageDrivers, type StorageDriver } from './storage-driver.js';

export interface StorageDriverControllerOptions {
  /** Stowage's own namespace: it holds the manifests, and the drivers that name no other. */
  readonly namespace: string;
  /** Where image placeholders come from, usually `process.env`. Default: none. */
  readonly environment?: Environment;
}

/**
 * Installs, keeps and removes the driver of every `StorageDriver`, and reports in its status. It
 * removes no driver that is in use, changes nothing that is someone else's, and writes nothing
 * once settled.
 *
 * @example
 * ```ts
 * import { runOperator } from 'stowage';
 * import { StorageDriverController } from 'stowage/drivers';
 *
 * await runOperator({
 *   name: 'drivers',
 *   leaderElection: true,
 *   controllers: [(runtime) => new StorageDriverController(runtime, { namespace: 'stowage' })],
 * });
 * ```
 */
export class StorageDriverController implements Runnable {
  readonly #options: StorageDriverControllerOptions;
  readonly #configMaps: Informer<ConfigMap>;
  readonly #controller: DriverController<StorageDriver>;
  /**
   * A rollout wakes its driver for every pod, too often to parse each time. The cache gives a new
   * object for each version of a ConfigMap, so these go with the version that they were made from.
   */
  readonly #plans = new WeakMap<ConfigMap, Map<string, Planned>>();

  constructor(runtime: Runtime, options: StorageDriverControllerOptions) {
    const drivers = runtime.informers.get(storageDrivers);
    const readersOf = ({ metadata }: ConfigMap): string[] =>
      drivers
        .list()
        .filter(({ spec }) => spec.manifests.configMap === metadata.name)
        .map(keyOf);
    this.#options = options;
    this.#configMaps = runtime.informers.get(configMaps, { namespace: options.namespace });
    this.#controller = new DriverController(runtime, {
      name: 'drivers',
      resource: storageDrivers,
      driverName: ({ metadata }) => metadata.name,
      namespaceOf: ({ spec }) => spec.namespace ?? options.namespace,
      home: options.namespace,
      sources: () => [wakeOn(this.#configMaps, { keys: readersOf })],
      plan: (driver) => this.#plan(driver),
    });
  }

  /** Settles once `signal` has aborted and the work in progress has drained. */
  run(signal: AbortSignal): Promise<void> {
    return this.#controller.run(signal);
  }

  #plan({ metadata, spec }: StorageDriver): DriverPlan {
    const ref = { namespace: this.#options.namespace, name: spec.manifests.configMap };
    const configMap = this.#configMaps.get(ref);
    if (!configMap) {
      throw new UserError(
        `ConfigMap ${keyOf(ref)} does not exist; create it with the driver's manifests`,
      );
    }
    const plans = this.#plans.get(configMap) ?? new Map<string, Planned>();
    const revision = [metadata.uid, metadata.generation].join();
    let planned = plans.get(metadata.name);
    if (planned?.revision !== revision) {
      try {
        const input = { ...this.#options, spec, sources: sourcesOf(configMap) };
        planned = { revision, outcome: planStorageDriver(input) };
      } catch (error) {
        planned = { revision, outcome: toError(error) };
      }
      this.#plans.set(configMap, plans.set(metadata.name, planned));
    }
    if (planned.outcome instanceof Error) throw planned.outcome;
    return planned.outcome;
  }
}

interface Planned {
  readonly revision: string;
  readonly outcome: DriverPlan | Error;
}
