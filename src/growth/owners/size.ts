// The size in an owner: where it is, and the patch that changes it.
import { unlessMalformed } from '../../base/errors.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import { findAll, formatPath, type Found } from './field-path.js';
import type { Owner, Ownership } from './owner.js';

export interface Size extends Found {
  readonly field: string;
  /** `undefined` if the field holds something else than a size above zero. */
  readonly bytes: bigint | undefined;
}

/** From the first of the row's fields that is set. */
export function sizeIn(object: unknown, { lookup }: Ownership): Size | undefined {
  for (const path of lookup?.sizeFields ?? []) {
    const [found] = findAll(object, path);
    if (found) return { ...found, field: formatPath(path), bytes: bytesOf(found.value) };
  }
  return undefined;
}

/** False for an owner that was not read. */
export function hasSize({ sizeBytes = 0n }: Owner, bytes: bigint): boolean {
  return sizeBytes >= bytes;
}

/**
 * A JSON patch, since a merge patch would replace a whole list. It tests only what the decision
 * rests on, because a busy operator changes its resource's version all the time.
 */
export function sizePatch(owner: Owner, bytes: bigint): object[] | undefined {
  const size = sizeIn(owner.object, owner);
  if (size?.bytes === undefined) return undefined;
  const uid = { pointer: '/metadata/uid', value: owner.object?.metadata.uid };
  return [
    ...[uid, ...size.keys, size].map(({ pointer, value }) => ({
      op: 'test',
      path: pointer,
      value,
    })),
    { op: 'replace', path: size.pointer, value: formatQuantity(bytes) },
  ];
}

function bytesOf(value: unknown): bigint | undefined {
  if (typeof value !== 'string' && typeof value !== 'number') return undefined;
  const bytes = unlessMalformed(() => parseQuantity(String(value))) ?? 0n;
  return bytes > 0n ? bytes : undefined;
}
