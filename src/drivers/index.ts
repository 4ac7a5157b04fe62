export {
  StorageDriverController,
  type StorageDriverControllerOptions,
} from './storage-driver-controller.js';
export {
  storageDriverCrd,
  storageDrivers,
  type StorageDriver,
  type StorageDriverSpec,
  type StorageDriverStatus,
} from './storage-driver.js';

export {
  ControllerServiceController,
  NodeServiceController,
  StaticResourcesController,
  StorageClassController,
} from './library/controllers.js';
export type { ManifestControllerOptions } from './library/options.js';
export {
  caBundleHook,
  configMapHashHook,
  observedProxyHook,
  secretHashHook,
  type Hook,
  type HookSource,
} from './workloads/hooks.js';
export {
  OperatorClient,
  type OperatorClientOptions,
  type OperatorState,
} from './library/operator-client.js';
export type {
  ManagementState,
  OperatorObject,
  OperatorSpec,
  OperatorStatus,
  ProxySettings,
  WorkloadGeneration,
} from './library/operator-types.js';
export type { Workload } from './workloads/pod-changes.js';
export {
  renderDriver,
  type ManifestSource,
  type RenderedDocument,
  type RenderInput,
} from './manifests/render.js';
