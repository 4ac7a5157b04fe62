import { unlessMalformed } from '../../base/errors.js';
import { requestOf } from '../../claims/claim.js';
import { rulesFor, type RuleFacts, type Trigger } from '../../growth/policy/rules.js';
import type { FillLimits } from '../kind.js';

/** For a claim that nothing grows. */
export const DEFAULT_LIMITS: FillLimits = { usedPercent: 80, inodesUsedPercent: 80 };

/** The use may rise by a ninth before the claim grows again. */
const SHARE_OF_THRESHOLD = 0.9;

/** Of the operators that grow their claims by themselves, Crunchy's does so soonest, at 75%. */
export const OWNER_LIMIT_PERCENT = Math.floor(75 * SHARE_OF_THRESHOLD);

/** How full a new volume may be. Give the claim as it will be, with its new size, class and policy. */
export function limitsFor(facts: RuleFacts): FillLimits {
  const rules = unlessMalformed(() => rulesFor(facts));
  const { bytes } = requestOf(facts.claim);
  if (typeof rules !== 'object' || rules.onlyRecommends) return DEFAULT_LIMITS;
  const isFixed = facts.storageClass && !facts.storageClass.allowVolumeExpansion;
  if (isFixed === true || bytes >= rules.limitBytes) return DEFAULT_LIMITS;
  return {
    usedPercent: percentUnder(rules.space, bytes),
    inodesUsedPercent: percentUnder(rules.inodes, bytes),
  };
}

function percentUnder(trigger: Trigger, volumeBytes: bigint): number {
  const amount = 'usedAbove' in trigger ? trigger.usedAbove : trigger.freeBelow;
  const [part, whole] =
    'bytes' in amount ? [amount.bytes, volumeBytes] : [amount.numerator, amount.denominator];
  const used = 'usedAbove' in trigger ? part : whole - part;
  return Math.max(0, Math.floor((100 * SHARE_OF_THRESHOLD * Number(used)) / Number(whole)));
}
