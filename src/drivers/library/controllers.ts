import type { KubeObject } from '../../kube/object.js';
import type { DaemonSet, Deployment, StatefulSet } from '../../kube/resources.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { OperatorObject } from './operator-types.js';
import { ManifestController } from './manifest-controller.js';
import type { ManifestControllerOptions } from './options.js';

/**
 * Keeps DaemonSets, and reports `<name>Available`, `<name>Progressing` and `<name>Degraded`.
 *
 * @example
 * ```ts
 * import type { Runtime } from 'stowage';
 * import { NodeServiceController, type OperatorClient } from 'stowage/drivers';
 *
 * const create = (runtime: Runtime, operator: OperatorClient, manifest: string) =>
 *   new NodeServiceController(runtime, {
 *     operator,
 *     manifest,
 *     namespace: 'kube-system',
 *     name: 'DiskNodeService',
 *     driverName: 'disk.example.com',
 *     environment: process.env,
 *   });
 * ```
 */
export class NodeServiceController<
  T extends OperatorObject = OperatorObject,
> extends ManifestController<T, DaemonSet> {
  constructor(runtime: Runtime, options: ManifestControllerOptions<T, DaemonSet>) {
    super(runtime, 'node', options);
  }
}

/**
 * Keeps Deployments or StatefulSets, with the same conditions as `NodeServiceController`.
 *
 * @example
 * ```ts
 * import type { Runtime } from 'stowage';
 * import { ControllerServiceController, type OperatorClient } from 'stowage/drivers';
 *
 * const create = (runtime: Runtime, operator: OperatorClient, manifest: string) =>
 *   new ControllerServiceController(runtime, {
 *     operator,
 *     manifest,
 *     namespace: 'kube-system',
 *     name: 'DiskControllerService',
 *     driverName: 'disk.example.com',
 *     values: { DRIVER_IMAGE: 'registry.example.com/disk:1.2' },
 *   });
 * ```
 */
export class ControllerServiceController<
  T extends OperatorObject = OperatorObject,
> extends ManifestController<T, Deployment | StatefulSet> {
  constructor(runtime: Runtime, options: ManifestControllerOptions<T, Deployment | StatefulSet>) {
    super(runtime, 'controller', options);
  }
}

/**
 * Keeps accounts, roles, the CSIDriver and the like, and reports `<name>Degraded`.
 *
 * @example
 * ```ts
 * import type { Runtime } from 'stowage';
 * import { StaticResourcesController, type OperatorClient } from 'stowage/drivers';
 *
 * const create = (runtime: Runtime, operator: OperatorClient, manifest: string) =>
 *   new StaticResourcesController(runtime, {
 *     operator,
 *     manifest,
 *     namespace: 'kube-system',
 *     name: 'DiskStaticResources',
 *     driverName: 'disk.example.com',
 *     removable: true,
 *   });
 * ```
 */
export class StaticResourcesController<
  T extends OperatorObject = OperatorObject,
> extends ManifestController<T, KubeObject> {
  constructor(runtime: Runtime, options: ManifestControllerOptions<T, KubeObject>) {
    super(runtime, 'static', options);
  }
}

/**
 * Keeps StorageClasses as `spec.storageClassState` says, and reports `<name>Degraded`. A class becomes the
 * default only if no other is, and an administrator's later choice stays.
 *
 * @example
 * ```ts
 * import type { Runtime, StorageClass } from 'stowage';
 * import { StorageClassController, type Hook, type OperatorClient } from 'stowage/drivers';
 *
 * const encrypt: Hook<StorageClass> = {
 *   name: 'Encrypt',
 *   run(storageClass) {
 *     storageClass.parameters = { ...storageClass.parameters, encrypted: 'true' };
 *   },
 * };
 *
 * const create = (runtime: Runtime, operator: OperatorClient, manifest: string) =>
 *   new StorageClassController(runtime, {
 *     operator,
 *     manifest,
 *     namespace: 'kube-system',
 *     name: 'DiskStorageClass',
 *     hooks: [encrypt],
 *   });
 * ```
 */
export class StorageClassController<
  T extends OperatorObject = OperatorObject,
  Class extends KubeObject = KubeObject,
> extends ManifestController<T, Class> {
  constructor(runtime: Runtime, options: ManifestControllerOptions<T, Class>) {
    super(runtime, 'class', options);
  }
}
