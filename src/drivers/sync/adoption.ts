import { jsonEqual } from '../../base/json.js';
import { driverOwnerKinds } from '../../base/known-owners.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import { storageDrivers } from '../resources.js';
import { fieldSetOf, subtract, type FieldSet } from '../../runtime/field-set.js';
import { holderOf, ownerOf } from './ownership.js';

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
