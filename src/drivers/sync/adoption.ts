import { jsonEqual } from '../../base/json.js';
import { driverOwnerKinds } from '../../base/known-owners.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { storageDrivers } from '../resources.js';
import { fieldSetOf, subtract, type FieldSet } from '../../runtime/field-set.js';
import { holderOf, isOwnedBy, ownerOf, type Owner } from './ownership.js';

/** Whether no controller holds the object, and no driver resource that still exists. */
export async function isAdoptable(
  client: Client,
  object: KubeObject,
  signal: AbortSignal,
): Promise<boolean> {
  if (holderOf(object) !== undefined) return false;
  const owner = ownerOf(object);
  if (!owner) return true;
  const { kind, name, namespace } = owner;
  const known = driverOwnerKinds.find((it) => it.kind === kind);
  if (!known || namespace) return false;
  return !(await client.find({ ...storageDrivers, ...known }, { name }, { signal }));
}

/** Someone else's object that has the wanted one's name, in another namespace. */
export async function findNamesake(
  { client, signal }: { readonly client: Client; readonly signal: AbortSignal },
  resource: Resource,
  { metadata }: KubeObject,
  owner: Owner,
): Promise<KubeObject | undefined> {
  const fieldSelector = `metadata.name=${metadata.name}`;
  const { items } = await client.list(resource, { fieldSelector, signal });
  return items.find(
    (it) =>
      it.metadata.namespace !== metadata.namespace &&
      !it.metadata.deletionTimestamp &&
      !isOwnedBy(it, owner),
  );
}

/**
 * The merge patch that ends earlier managers' share in the labels and annotations that we set, so
 * that these go once the manifest drops them, and removes owner references. `undefined` if there are none.
 */
export function handoverPatch(live: KubeObject, desired: KubeObject): object | undefined {
  const { resourceVersion, ownerReferences, managedFields: before = [] } = live.metadata;
  const ours = fieldSetOf(
    (['labels', 'annotations'] as const).flatMap((field) =>
      Object.keys(desired.metadata[field] ?? {}).map((key) => ['metadata', field, key]),
    ),
  );
  const managedFields = before.map((entry) => ({
    ...entry,
    fieldsV1: subtract((entry.fieldsV1 ?? {}) as FieldSet, ours),
  }));
  if (!ownerReferences?.length && jsonEqual(managedFields, before)) return undefined;
  return { metadata: { resourceVersion, managedFields, ownerReferences: null } };
}
