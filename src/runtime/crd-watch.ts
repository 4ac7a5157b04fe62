import { resourceName, type Resource } from '../kube/resource.js';
import { customResourceDefinitions, type CustomResourceDefinition } from '../kube/resources.js';
import type { Informer } from './informer.js';
import type { Informers } from './informers.js';

/** The shared cache of one kind's CRD. It is empty while that is not installed. */
export function crdInformer(
  informers: Informers,
  resource: Resource,
): Informer<CustomResourceDefinition> {
  const fieldSelector = `metadata.name=${resourceName(resource)}`;
  return informers.get(customResourceDefinitions, { fieldSelector, trim: withoutSchemas });
}

/** None before the CRD is established, and none once it is being deleted. */
export function servedVersions(crd: CustomResourceDefinition): string[] {
  const isEstablished = crd.status?.conditions?.some(
    ({ type, status }) => type === 'Established' && status === 'True',
  );
  if (!isEstablished || crd.metadata.deletionTimestamp) return [];
  return crd.spec.versions.filter(({ served }) => served).map(({ name }) => name);
}

function withoutSchemas(crd: CustomResourceDefinition): CustomResourceDefinition {
  const { annotations, managedFields, ...metadata } = crd.metadata;
  const versions = crd.spec.versions.map(({ schema, ...version }) => version);
  return { ...crd, metadata, spec: { ...crd.spec, versions } };
}
