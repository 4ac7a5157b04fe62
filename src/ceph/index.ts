export { DriverType } from './driver-type.js';
export { renderClusterMapping } from './profiles/render-mappings.js';
export { renderClientProfile, type ProfileFacts } from './profiles/render-profile.js';
export { DriverReconciler } from './driver/reconciler.js';
export { ClientProfileMappingReconciler } from './profiles/mapping-reconciler.js';
export { ClientProfileReconciler } from './profiles/profile-reconciler.js';
export { ClientProfileReplicationReconciler } from './profiles/replication-reconciler.js';
export type { DriverFacts } from './render/context.js';
export { renderCephDriver, type RenderedCephDriver } from './render/driver.js';
export {
  cephConnections,
  cephDrivers,
  clientProfileMappings,
  clientProfileReplications,
  clientProfiles,
  operatorConfigs,
} from './resources.js';
export type { Driver, DriverSpec, DriverStatus, OperatorConfig } from './schema/driver.js';
export { cephCrds } from './schema/kinds.js';
export type {
  CephConnection,
  ClientProfile,
  ClientProfileMapping,
  ClientProfileReplication,
} from './schema/profile.js';
export { cephSettingsFrom, type CephSettings } from './settings.js';
export { cephOperatorRules } from './rbac/operator.js';
export { renderCephDriverAccess, type CephDriverAccessOptions } from './rbac/drivers.js';
