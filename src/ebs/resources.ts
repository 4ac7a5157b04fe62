import { STOWAGE_API } from '../base/api-group.js';
import { defineResource } from '../kube/resource.js';
import type { EbsDriver } from './ebs-driver.js';

// Apart from the schema, which a program loads only when it needs it.
export const ebsDrivers = defineResource<EbsDriver>({
  ...STOWAGE_API,
  kind: 'EBSCSIDriver',
  plural: 'ebscsidrivers',
  namespaced: false,
});
