import { capacityOf, requestOf } from '../../claims/claim.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { smaller } from '../policy/amount.js';
import { isFarSmaller, OLDEST_USAGE_MS, showsRoom, SMALLEST_VISIBLE_BYTES } from './model.js';
import { certainPartOf, SETTLING_MS, statedBytes, volumeBytesOf, type Trial } from './model.js';
import { showsWhole } from './model.js';
import type { Observed } from '../usage/observations.js';
import { createdAtMs, PRE_CAPACITY, recordOf, type GrowthRecord } from './record.js';
import type { RuleFacts } from '../policy/rules.js';
import type { Usage } from '../usage/usage.js';

/** What has come of a claim's last resize. */
export type ResizeOutcome =
  /** The file system has the room, or there was no resize. */
  | 'Kept'
  /** A later measurement may still show it. */
  | 'Awaited'
  /** It cannot be held against the backend, so the next resize is judged together with it. */
  | 'Inconclusive'
  /** It was too small to show, so the next resize must be large enough to. */
  | 'TooSmall'
  | 'NoRoom';

/** The claim's record, without what does not describe its volume. */
export function recordFor(facts: RuleFacts): GrowthRecord {
  const { claim } = facts;
  const record = recordOf(claim);
  const { resizes, cause } = record;
  const last = resizes.at(-1);
  if (!last || last.toBytes <= capacityOf(claim).bytes) return record;
  // A restore copies the record to a claim that never had that resize.
  if (last.atMs < createdAtMs(claim)) return { resizes };
  // Admission stored the record, and kept the old request.
  const wasNotRaised =
    cause &&
    last.toBytes > requestOf(claim).bytes &&
    statedBytes(facts) <= (cause.volumeBytes ?? volumeBytesOf(cause));
  return wasNotRaised ? { resizes: resizes.slice(0, -1) } : record;
}

/** For a claim with no resize in flight. */
export function outcomeOfLastResize(
  facts: RuleFacts & Observed & { readonly nowMs: number },
  usage: Usage,
  record: GrowthRecord,
): ResizeOutcome {
  const { claim, seenResize, roomiestUsage = usage, firstSeenAtMs = -Infinity, nowMs } = facts;
  const isRecent = mayStillShow(facts, record, nowMs);
  // Whoever asked for it. Only this replica knows what preceded it, so it is no ground to block.
  if (seenResize && isRecent && !showsRoom(usage, seenResize)) return 'Awaited';
  // A replica that has just started does not know when the resize ended.
  const isUnsettled = isRecent || nowMs - firstSeenAtMs < SETTLING_MS;
  if (isUnsettled && isFarSmaller(usage, capacityOf(claim).bytes)) return 'Awaited';
  if (isRecent && showsOnlyEarlierResizes(facts, usage, record)) return 'Awaited';
  const trial = recordedTrial(facts, record) ?? autoresizerTrial(claim, usage);
  // Ext4 grows in steps, so a figure from before the end may show only some of the room.
  const latest = seenResize ?? trial;
  const predatesEnd = isRecent && usage.measuredAtMs < (facts.resizedAtMs ?? -Infinity);
  if (latest && predatesEnd && !showsWhole(usage, latest)) return 'Awaited';
  if (!trial || showsRoom(usage, trial)) return 'Kept';
  if (showsRoom(roomiestUsage, trial)) return 'Inconclusive';
  if (isUnsettled) return 'Awaited';
  // A gain that falls short earns one more resize, and no third.
  const isFirst = (record.resizes.at(-2)?.toBytes ?? 0n) <= (trial.before.volumeBytes ?? 0n);
  if (isFirst && showsRoom(usage, certainPartOf(trial))) return 'Inconclusive';
  return trial.boughtBytes < SMALLEST_VISIBLE_BYTES ? 'TooSmall' : 'NoRoom';
}

/**
 * A member of a group is raised without waiting for a measurement, so its trial may span several
 * resizes. The room of the earlier ones must not pass for that of the last.
 */
function showsOnlyEarlierResizes(
  facts: RuleFacts,
  usage: Usage,
  { resizes, cause }: GrowthRecord,
): boolean {
  const last = resizes.at(-1);
  if (!last?.fromBytes) return false;
  const { atMs, fromBytes, toBytes } = last;
  if (!cause?.volumeBytes) {
    const mayBeOld =
      usage.measuredAtMs < atMs || volumeBytesOf(usage) < smaller(toBytes, statedBytes(facts));
    return usage.capacityBytes <= fromBytes && mayBeOld;
  }
  if (fromBytes <= cause.volumeBytes) return false;
  const before = (cause.capacityBytes * fromBytes) / cause.volumeBytes;
  return 2n * (usage.capacityBytes - before) < smaller(toBytes, statedBytes(facts)) - fromBytes;
}

/** Whether the last resize is so recent that measurements may not have caught up with it. */
function mayStillShow(
  { resizedAtMs = -Infinity }: Observed,
  { resizes }: GrowthRecord,
  nowMs: number,
): boolean {
  return nowMs - Math.max(resizedAtMs, resizes.at(-1)?.atMs ?? -Infinity) < OLDEST_USAGE_MS;
}

export function recordedTrial(facts: RuleFacts, record: GrowthRecord): Trial | undefined {
  const { resizes, cause } = record;
  if (!cause) return undefined;
  // Someone may have lowered the request while the resize was in flight.
  const stated = statedBytes(facts);
  const toBytes = smaller(resizes.at(-1)?.toBytes ?? stated, stated);
  if (cause.volumeBytes) return { before: cause, boughtBytes: toBytes - cause.volumeBytes };
  // Earlier releases left the volume's size out, so any visible gain must do.
  const boughtBytes = smaller(toBytes - volumeBytesOf(cause), 2n * SMALLEST_VISIBLE_BYTES);
  return { before: cause, boughtBytes };
}

/** pvc-autoresizer notes the size that it grew on, and waits for as long as that stays. */
function autoresizerTrial(claim: PersistentVolumeClaim, usage: Usage): Trial | undefined {
  const before = { capacityBytes: usage.capacityBytes };
  if (claim.metadata.annotations?.[PRE_CAPACITY] !== String(before.capacityBytes)) return undefined;
  return { before, boughtBytes: capacityOf(claim).bytes - volumeBytesOf(before) };
}
