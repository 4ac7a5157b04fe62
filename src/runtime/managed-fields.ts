import type { ManagedFieldsEntry } from 'kubernetes-types/meta/v1.js';
import type { KubeObject } from '../kube/object.js';
import { exceeds, fieldSetOf, isEmpty, stands, subtract, union } from './field-set.js';
import type { FieldSet } from './field-set.js';

/** The parts of an object in which only we may have fields. */
export interface ExclusiveFields {
  readonly manager: string;
  /** Top-level members. */
  readonly exclusive: readonly string[];
  /** Paths within them that others may have all the same. */
  readonly tolerated: readonly (readonly string[])[];
}

/** Whether someone has changed or removed a part of `desired`, or added to our exclusive fields. */
export function hasDrifted(
  desired: KubeObject,
  live: KubeObject,
  exclusiveFields: ExclusiveFields,
): boolean {
  const { ours, others } = entriesOf(live, exclusiveFields);
  const theirs = others.map(fieldsOf).reduce(union, {});
  const { apiVersion, kind, ...content } = desired;
  return (
    !stands(content, live, { ours: ours && fieldsOf(ours), theirs }) ||
    hasForeignFields(live, exclusiveFields)
  );
}

/** Whether others own a field in our exclusive fields that we do not. */
export function hasForeignFields(live: KubeObject, exclusiveFields: ExclusiveFields): boolean {
  const { ours, others } = entriesOf(live, exclusiveFields);
  return others.some((entry) =>
    exceeds(within(exclusiveFields, entry), ours ? fieldsOf(ours) : {}),
  );
}

/**
 * The `managedFields` in which all that others own in our exclusive fields is ours, so that the next apply
 * removes what it does not name. `undefined` if they own nothing there.
 */
export function takeOverFields(
  live: KubeObject,
  apiVersion: string,
  exclusiveFields: ExclusiveFields,
): ManagedFieldsEntry[] | undefined {
  const { ours, others } = entriesOf(live, exclusiveFields);
  const claimed = others.map((entry) => within(exclusiveFields, entry)).reduce(union, {});
  if (isEmpty(claimed)) return undefined;
  const remaining = others
    .map((entry) => ({
      ...entry,
      fieldsV1: subtract(fieldsOf(entry), within(exclusiveFields, entry)),
    }))
    .filter(({ fieldsV1 }) => !isEmpty(fieldsV1));
  const base = ours ?? {
    manager: exclusiveFields.manager,
    operation: 'Apply',
    apiVersion,
    fieldsType: 'FieldsV1',
  };
  return [...remaining, { ...base, fieldsV1: union(fieldsOf(base), claimed) }];
}

function entriesOf(
  live: KubeObject,
  { manager }: ExclusiveFields,
): { ours: ManagedFieldsEntry | undefined; others: ManagedFieldsEntry[] } {
  const entries = live.metadata.managedFields ?? [];
  const ours = entries.find(
    (entry) => entry.manager === manager && entry.operation === 'Apply' && !entry.subresource,
  );
  return { ours, others: entries.filter((entry) => entry !== ours) };
}

function fieldsOf(entry: ManagedFieldsEntry): FieldSet {
  return (entry.fieldsV1 ?? {}) as FieldSet;
}

function within({ exclusive, tolerated }: ExclusiveFields, entry: ManagedFieldsEntry): FieldSet {
  const inside = Object.entries(fieldsOf(entry)).filter(([step]) =>
    exclusive.includes(step.slice(2)),
  );
  return subtract(Object.fromEntries(inside), fieldSetOf(tolerated));
}
