import { isRecord, member } from '../base/json.js';

/**
 * The fields that one manager owns, as `managedFields` records them. `f:name` is a member,
 * `k:{...}` a list item by its key, `v:...` one by its value, and `.` the node itself.
 */
export interface FieldSet {
  readonly [step: string]: FieldSet;
}

export function isEmpty(fields: FieldSet | undefined): boolean {
  return Object.keys(fields ?? {}).every((step) => step === '.');
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  const merged: Record<string, FieldSet> = { ...a };
  for (const [step, inner] of Object.entries(b)) merged[step] = union(merged[step] ?? {}, inner);
  return merged;
}

/** What is left of `fields` when each leaf of `taken` is removed, with all that lies below it. */
export function subtract(fields: FieldSet, taken: FieldSet): FieldSet {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([step, inner]) => {
      const takenInner = taken[step];
      if (!takenInner) return [[step, inner]];
      const rest = isEmpty(takenInner) ? {} : subtract(inner, takenInner);
      return isEmpty(rest) ? [] : [[step, rest]];
    }),
  );
}

/** Whether `fields` has a leaf that `known` lacks. */
export function exceeds(fields: FieldSet, known: FieldSet): boolean {
  return Object.entries(fields).some(([step, inner]) => {
    const knownInner = known[step];
    return step !== '.' && (!knownInner || exceeds(inner, knownInner));
  });
}

/** A step is a member's name, or a list item as `k:{...}`. */
export function fieldSetOf(paths: readonly (readonly string[])[]): FieldSet {
  return paths
    .map((path) =>
      path.reduceRight<FieldSet>(
        (inner, name) => ({ [name.startsWith('k:{') ? name : `f:${name}`]: inner }),
        {},
      ),
    )
    .reduce(union, {});
}

export interface Ownership {
  readonly ours: FieldSet | undefined;
  readonly theirs: FieldSet | undefined;
}

/**
 * Whether all of `desired`, applied earlier, still stands in `live`. Whoever changes or removes a
 * field takes it from its owner, so one that is still ours stands, however the server has since
 * spelled it, defaulted it or dropped it. Any other must be equal.
 */
export function stands(desired: unknown, live: unknown, ownership: Ownership): boolean {
  const { ours, theirs } = ownership;
  if (desired === undefined || desired === null) return true;
  if (typeof desired !== 'object') return ours !== undefined || desired === live;

  const wasEmptied = isRecord(live) && Object.keys(live).length === 0;
  if (ours && isEmpty(ours) && isEmpty(theirs) && !wasEmptied) return true;
  if (Array.isArray(desired)) {
    return listStands(desired, Array.isArray(live) ? live : [], ownership);
  }
  return Object.entries(desired).every(([name, value]) =>
    stands(value, member(live, name), below(ownership, `f:${name}`)),
  );
}

function listStands(desired: unknown[], live: unknown[], ownership: Ownership): boolean {
  const steps = Object.keys({ ...ownership.ours, ...ownership.theirs }).filter((s) => s !== '.');
  if (steps.length === 0) {
    return (
      desired.length === live.length &&
      desired.every((item, index) => stands(item, live[index], below(ownership, '')))
    );
  }
  const keyed = steps
    .filter((step) => step.startsWith('k:'))
    .map((step) => ({ step, key: Object.entries(JSON.parse(step.slice(2)) as object) }));
  // Order counts too: a variable can refer only to those before it.
  let position = -1;
  return desired.every((item) => {
    if (!isRecord(item)) return live.includes(item);
    return keyed.some(({ step, key }) => {
      // The server may have defaulted a part of the key, such as a port's protocol.
      if (!key.every(([name, value]) => (item[name] ?? value) === value)) return false;
      const index = live.findIndex((it) =>
        key.every(([name, value]) => member(it, name) === value),
      );
      if (index <= position || !stands(item, live[index], below(ownership, step))) return false;
      position = index;
      return true;
    });
  });
}

function below({ ours, theirs }: Ownership, step: string): Ownership {
  return { ours: ours?.[step], theirs: theirs?.[step] };
}
