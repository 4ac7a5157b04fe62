import { ownKinds } from '../kube/own-kinds.js';
import { defineResource } from '../kube/resource.js';
import type { GrowthPolicy } from './policy/policy.js';

// Apart from the schema, so that the running operator does not load it.
export const growthPolicies = defineResource<GrowthPolicy>(ownKinds.growthPolicies);
