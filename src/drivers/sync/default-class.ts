import type { ManagedFieldsEntry } from 'kubernetes-types/meta/v1.js';
import { jsonEqual } from '../../base/json.js';
import type { KubeObject } from '../../kube/object.js';
import { fieldSetOf, subtract, type FieldSet } from '../../runtime/field-set.js';

/** Kubernetes still honours the older spelling. */
export const defaultClassKeys = [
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

export function saysDefault(marks: DefaultMarks): boolean {
  return Object.values(marks).includes('true');
}

/** The same annotations, saying no. */
export function declined(marks: DefaultMarks): DefaultMarks {
  return Object.fromEntries(Object.keys(marks).map((key) => [key, 'false']));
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
