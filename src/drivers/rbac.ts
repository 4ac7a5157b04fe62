import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { STOWAGE_API } from '../base/api-group.js';
import { driverOwnerKinds } from '../base/known-owners.js';
import type { Resource } from '../kube/resource.js';
import { basicKinds, driverKinds, type DriverKind } from './manifests/kinds.js';
import { rolloutRules } from './rollout/rbac.js';
import { storageDrivers } from './resources.js';

/** What keeping objects of these kinds takes. Roles among them make it as good as an administrator's. */
export function keeperRules(kinds: readonly DriverKind[] = driverKinds): PolicyRule[] {
  const rules = new Map<string, PolicyRule>();
  const allow = (group: string, plural: string, verbs: string[]): void => {
    const key = [group, ...verbs].join();
    const resources = new Set([...(rules.get(key)?.resources ?? []), plural]);
    rules.set(key, { apiGroups: [group], resources: [...resources], verbs });
  };
  for (const { resource, isNeverDeleted } of kinds) {
    const verbs = ['get', 'list', 'watch', 'create', 'patch'];
    allow(resource.group, resource.plural, isNeverDeleted ? verbs : [...verbs, 'delete']);
    if (resource.kind.endsWith('Role'))
      allow(resource.group, resource.plural, ['bind', 'escalate']);
  }
  const definitions = 'customresourcedefinitions';
  if (
    kinds.some((kind) => kind.isOptional) &&
    !kinds.some((kind) => kind.resource.plural === definitions)
  ) {
    allow('apiextensions.k8s.io', definitions, ['list', 'watch']);
  }
  // Adoption asks whether an object's owner still exists.
  for (const { plural } of driverOwnerKinds) allow(STOWAGE_API.group, plural, ['get']);
  allow('', 'events', ['create', 'patch']);
  return [...rules.values()];
}

const passRules: PolicyRule[] = [
  // Only ever by name, but RBAC cannot know the names in advance.
  { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'watch'] },
  { apiGroups: [''], resources: ['nodes'], verbs: ['list', 'watch'] },
  // Whether a driver is in use.
  { apiGroups: [''], resources: ['persistentvolumes', 'pods'], verbs: ['list'] },
  { apiGroups: ['storage.k8s.io'], resources: ['volumeattachments'], verbs: ['list'] },
  { apiGroups: [''], resources: ['pods'], verbs: ['watch'] },
];

/** What the controllers of all driver families need. Grant it once, with each family's own rules. */
export const sharedDriverRules: PolicyRule[] = [...keeperRules(basicKinds), ...passRules];

/** What a family's controller needs on its own kind. */
export function familyRules({ group, plural }: Resource): PolicyRule[] {
  return [
    // Finalizers are patched on the resource itself.
    { apiGroups: [group], resources: [plural], verbs: ['list', 'watch', 'patch'] },
    { apiGroups: [group], resources: [`${plural}/status`], verbs: ['patch'] },
  ];
}

/** All that the StorageDriver controller needs in all namespaces. */
export const driversClusterRules: PolicyRule[] = [
  ...keeperRules(),
  ...passRules,
  ...familyRules(storageDrivers),
  ...rolloutRules,
];
