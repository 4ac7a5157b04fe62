import { toError, UserError } from '../base/errors.js';
import { runAll, type Runnable } from '../base/runnable.js';
import { keyOf } from '../kube/object.js';
import { configMaps, type ConfigMap } from '../kube/resources.js';
import type { Informer } from '../runtime/informer.js';
import type { Runtime } from '../runtime/runtime.js';
import { wakeOn } from '../runtime/source.js';
import type { DriverPlan } from './family/family.js';
import { DriverController } from './family/controller.js';
import { importedSources, indexOf, isImportedName } from './manifests/imported.js';
import { driverKinds } from './manifests/kinds.js';
import { sourcesOf, type Environment } from './manifests/render.js';
import { manifestCleaner } from './storage-driver-cleaner.js';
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
  readonly #drivers: Informer<StorageDriver>;
  readonly #cleaner: Runnable;
  /** By driver. A rollout wakes its driver for every pod, too often to parse each time. */
  readonly #plans = new Map<string, Planned>();

  constructor(runtime: Runtime, options: StorageDriverControllerOptions) {
    // A later part of imported manifests has the name of the first, and a number.
    const readersOf = ({ metadata: { name } }: ConfigMap): string[] =>
      this.#drivers
        .list()
        .filter(({ spec }) => [name, name.replace(/-\d+$/, '')].includes(spec.manifests.configMap))
        .map(keyOf);
    this.#drivers = runtime.informers.get(storageDrivers);
    this.#cleaner = manifestCleaner(runtime, options.namespace);
    this.#options = options;
    this.#configMaps = runtime.informers.get(configMaps, { namespace: options.namespace });
    this.#controller = new DriverController(runtime, {
      name: 'drivers',
      resource: storageDrivers,
      kinds: driverKinds,
      driverName: ({ metadata }) => metadata.name,
      namespaceOf: ({ spec }) => spec.namespace ?? options.namespace,
      home: options.namespace,
      defaultsToHome: true,
      sources: () => [wakeOn(this.#configMaps, { keys: readersOf })],
      namesVersion: ({ metadata, spec }) => isImportedName(metadata.name, spec.manifests.configMap),
      plan: (driver) => this.#plan(driver),
    });
  }

  /** Settles once `signal` has aborted and the work in progress has drained. */
  run(signal: AbortSignal): Promise<void> {
    return runAll([this.#controller, this.#cleaner], signal);
  }

  #plan({ metadata, spec }: StorageDriver): DriverPlan {
    const first = this.#configMap(spec.manifests.configMap);
    const index = indexOf(first);
    const rest = index?.continuedIn.map((name) => this.#configMap(name)) ?? [];
    const versions = [first, ...rest].map((each) => each.metadata.resourceVersion);
    const revision = [metadata.uid, metadata.generation, ...versions].join();
    let planned = this.#plans.get(metadata.name);
    if (planned?.revision !== revision) {
      try {
        const sources = index ? importedSources([first, ...rest]) : sourcesOf(first);
        planned = {
          revision,
          outcome: planStorageDriver({ ...this.#options, spec, sources }, index),
        };
      } catch (error) {
        planned = { revision, outcome: toError(error) };
      }
      this.#plans.set(metadata.name, planned);
    }
    for (const name of this.#plans.keys()) if (!this.#drivers.get(name)) this.#plans.delete(name);
    if (planned.outcome instanceof Error) throw planned.outcome;
    return planned.outcome;
  }

  #configMap(name: string): ConfigMap {
    const ref = { namespace: this.#options.namespace, name };
    const configMap = this.#configMaps.get(ref);
    if (configMap) return configMap;
    throw new UserError(
      `ConfigMap ${keyOf(ref)} does not exist; create it with the driver's manifests, or apply all that stowage import -n ${ref.namespace} prints`,
    );
  }
}

interface Planned {
  readonly revision: string;
  readonly outcome: DriverPlan | Error;
}
