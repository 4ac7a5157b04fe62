import { GIBIBYTE, parseShare, roundUp, smaller, type Share } from '../../growth/policy/amount.js';
import { DEFAULT_THRESHOLDS, type GrowthRules, type Trigger } from '../../growth/policy/rules.js';
import type { Usage } from '../../growth/usage/usage.js';
import { formatQuantity } from '../../kube/quantity.js';
import { proposeSize } from '../../moves/check/estimate.js';
import { limitsFor, OWNER_LIMIT_PERCENT } from '../../moves/check/limits.js';
import type { ClaimFacts } from '../claim/facts.js';

/** The use may rise by a quarter before the smaller volume would grow again. */
const HEADROOM = 1.25;

export type Thresholds = Pick<GrowthRules, 'space' | 'inodes'>;

const DEFAULTS: Thresholds = {
  space: { usedAbove: parseShare(DEFAULT_THRESHOLDS.usedAbove) },
  inodes: { usedAbove: parseShare(DEFAULT_THRESHOLDS.inodesUsedAbove) },
};

/** The least whole number of Gi that keeps this use under both thresholds, if any does. */
export function suggestedSize(
  claimBytes: bigint,
  usedBytes: number,
  { capacityBytes, inodes, inodesFree = -1n }: Usage,
  thresholds = DEFAULTS,
): bigint | undefined {
  const ofSpace = totalFor(usedBytes, thresholds.space) / Number(capacityBytes);
  // A smaller ext4 has fewer inodes in proportion.
  const ofInodes =
    inodes && inodesFree >= 0n
      ? totalFor(Number(inodes - inodesFree), thresholds.inodes) / Number(inodes)
      : 0;
  const bytes = Math.ceil(Math.max(ofSpace, ofInodes) * Number(claimBytes));
  return Number.isFinite(bytes) ? roundUp(BigInt(bytes || 1), GIBIBYTE) : undefined;
}

/** The least whole number of Gi from `leastBytes` on that a move's check accepts, if it is a smaller one. */
export function sizeForMove(
  facts: ClaimFacts,
  usage: Usage,
  claimBytes: bigint,
  leastBytes: bigint,
): bigint | undefined {
  // The limits depend on the size, which a threshold in bytes or a policy's limit is relative to.
  for (let bytes = leastBytes; bytes < claimBytes;) {
    const resources = { requests: { storage: formatQuantity(bytes) } };
    const claim = { ...facts.claim, spec: { ...facts.claim.spec, resources } };
    const { usedPercent, inodesUsedPercent } = limitsFor({ ...facts, claim });
    // Only the check itself knows whether this owner grows its claims.
    const mostPercent = facts.owner ? OWNER_LIMIT_PERCENT : 100;
    const limits = { usedPercent: Math.min(usedPercent, mostPercent), inodesUsedPercent };
    const needed = proposeSize({ usage, claimBytes, limits }) ?? 0n;
    if (needed <= bytes) return bytes;
    const next = bytes + bytes / 20n + 1n;
    bytes = roundUp(smaller(needed, next), GIBIBYTE);
  }
  return undefined;
}

function totalFor(used: number, trigger: Trigger): number {
  const wanted = used * HEADROOM;
  if ('usedAbove' in trigger) return wanted / fractionOf(trigger.usedAbove);
  const { freeBelow } = trigger;
  return 'bytes' in freeBelow
    ? wanted + Number(freeBelow.bytes)
    : wanted / (1 - fractionOf(freeBelow));
}

function fractionOf({ numerator, denominator }: Share): number {
  return Number(numerator) / Number(denominator);
}
