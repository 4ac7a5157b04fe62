import { UserError } from '../../base/errors.js';
import { hashOf, jsonEqual, member } from '../../base/json.js';
import { ApiError, isConflict } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';

const binding = { 'roleRef.kind': '', 'roleRef.name': '' };

/** The only kinds that are ever re-created: their immutable fields, with the server's defaults. */
const immutableFields: Readonly<Record<string, Readonly<Record<string, unknown>>>> = {
  StorageClass: {
    provisioner: '',
    parameters: {},
    reclaimPolicy: 'Delete',
    volumeBindingMode: 'Immediate',
  },
  CSIDriver: {
    'spec.attachRequired': true,
    'spec.volumeLifecycleModes': ['Persistent'],
    // These two can be changed from Kubernetes 1.29 on.
    'spec.podInfoOnMount': false,
    'spec.fsGroupPolicy': 'ReadWriteOnceWithFSType',
  },
  RoleBinding: binding,
  ClusterRoleBinding: binding,
};

/** Whether the server refused a change as immutable, and such a field really differs. */
export function needsRecreation(refusal: unknown, desired: KubeObject, live: KubeObject): boolean {
  if (!(refusal instanceof ApiError) || refusal.code !== 422) return false;
  if (!/immutable|updates to \w+ are forbidden|cannot change roleRef/.test(refusal.message))
    return false;
  return Object.entries(immutableFields[desired.kind ?? ''] ?? {}).some(([path, fallback]) => {
    const valueIn = (object: KubeObject): unknown => {
      const value = path.split('.').reduce<unknown>(member, object);
      return jsonEqual(value, []) ? fallback : (value ?? fallback);
    };
    return !jsonEqual(valueIn(desired), valueIn(live));
  });
}

/** A finalizer would leave the old object terminating, with its name still taken. */
export function describeFinalizers(title: string, finalizers: readonly string[]): string {
  return `${title} must be re-created for this change, but has the finalizer ${finalizers.join(', ')}; remove that, or undo the change`;
}

export interface Recreation<T> extends Pick<CallOptions, 'signal'> {
  /** The deletion is guarded by its UID and version. */
  readonly live: T;
  readonly replacement: T;
  /** Makes the same checks and changes nothing. */
  readonly dryRun?: boolean;
  /**
   * Holds the replacement under its name from the deletion until it exists, so that the caller can
   * make up for a creation that failed.
   */
  readonly pending?: Map<string, T>;
  /** Default: a plain creation of `replacement`. */
  readonly create?: () => Promise<T>;
}

/**
 * Deletes an object and creates its replacement, which it resolves to. Nothing is deleted unless
 * the server would accept the replacement and the name would become free at once.
 *
 * @throws UserError if the old object has a finalizer, or the server's refusal of the replacement.
 */
export async function recreate<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  { live, replacement, dryRun, pending, create, signal }: Recreation<NoInfer<T>>,
): Promise<T> {
  const { name, uid, resourceVersion, finalizers = [] } = live.metadata;
  if (finalizers.length > 0) {
    throw new UserError(describeFinalizers(`${resource.kind} ${keyOf(live)}`, finalizers));
  }
  // The server checks permissions, validity and admission before it finds the name taken.
  await client.create(resource, replacement, { dryRun: true, signal }).catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.reason !== 'AlreadyExists') throw error;
  });
  if (dryRun) {
    // Only under a free name does the server answer with the defaults that it would add.
    const metadata = { ...replacement.metadata, name: `dry-run-${hashOf(live).slice(0, 8)}` };
    const answer = await client.create(resource, { ...replacement, metadata }, { dryRun, signal });
    return { ...answer, metadata: { ...answer.metadata, name } };
  }

  // The signal counts no further, since stopping would leave the cluster without the object.
  signal?.throwIfAborted();
  pending?.set(name, replacement);
  await client.delete(resource, live.metadata, { uid, resourceVersion }).catch((error: unknown) => {
    if (isConflict(error)) pending?.delete(name);
    throw error;
  });
  const created = await (create ? create() : client.create(resource, replacement));
  pending?.delete(name);
  return created;
}
