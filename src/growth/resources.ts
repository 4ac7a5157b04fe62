import { STOWAGE_API } from '../base/api-group.js';
import { defineResource } from '../kube/resource.js';
import type { GrowthPolicy } from './policy/policy.js';

// Apart from the schema, which a program loads only when it needs it.
export const growthPolicies = defineResource<GrowthPolicy>({
  ...STOWAGE_API,
  kind: 'GrowthPolicy',
  plural: 'growthpolicies',
  namespaced: false,
});
