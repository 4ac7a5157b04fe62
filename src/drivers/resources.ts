import { STOWAGE_API } from '../base/api-group.js';
import { defineResource } from '../kube/resource.js';
import type { StorageDriver } from './storage-driver.js';

// Apart from the schema, which a program loads only when it needs it.
export const storageDrivers = defineResource<StorageDriver>({
  ...STOWAGE_API,
  kind: 'StorageDriver',
  plural: 'storagedrivers',
  namespaced: false,
});
