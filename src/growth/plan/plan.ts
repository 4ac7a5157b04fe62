import { formatDuration } from '../../base/duration.js';
import { UserError } from '../../base/errors.js';
import { capacityOf } from '../../claims/claim.js';
import { COPY_OF } from '../../claims/moving.js';
import type { Raise } from '../../claims/raise.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { larger, roundUp, smaller } from '../policy/amount.js';
import { blockageAnnotations, type Blockage } from './blockage.js';
import { isResizing } from '../../claims/phase.js';
import { resizingSinceMs, STUCK_AFTER_MS } from './in-flight.js';
import { outcomeOfLastResize, recordedTrial, recordFor } from './last-resize.js';
import { bringsInodes, isFarLarger, OLDEST_USAGE_MS, SMALLEST_VISIBLE_BYTES } from './model.js';
import { INODE_GROUP_BYTES, statedBytes, volumeBytesOf } from './model.js';
import { describeNeed, shortageOf, type Need } from './need.js';
import type { Observed } from '../usage/observations.js';
import { atLimit, budgetSpent, classForbids, INODES_FIXED } from './obstacles.js';
import { NO_INCREASE, NO_ROOM, RESIZE_STUCK, sharedFileSystem, whileMoving } from './obstacles.js';
import { createdAtMs, GROWTH_RECORD, PRE_CAPACITY, recordWith } from './record.js';
import type { GrowthRecord } from './record.js';
import { AUTORESIZER, increaseOf, rulesFor } from '../policy/rules.js';
import type { GrowthRules, RuleFacts } from '../policy/rules.js';
import type { Usage } from '../usage/usage.js';

/** Everything that a plan depends on. */
export interface GrowthFacts extends RuleFacts, Observed {
  readonly nowMs: number;
}

export interface GrowPlan {
  readonly action: 'grow' | 'recommend';
  /** `Group` if it follows other claims. */
  readonly reason: Need | 'Group';
  /** The reason, as a clause. */
  readonly because: string;
  readonly targetBytes: bigint;
  /** The books to keep, in the same patch as the request. */
  readonly annotations: Readonly<Record<string, string>>;
}

/** The next step for a claim, and why. */
export type GrowthPlan =
  | {
      readonly action: 'none';
      readonly reason:
        | 'NotManaged'
        | 'OptedOut'
        | 'NotBound'
        | 'BlockVolume'
        | 'Deleting'
        | 'CopyOfClaim'
        | 'EnoughRoom';
    }
  /** Nothing can be decided yet. */
  | {
      readonly action: 'wait';
      readonly reason: 'ResizeInFlight' | 'NoUsage' | 'AwaitingUsage' | 'AwaitingOwner';
      readonly message: string;
    }
  /** It should grow, or may have to, and cannot. */
  | ({ readonly action: 'block' } & Blockage)
  | GrowPlan;

const AWAITING_USAGE: GrowthPlan = {
  action: 'wait',
  reason: 'AwaitingUsage',
  message: 'The file system does not show the last resize yet; waiting for the next measurement.',
};

/**
 * Decides whether a claim grows, by the rules of `model.ts`. It is pure, and keeps these promises: a
 * target exceeds what the volume is known to have, and never the limit; nothing grows while a resize
 * is in flight, beyond the budget, or before the file system has shown the last resize.
 */
export function planGrowth(facts: GrowthFacts): GrowthPlan {
  const reason = whyNever(facts.claim);
  if (reason) return { action: 'none', reason };
  try {
    const rules = rulesFor(facts);
    if (typeof rules === 'string') return { action: 'none', reason: rules };
    return planByRules(facts, rules, recordFor(facts));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { action: 'block', reason: 'BadSetting', message: `${error.message}.` };
  }
}

/** Whether growth looks at the claim at all. */
export function canGrow(claim: PersistentVolumeClaim): boolean {
  return whyNever(claim) === undefined;
}

function whyNever(
  claim: PersistentVolumeClaim,
): 'Deleting' | 'NotBound' | 'BlockVolume' | 'CopyOfClaim' | undefined {
  if (claim.metadata.deletionTimestamp) return 'Deleting';
  if (claim.status?.phase !== 'Bound') return 'NotBound';
  // A move fills its new volume at full speed, and nothing writes to the one that it keeps.
  if (claim.metadata.annotations?.[COPY_OF] !== undefined) return 'CopyOfClaim';
  return claim.spec?.volumeMode === 'Block' ? 'BlockVolume' : undefined;
}

/** The new request, with the books that are kept in the same write. */
export function raiseOf(claim: PersistentVolumeClaim, plan: GrowPlan): Raise {
  const annotations = { ...plan.annotations, ...blockageAnnotations(claim, undefined) };
  return { claim, bytes: plan.targetBytes, annotations };
}

function planByRules(facts: GrowthFacts, rules: GrowthRules, record: GrowthRecord): GrowthPlan {
  const { claim, usage, nowMs } = facts;
  if (isResizing(claim)) {
    // Where no resizer runs, nothing on the claim says when someone raised it.
    const sinceMs = resizingSinceMs(claim) ?? facts.inFlightSinceMs ?? nowMs;
    return nowMs - sinceMs >= STUCK_AFTER_MS && usage && shortageOf(usage, rules)
      ? block(RESIZE_STUCK)
      : { action: 'wait', reason: 'ResizeInFlight', message: 'The last resize has not ended.' };
  }
  if (!usage) {
    return noUsage(
      'There is no measurement. Only a mounted volume has one, and only if its driver reports usage.',
    );
  }
  const flaw = flawOf(facts, usage);
  return flaw ? noUsage(flaw) : planByUsage(facts, usage, rules, record);
}

/** Why a measurement cannot be used. */
export function flawOf({ claim, nowMs }: GrowthFacts, usage: Usage): string | undefined {
  const { capacityBytes, availableBytes, measuredAtMs } = usage;
  if (capacityBytes <= 0n || availableBytes < 0n || availableBytes > capacityBytes) {
    return 'The driver reports impossible figures for the file system.';
  }
  if (nowMs - measuredAtMs > OLDEST_USAGE_MS || measuredAtMs < createdAtMs(claim)) {
    return `The last measurement is older than the claim, or than ${formatDuration(OLDEST_USAGE_MS)}. Check that a pod mounts the claim, and its node's clock.`;
  }
  return undefined;
}

function planByUsage(
  facts: GrowthFacts,
  usage: Usage,
  rules: GrowthRules,
  record: GrowthRecord,
): GrowthPlan {
  const { claim, storageClass, nowMs } = facts;
  const shortage = shortageOf(usage, rules, facts);
  if (!shortage) return { action: 'none', reason: 'EnoughRoom' };
  const { need, shortfallBytes } = shortage;

  const outcome = outcomeOfLastResize(facts, usage, record);
  // Just after a resize, the nodes that share a volume disagree for a moment.
  if (outcome === 'Awaited') return AWAITING_USAGE;
  if (usage.conflict) return block({ reason: 'UsageConflict', message: usage.conflict });
  const trial = outcome === 'TooSmall' ? undefined : recordedTrial(facts, record);
  const inodes = need === 'Inodes' ? bringsInodes(usage, trial, facts.inodeHistory) : 'Yes';
  const stated = statedBytes(facts);
  const volumeBytes = volumeBytesOf(usage, stated);
  // The file system is a little smaller than its volume.
  const step =
    increaseOf(rules, volumeBytes) + (shortfallBytes * volumeBytes) / usage.capacityBytes;
  const leastStep = larger(
    outcome === 'TooSmall' ? SMALLEST_VISIBLE_BYTES : 0n,
    inodes === 'TooSmall' ? INODE_GROUP_BYTES : 0n,
  );
  const wantedBytes = roundUp(volumeBytes + larger(step, leastStep), rules.roundToBytes);
  if (isFarLarger(usage, stated)) return block(sharedFileSystem(claim, wantedBytes));
  if (outcome === 'NoRoom') return block(NO_ROOM);
  if (inodes === 'NotYetKnown') return AWAITING_USAGE;
  if (inodes === 'No') return block(INODES_FIXED);
  if (larger(stated, usage.capacityBytes) >= rules.limitBytes) return block(atLimit(rules));
  const obstacle =
    whileMoving(claim) ?? classForbids(storageClass) ?? budgetSpent(rules, record, nowMs);
  if (obstacle) return block(obstacle);
  if (wantedBytes <= volumeBytes) return block(NO_INCREASE);

  const targetBytes = smaller(wantedBytes, rules.limitBytes);
  const isUnderstated = volumeBytes > capacityOf(claim).bytes;
  return {
    action: rules.onlyRecommends ? 'recommend' : 'grow',
    reason: need,
    because: `${describeNeed(need, rules)}${isUnderstated ? ', and the volume already has more than the claim says' : ''}`,
    targetBytes,
    annotations: booksFor(facts, targetBytes),
  };
}

/** The annotations that record a resize. Without a measurement, it is judged together with the last. */
export function booksFor(facts: GrowthFacts, toBytes: bigint): Record<string, string> {
  const { claim, nowMs } = facts;
  const record = recordFor(facts);
  const usage = facts.usage && !flawOf(facts, facts.usage) ? facts.usage : undefined;
  const isOpen =
    usage && record.cause?.volumeBytes && outcomeOfLastResize(facts, usage, record) !== 'Kept';
  const cause =
    usage && !isOpen
      ? { ...usage, volumeBytes: volumeBytesOf(usage, statedBytes(facts)) }
      : record.cause;
  const resize = { atMs: nowMs, fromBytes: capacityOf(claim).bytes, toBytes };
  const isAutoresizers = claim.metadata.annotations?.[`${AUTORESIZER}storage_limit`];
  return {
    [GROWTH_RECORD]: recordWith(record, resize, cause),
    // So that pvc-autoresizer, should it come back, does not grow on the same measurement.
    ...(usage && isAutoresizers && { [PRE_CAPACITY]: String(usage.capacityBytes) }),
  };
}

function block(blockage: Blockage): GrowthPlan {
  return { action: 'block', ...blockage };
}

function noUsage(message: string): GrowthPlan {
  return { action: 'wait', reason: 'NoUsage', message };
}
