import { timestamp } from '../../base/clock.js';
import { unlessMalformed, UserError } from '../../base/errors.js';
import { member } from '../../base/json.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { AUTORESIZER } from '../policy/rules.js';
import type { Usage } from '../usage/usage.js';

/** A claim's growth so far, as JSON. It is written in the same patch as the request. */
export const GROWTH_RECORD = 'stowage.dev/growth';

/** The size of the file system when pvc-autoresizer last raised the request. */
export const PRE_CAPACITY = `${AUTORESIZER}pre_capacity_bytes`;

export const MOST_RECORDED_RESIZES = 50;

export interface RecordedResize {
  readonly atMs: number;
  /** The claim's capacity before. A record may lack it. */
  readonly fromBytes?: bigint | undefined;
  readonly toBytes: bigint;
}

export interface Cause extends Usage {
  /** The size that the volume was taken to have. A record may lack it. */
  readonly volumeBytes?: bigint | undefined;
}

export interface GrowthRecord {
  /** Oldest first. */
  readonly resizes: readonly RecordedResize[];
  /** The measurement that the last is judged against: its cause, or an inconclusive earlier one's. */
  readonly cause?: Cause | undefined;
}

export function createdAtMs({ metadata }: PersistentVolumeClaim): number {
  return Date.parse(metadata.creationTimestamp ?? '') || 0;
}

/** @throws UserError if the annotation is damaged: the budget would be unknown. */
export function recordOf({ metadata }: PersistentVolumeClaim): GrowthRecord {
  const text = metadata.annotations?.[GROWTH_RECORD];
  if (!text) return { resizes: [] };
  try {
    const stored: unknown = JSON.parse(text);
    const cause = member(stored, 'cause');
    const resizes = (member(stored, 'resizes') as unknown[]).map((resize) => ({
      atMs: timeIn(resize, 'at'),
      fromBytes: member(resize, 'from') === undefined ? undefined : sizeIn(resize, 'from'),
      toBytes: sizeIn(resize, 'to'),
    }));
    return { resizes, cause: cause === undefined ? undefined : readCause(cause) };
  } catch {
    throw new UserError(
      `Cannot read the annotation ${GROWTH_RECORD}; remove it, which starts the claim's budget afresh`,
    );
  }
}

/** The capacity that the claim had before the resizes that were recorded after this time, if any were. */
export function sizeBefore(claim: PersistentVolumeClaim, afterMs: number): bigint | undefined {
  const since = Math.max(afterMs, createdAtMs(claim) - 1);
  const { resizes = [], cause } = unlessMalformed(() => recordOf(claim)) ?? {};
  const at = resizes.findIndex(({ atMs }) => atMs > since);
  if (at < 0) return undefined;
  return resizes[at]?.fromBytes ?? resizes[at - 1]?.toBytes ?? cause?.volumeBytes;
}

/** The annotation's value after one more resize. */
export function recordWith(
  record: GrowthRecord,
  resize: RecordedResize,
  cause: Cause | undefined,
): string {
  const resizes = [...record.resizes, resize].slice(-MOST_RECORDED_RESIZES);
  return JSON.stringify({
    // Rounded up to the second, so that a budget never ends early.
    resizes: resizes.map(({ atMs, fromBytes, toBytes }) => ({
      at: timestamp(Math.ceil(atMs / 1000) * 1000),
      from: fromBytes === undefined ? undefined : formatQuantity(fromBytes),
      to: formatQuantity(toBytes),
    })),
    cause: cause && {
      // A node's clock that runs ahead must not make all later measurements look old.
      at: new Date(Math.min(cause.measuredAtMs, resize.atMs)).toISOString(),
      capacity: String(cause.capacityBytes),
      available: String(cause.availableBytes),
      used: cause.usedBytes?.toString(),
      inodes: cause.inodes?.toString(),
      inodesFree: cause.inodesFree?.toString(),
      volume: cause.volumeBytes?.toString(),
    },
  });
}

function readCause(stored: unknown): Cause {
  const count = (name: string): bigint => BigInt(textIn(stored, name, /^-?\d{1,20}$/));
  const optional = (name: string): bigint | undefined =>
    member(stored, name) === undefined ? undefined : count(name);
  return {
    measuredAtMs: timeIn(stored, 'at'),
    capacityBytes: BigInt(textIn(stored, 'capacity', /^[1-9]\d{0,19}$/)),
    availableBytes: count('available'),
    usedBytes: optional('used'),
    inodes: optional('inodes'),
    inodesFree: optional('inodesFree'),
    volumeBytes: optional('volume'),
  };
}

function textIn(stored: unknown, name: string, shape: RegExp): string {
  const text = member(stored, name);
  if (typeof text !== 'string' || !shape.test(text)) throw new RangeError(`${name} is malformed`);
  return text;
}

function sizeIn(stored: unknown, name: string): bigint {
  return parseQuantity(textIn(stored, name, /^\d[\d.]{0,30}[A-Za-z]{0,2}$/));
}

function timeIn(stored: unknown, name: string): number {
  // Without a zone, each replica would read it in its own.
  const atMs = Date.parse(textIn(stored, name, /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/));
  if (Number.isNaN(atMs)) throw new RangeError(`${name} is no time`);
  return atMs;
}
