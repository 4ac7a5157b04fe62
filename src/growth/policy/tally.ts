import { UserError } from '../../base/errors.js';
import { blockageOf, type Blockage } from '../plan/blockage.js';
import { isResizing, phaseOf } from '../../claims/phase.js';
import { resizingSinceMs } from '../plan/in-flight.js';
import { statedBytes } from '../plan/model.js';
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
  if (claim.metadata.deletionTimestamp) return undefined;
  if (claim.status?.phase !== 'Bound' || claim.spec?.volumeMode === 'Block') return undefined;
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
