import { formatDuration } from '../../base/duration.js';
import { amountOf } from '../policy/amount.js';
import type { GrowthRules, Trigger } from '../policy/rules.js';
import type { Usage } from '../usage/usage.js';

/** What a file system is short of. */
export type Need = 'Space' | 'Inodes' | 'Forecast';

/** By how much the trend overfills the file system within the lookahead. */
export function forecastShortfall(
  usage: Usage,
  { lookaheadMs = 0 }: GrowthRules,
  bytesPerSecond = 0,
): bigint {
  const incoming = (bytesPerSecond * lookaheadMs) / 1000;
  if (!Number.isFinite(incoming)) return 0n;
  const shortfall = BigInt(Math.floor(incoming)) - usage.availableBytes;
  return shortfall > 0n ? shortfall : 0n;
}

export function needOf(usage: Usage, rules: GrowthRules, shortfall = 0n): Need | undefined {
  const { capacityBytes, availableBytes, inodes, inodesFree } = usage;
  if (isTripped(rules.space, availableBytes, capacityBytes)) return 'Space';
  if (shortfall > 0n) return 'Forecast';
  // File systems without a fixed number of inodes report none, or -1 free.
  if (!inodes || inodesFree === undefined || inodesFree < 0n) return undefined;
  return isTripped(rules.inodes, inodesFree, inodes) ? 'Inodes' : undefined;
}

/** Without figures that move, so that a repeated recommendation stays the same text. */
export function describeNeed(need: Need, { lookaheadMs = 0 }: GrowthRules): string {
  if (need === 'Forecast')
    return `at its present rate it fills within ${formatDuration(lookaheadMs)}`;
  return `the file system is running out of ${need === 'Space' ? 'space' : 'inodes'}`;
}

function isTripped(trigger: Trigger, free: bigint, total: bigint): boolean {
  if ('freeBelow' in trigger) return free < amountOf(trigger.freeBelow, total);
  return (total - free) * trigger.usedAbove.denominator > total * trigger.usedAbove.numerator;
}
