import type * as storage from 'kubernetes-types/storage/v1.js';
import type { ObjectMeta } from '../../kube/object.js';
import { defineResource } from '../../kube/resource.js';

export type CSIStorageCapacity = Omit<storage.CSIStorageCapacity, 'metadata'> & {
  metadata: ObjectMeta;
};

export const csiStorageCapacities = defineResource<CSIStorageCapacity>({
  group: 'storage.k8s.io',
  version: 'v1',
  kind: 'CSIStorageCapacity',
  plural: 'csistoragecapacities',
  namespaced: true,
});
