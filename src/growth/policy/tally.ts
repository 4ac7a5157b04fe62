import { UserError } from '../../base/errors.js';
import { blockageOf, type Blockage } from '../plan/blockage.js';
import { isResizing, phaseOf } from '../../claims/phase.js';
import { resizingSinceMs } from '../plan/in-flight.js';
import { statedBytes } from '../plan/model.js';
import { canGrow } from '../plan/plan.js';
import type { GrowthPolicy } from './policy.js';
import { rulesFor, type RuleFacts } from './rules.js';

/** Where a managed claim stands, from what the cluster records and no measurement. */
export interface ClaimStatus {
  readonly isGrowing: boolean;
  readonly isAtLimit: boolean;
  readonly blockReason?: Blockage['reason'] | undefined;
  /** When the resize in flight began, if the claim says. */
  readonly resizingSinceMs?: number | undefined;
  /** The volume has grown, and its file system will once a pod mounts it. */
  readonly waitsForPod?: boolean;
}

/** `undefined` for a claim that does not grow by itself. */
export function claimStatusOf(facts: RuleFacts): ClaimStatus | undefined {
  const { claim } = facts;
  if (!canGrow(claim)) return undefined;
  try {
    const rules = rulesFor(facts);
    if (typeof rules === 'string') return undefined;
    const isGrowing = isResizing(claim);
    const blockReason = rules.onlyRecommends ? undefined : blockageOf(claim)?.reason;
    return {
      isGrowing,
      isAtLimit:
        blockReason === 'AtLimit' || (!isGrowing && statedBytes(facts) >= rules.limitBytes),
      blockReason,
      resizingSinceMs: isGrowing ? resizingSinceMs(claim) : undefined,
      waitsForPod: isGrowing && phaseOf(claim) === 'NodePending',
    };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { isGrowing: false, isAtLimit: false, blockReason: 'BadSetting' };
  }
}

/** What one count has found for a policy. */
export interface PolicyTally {
  /** Missing for the claims that have only annotations. */
  readonly policy?: GrowthPolicy | undefined;
  readonly claims: ClaimStatus[];
  requestedBytes: bigint;
}

export function countsOf(
  statuses: readonly ClaimStatus[],
): Record<'matched' | 'growing' | 'atLimit' | 'blocked', number> {
  const count = (holds: (claimStatus: ClaimStatus) => boolean): number =>
    statuses.filter(holds).length;
  return {
    matched: statuses.length,
    growing: count(({ isGrowing }) => isGrowing),
    atLimit: count(({ isAtLimit }) => isAtLimit),
    blocked: count(({ blockReason }) => blockReason !== undefined && blockReason !== 'AtLimit'),
  };
}

export function resizeAgeMs({ resizingSinceMs }: ClaimStatus, nowMs: number): number {
  return resizingSinceMs === undefined ? 0 : Math.max(0, nowMs - resizingSinceMs);
}
