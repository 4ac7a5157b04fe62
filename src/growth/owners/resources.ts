import { STOWAGE_API } from '../../base/api-group.js';
import { defineResource } from '../../kube/resource.js';
import type { ClaimOwner } from './kind.js';

// Apart from the schema, which a program loads only when it needs it.
export const claimOwners = defineResource<ClaimOwner>({
  ...STOWAGE_API,
  kind: 'ClaimOwner',
  plural: 'claimowners',
  namespaced: false,
});
