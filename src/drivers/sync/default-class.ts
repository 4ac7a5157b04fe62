import type { ManagedFieldsEntry } from 'kubernetes-types/meta/v1.js';
import { jsonEqual, omit } from '../../base/json.js';
import type { KubeObject } from '../../kube/object.js';
import { fieldSetOf, subtract, type FieldSet } from '../../runtime/field-set.js';

/** Kubernetes still honours the older spelling. */
const defaultClassKeys = [
  'storageclass.kubernetes.io/is-default-class',
  'storageclass.beta.kubernetes.io/is-default-class',
];

export type DefaultMarks = Readonly<Record<string, string>>;

/** The default-class annotations that a class has. */
export function defaultMarksOf({ metadata }: KubeObject): DefaultMarks {
  return Object.fromEntries(
    Object.entries(metadata.annotations ?? {}).filter(([key]) => defaultClassKeys.includes(key)),
  );
}

/** The class with exactly these default-class annotations. */
export function withDefaultMarks(object: KubeObject, marks: DefaultMarks): KubeObject {
  const annotations = { ...omit(object.metadata.annotations, defaultClassKeys), ...marks };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function isDefaultClass(object: KubeObject): boolean {
  return Object.values(defaultMarksOf(object)).includes('true');
}

/**
 * A new class becomes the default only if no other is. This gives `desired` itself if so, and
 * otherwise a copy whose annotations say no.
 *
 * @param outgoing The names of classes that are about to be pruned, and do not count.
 */
export function yieldDefault(
  desired: KubeObject,
  classes: readonly KubeObject[],
  outgoing: readonly string[],
): KubeObject {
  const ignored = [desired.metadata.name, ...outgoing];
  if (!classes.some((it) => isDefaultClass(it) && !ignored.includes(it.metadata.name))) {
    return desired;
  }
  const declined = Object.keys(defaultMarksOf(desired)).map((key) => [key, 'false'] as const);
  return withDefaultMarks(desired, Object.fromEntries(declined));
}

/**
 * The `managedFields` in which the default-class annotations are no longer `manager`'s, so that its
 * later writes neither remove them nor undo a change that it has not seen. `undefined` if they are not.
 */
export function disownDefaultMarks(
  live: KubeObject,
  manager: string,
): ManagedFieldsEntry[] | undefined {
  const marks = fieldSetOf(
    Object.keys(defaultMarksOf(live)).map((key) => ['metadata', 'annotations', key]),
  );
  const before = live.metadata.managedFields ?? [];
  const after = before.map((entry) =>
    entry.manager === manager && entry.operation === 'Apply'
      ? { ...entry, fieldsV1: subtract((entry.fieldsV1 ?? {}) as FieldSet, marks) }
      : entry,
  );
  return jsonEqual(before, after) ? undefined : after;
}
