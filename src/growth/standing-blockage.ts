import { blockageOf, hasCopiedBlockage, isRecorded, type Blockage } from './plan/blockage.js';
import { isResizing } from '../claims/phase.js';
import { recordFor } from './plan/last-resize.js';
import { statedBytes } from './plan/model.js';
import { atLimit, budgetSpent, classForbids, whileMoving } from './plan/obstacles.js';
import { payersOf } from './policy/match.js';
import type { GrowthFacts } from './plan/plan.js';
import { increaseOf, rulesFor } from './policy/rules.js';

/**
 * The claim's recorded blockage, unless it is known to have ended. For a plan that waits: another
 * replica may have measured what this one cannot, but a cause that takes no measurement can be checked.
 */
export function standingBlockage(facts: GrowthFacts): Blockage | undefined {
  const recorded = blockageOf(facts.claim);
  return recorded && stands(recorded, facts) ? recorded : undefined;
}

function stands({ reason }: Blockage, facts: GrowthFacts): boolean {
  const { claim, storageClass, nowMs } = facts;
  const rules = rulesFor(facts);
  if (typeof rules === 'string' || rules.onlyRecommends || hasCopiedBlockage(claim)) return false;
  if (isResizing(claim)) return reason === 'ResizeStuck';
  switch (reason) {
    case 'AtLimit':
      // Only a measurement shows a volume that is larger than stated, so that rests on the limit.
      return (
        statedBytes(facts) >= rules.limitBytes ||
        [true, false].some((isFilling) => isRecorded(claim, atLimit(rules, isFilling)))
      );
    case 'BadSetting':
      return increaseOf(rules, statedBytes(facts)) === 0n;
    case 'BudgetSpent':
      return budgetSpent(rules, recordFor(facts), nowMs) !== undefined;
    case 'ClassForbids':
      return classForbids(storageClass) !== undefined;
    case 'Moving':
      return whileMoving(claim) !== undefined;
    case 'TotalReached':
      return payersOf(facts).some(({ spec }) => spec.totalLimit);
    case 'LowHeadroom':
    case 'HeadroomUnknown':
      return payersOf(facts).some(({ spec }) => spec.headroom);
    case 'GroupBlocked':
      return rules.groupBy !== undefined || rules.updatesOwners === true;
    case 'OwnerWouldBreak':
      return !rules.updatesOwners;
    case 'OwnerUnwritable':
      return rules.updatesOwners === true;
    // These take no measurement, so a plan that waits has found that they have ended.
    case 'OwnerReverted':
    case 'OwnerStalled':
    case 'ResizeStuck':
      return false;
    default:
      return true;
  }
}
