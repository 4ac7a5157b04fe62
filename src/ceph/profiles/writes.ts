import { isConflict, isNotFound } from '../../kube/api-error.js';

const WRITES_AT_ONCE = 16;
const MOST_PASSES = 8;

/** Writes for a few items at a time. A failure stops no other, and is returned under its item. */
export async function writeEach<T>(
  items: readonly T[],
  write: (item: T) => Promise<unknown>,
): Promise<Map<T, unknown>> {
  const errors = new Map<T, unknown>();
  const queue = items.values();
  const work = async (): Promise<void> => {
    for (const item of queue) await write(item).catch((error: unknown) => errors.set(item, error));
  };
  await Promise.all(Array.from({ length: WRITES_AT_ONCE }, work));
  return errors;
}

/** Whether a write failed only because its object changed or went after it was read. */
export function isRace(error: unknown): boolean {
  return isConflict(error) || isNotFound(error);
}

/** Runs `pass`, which reads afresh and returns its errors, again while it loses races. */
export async function untilUnraced<Key>(
  pass: () => Promise<Map<Key, unknown>>,
): Promise<Map<Key, unknown>> {
  for (let count = 1; ; count++) {
    const errors = await pass();
    if (count === MOST_PASSES || ![...errors.values()].some(isRace)) return errors;
  }
}

/** Throws the most telling of the errors, if there is one. */
export function throwAny(errors: ReadonlyMap<unknown, unknown>): void {
  const all = [...errors.values()];
  if (all.length > 0) throw all.find((error) => !isRace(error)) ?? all[0];
}
