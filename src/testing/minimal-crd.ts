import type { ResourceOptions } from '../kube/resource.js';
import type { CustomResourceDefinition } from '../kube/resources.js';

/** Stands in for someone else's CRD. It keeps every field, so it shows nothing of their schema. */
export function minimalCrd(
  { group, version, kind, plural, namespaced }: ResourceOptions,
  { hasStatus = false } = {},
): CustomResourceDefinition {
  const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const served = { name: version, served: true, storage: true, schema: { openAPIV3Schema } };
  return {
    metadata: {
      name: `${plural}.${group}`,
      // The API server asks for this of a group under k8s.io.
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' },
    },
    spec: {
      group,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, plural },
      versions: [{ ...served, ...(hasStatus && { subresources: { status: {} } }) }],
    },
  };
}
