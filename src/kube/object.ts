import type { ObjectMeta as PartialObjectMeta, OwnerReference } from 'kubernetes-types/meta/v1.js';

export interface ObjectMeta extends PartialObjectMeta {
  name: string;
}

/** A Kubernetes object, as plain JSON. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

/** Names an object of a known kind. An object's `metadata` is one. */
export interface ObjectRef {
  readonly name: string;
  readonly namespace?: string | undefined;
}

/** `namespace/name`, or only the name for a cluster-scoped object. */
export function keyOf(target: KubeObject | ObjectRef): string {
  const { name, namespace } = 'metadata' in target ? target.metadata : target;
  return namespace ? `${namespace}/${name}` : name;
}

/** The reverse of {@link keyOf}. */
export function refOf(key: string): ObjectRef {
  const slash = key.indexOf('/');
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** The values under which an index by namespace holds the object. */
export function namespaceIndex({ metadata }: KubeObject): string[] {
  return [metadata.namespace ?? ''];
}

/** Orders two resource versions of one kind. They are whole numbers too long for a double. */
export function compareVersions(a = '', b = ''): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}

/** The annotation in which `kubectl apply` keeps what it last sent. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}
