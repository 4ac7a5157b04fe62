import { hashOf, omit } from '../../base/json.js';
import { holderByAnnotation, installerByManager } from '../../base/known-owners.js';
import { keyOf, type KubeObject } from '../../kube/object.js';

/** The resource that an object was made for. */
export interface Owner {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string | undefined;
  /** Tells apart the controllers of one resource, so that none prunes another's objects. */
  readonly part?: string | undefined;
}

// Labels rather than owner references, with which deleting the resource would delete a driver
// that volumes still need.
const labelOf = {
  kind: 'stowage.dev/owner-kind',
  name: 'stowage.dev/owner',
  namespace: 'stowage.dev/owner-namespace',
  part: 'stowage.dev/owner-part',
} as const;
const ownerFields = ['kind', 'name', 'namespace', 'part'] as const;

// Repeats the owner, for when the labels are stripped, and names the object itself, so that an
// administrator's copy of it under another name is not taken for ours and pruned.
export const OWNER_CLAIM = 'stowage.dev/claim';

/** The namespace of the operator that serves a driver: on its resource, or a Ceph Driver's node DaemonSet. */
export const OPERATOR_NAMESPACE = 'stowage.dev/operator-namespace';

export function operatorNamespaceOf({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[OPERATOR_NAMESPACE] || undefined;
}

/** Selects the objects of all owners. */
export const ownedSelector = labelOf.name;

/** Equal for equal owners. */
export function ownerKey(owner: Owner): string {
  return ownerFields.map((field) => encodeURIComponent(owner[field] ?? '')).join('/');
}

export function markOwned<T extends KubeObject>(object: T, owner: Owner): T {
  const labels = omit(object.metadata.labels, Object.values(labelOf));
  for (const field of ownerFields) {
    const value = owner[field];
    if (value)
      labels[labelOf[field]] = /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i.test(value)
        ? value
        : hashOf(value);
  }
  const annotations = {
    ...object.metadata.annotations,
    [OWNER_CLAIM]: `${ownerKey(owner)} ${keyOf(object)}`,
  };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

export function ownerOf(object: KubeObject): Owner | undefined {
  const { labels = {}, annotations = {} } = object.metadata;
  const [, claimant, claimed] = /^(\S+) (.+)$/.exec(annotations[OWNER_CLAIM] ?? '') ?? [];
  if (claimed !== undefined && claimed !== keyOf(object)) return undefined;
  const [kind, name, namespace, part] =
    fieldsOfKey(claimant) ?? ownerFields.map((field) => labels[labelOf[field]]);
  if (!kind || !name) return undefined;
  return { kind, name, ...(namespace && { namespace }), ...(part && { part }) };
}

function fieldsOfKey(key: string | undefined): string[] | undefined {
  try {
    const fields = key?.split('/').map(decodeURIComponent);
    return fields?.length === ownerFields.length ? fields : undefined;
  } catch {
    return undefined;
  }
}

/** @param knownUids Objects that the owner made, which stay its own if their marks are removed. */
export function isOwnedBy(
  object: KubeObject,
  owner: Owner,
  knownUids: readonly string[] = [],
): boolean {
  const marked = ownerOf(object);
  if (!marked) return knownUids.includes(object.metadata.uid ?? '');
  return ownerKey(marked) === ownerKey(owner);
}

/** The controller that holds an object in a way that `adopt` must respect. */
export function holderOf({ metadata }: KubeObject): string | undefined {
  const controller = metadata.ownerReferences?.find((reference) => reference.controller);
  if (controller) return `${controller.kind} ${controller.name}`;
  const keys = Object.keys(metadata.annotations ?? {});
  return keys.map((key) => holderByAnnotation.get(key)).find(Boolean);
}

/** Who an object seems to belong to, for a message. */
export function describeOwner(object: KubeObject): string {
  const marked = ownerOf(object);
  if (marked) return `${marked.kind} ${keyOf(marked)}${marked.part ? ` (${marked.part})` : ''}`;
  const { labels, managedFields } = object.metadata;
  const installer = managedFields
    ?.map(({ manager = '' }) => installerByManager.get(manager))
    .find(Boolean);
  return (
    holderOf(object) ?? installer ?? labels?.['app.kubernetes.io/managed-by'] ?? 'someone else'
  );
}
