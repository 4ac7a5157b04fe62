import { COPY_OF } from '../../claims/moving.js';
import { readableBytes, wholePercent } from '../../claims/readable-size.js';
import { describeOwner } from '../../growth/owners/advice.js';
import { blockageOf, GROWTH_BLOCKED, textOf, type Blockage } from '../../growth/plan/blockage.js';
import { isFarLarger, statedBytes } from '../../growth/plan/model.js';
import type { GrowPlan } from '../../growth/plan/plan.js';
import type { ClaimPlan } from '../../growth/plan/planner.js';
import { AUTORESIZER } from '../../growth/policy/rules.js';
import type { Usage } from '../../growth/usage/usage.js';
import { quotaChargeOf, tightestRoom } from '../../claims/quota.js';
import { quotesQuotaRefusal } from '../../claims/refusal-text.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { Outlook } from '../planning/forecast.js';
import { curesFor } from './cures.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, growStep, ownerFlags, someOf, step, timeOf } from './finding.js';
import type { Finding } from './finding.js';
import { inodesOf, ownUsageOf } from './fullness.js';
import { classObstacle, quotaObstacle } from './obstacles.js';

const NEARLY_FULL_PERCENT = 90;
/** Kubelet first measures a volume some minutes after it is mounted. */
const FIRST_MEASUREMENT_MS = 300_000;
const FAR_LARGER =
  'Its file system is far larger than the claim. If that is a shared disk, the claim’s own use is unknown, and it will not grow by itself.';

/** Blocks reserved for root count as used, as they do for a policy. */
export function percentUsed({ capacityBytes, availableBytes }: Usage): number {
  return wholePercent(capacityBytes - availableBytes, capacityBytes);
}

/** For a bound claim that has what it asks for. */
export function diagnoseGrowth(facts: ClaimFacts): Finding {
  if (!facts.isPolicyKnown || !(facts.storageClass ?? facts.isClassKnown)) {
    const recorded = blockageOf(facts.claim);
    if (recorded) return asRecorded(facts, recorded);
    return atRest(facts, 'Whether it grows by itself could not be read.');
  }
  const outlook = facts.forecast.outlookOf(facts);
  const { plan } = outlook;
  switch (plan.action) {
    case 'block':
      if (outlook.isRecorded) return asRecorded(facts, plan);
      return blocked(facts, plan, caveatOf(outlook, 'The operator may find otherwise'));
    case 'grow':
    case 'recommend':
      return due(facts, plan, outlook);
    case 'wait':
      if (plan.reason === 'NoUsage') return noUsage(facts, plan.message);
      return { state: 'Ok', reason: plan.reason, summary: plan.message };
    case 'none':
      if (plan.reason === 'EnoughRoom') {
        const summary = 'The volume has enough room for now.';
        const isLarger = facts.usage && isFarLarger(facts.usage, statedBytes(facts));
        const details = [classObstacle(facts)?.summary ?? [], isLarger ? FAR_LARGER : []].flat();
        return { state: 'Ok', reason: plan.reason, summary, details };
      }
      if (plan.reason === 'CopyOfClaim') {
        return atRest(
          facts,
          `It does not grow by itself: its ${COPY_OF} says that it is a move’s copy.`,
        );
      }
      if (plan.reason === 'BlockVolume') {
        return atRest(facts, 'A raw block volume has no usage, so it does not grow by itself.');
      }
      return atRest(
        facts,
        plan.reason === 'OptedOut'
          ? `It does not grow by itself: its ${AUTORESIZER}storage_limit is 0.`
          : 'It does not grow by itself: no GrowthPolicy matches it.',
      );
  }
}

function atRest(facts: ClaimFacts, note: string): Finding {
  const forbidden = classObstacle(facts);
  const isQuotaFull = tightestRoom(facts.claim, facts.quotas)?.freeBytes === 0n;
  const obstacle = forbidden ?? (isQuotaFull ? quotaObstacle(facts) : undefined);
  const details = [note, ...(obstacle?.details ?? [])];
  const usage = ownUsageOf(facts);
  const inodes = usage && inodesOf(facts);
  const lacksBytes = usage !== undefined && percentUsed(usage) >= NEARLY_FULL_PERCENT;
  const lacksInodes =
    inodes !== undefined &&
    wholePercent(inodes.all - inodes.free, inodes.all) >= NEARLY_FULL_PERCENT;
  if (lacksBytes || lacksInodes) {
    if (obstacle) return { ...obstacle, details };
    const summary = `The volume is nearly ${lacksBytes ? 'full' : 'out of inodes'}, and no resize is requested.`;
    const next = [growStep(facts, 'Ask for more')];
    return { state: 'Ok', reason: 'NearlyFull', needsAction: true, summary, details, next };
  }
  if (obstacle) {
    return { ...obstacle, state: 'Ok', reason: forbidden ? 'NotExpandable' : 'QuotaFull', details };
  }
  const summary = 'The claim has the size that it asks for.';
  const next = [growStep(facts, 'To make it larger')];
  return { state: 'Ok', reason: 'AtRest', summary, details, next };
}

function due(facts: ClaimFacts, plan: ClaimPlan & GrowPlan, outlook: Outlook): Finding {
  const { claim } = facts;
  const target = formatQuantity(plan.targetBytes);
  if (plan.refusal) {
    const needed = readableBytes(plan.targetBytes - quotaChargeOf(claim));
    return quotaObstacle(facts, [`Growing to ${target} takes ${needed} more.`]);
  }
  const cause = `${plan.because}.`;
  const { steps = [], owners = [] } = plan.grant ?? {};
  const others = steps
    .map((it) => it.facts.claim.metadata.name)
    .filter((name) => name !== claim.metadata.name);
  const details = [
    ...(others.length > 0 ? [`It grows together with ${someOf(others)}.`] : []),
    ...owners.map(
      ({ owner }) => `That takes ${target} in ${owner.field} of ${describeOwner(owner)}.`,
    ),
    ...caveatOf(outlook, 'It may get less, or nothing'),
  ];
  if (plan.action === 'recommend') {
    return {
      state: 'Ok',
      reason: 'GrowthRecommended',
      needsAction: true,
      summary: `The claim should grow to ${target}: ${cause}`,
      details: ['Its policy only recommends.', ...details],
      next: [growStep(facts, 'Follow the recommendation', target)],
    };
  }
  return {
    state: 'Ok',
    reason: 'GrowthDue',
    summary: `The claim is due to grow to ${target}: ${cause}`,
    details: ['The growth controller acts at its next measurement, if it runs.', ...details],
    next: [step('If nothing happens, see whether Stowage runs', 'stowage', 'status')],
  };
}

function caveatOf({ unchecked }: Outlook, opening: string): string[] {
  if (unchecked.length === 0) return [];
  return [`${opening}, since this command could not check ${unchecked.join(', or ')}.`];
}

function noUsage(facts: ClaimFacts, message: string): Finding {
  const { pods, usage, nowMs } = facts;
  if (!usage && facts.whyUnmeasured) {
    const summary = 'The claim cannot grow by itself while its volume cannot be measured.';
    return { state: 'Blocked', reason: 'Unmeasured', summary, next: [describeStep(facts)] };
  }
  if (!usage && !facts.isUsageKnown) {
    return {
      state: 'Ok',
      reason: 'UsageUnread',
      summary: 'No resize is requested. Whether one is due is unknown: usage could not be read.',
      details: ['The operator may still see it. --usage-source names another source.'],
    };
  }
  const mounter = pods?.find(
    ({ status }) =>
      status?.phase === 'Running' && nowMs - (timeOf(status.startTime) ?? 0) > FIRST_MEASUREMENT_MS,
  );
  const finding = {
    reason: 'NoUsage',
    summary: 'The claim cannot grow by itself while there is no usage data for it.',
  };
  if (!mounter) {
    const details = pods?.length === 0 ? [message, 'No pod uses the claim.'] : [message];
    return { ...finding, state: 'Ok', details };
  }
  const stats = `/api/v1/nodes/${mounter.spec?.nodeName ?? ''}/proxy/stats/summary`;
  return {
    ...finding,
    state: 'Blocked',
    details: [message, `Pod ${mounter.metadata.name} has it mounted.`],
    next: [step('See what kubelet reports', 'kubectl', 'get', '--raw', stats)],
  };
}

function asRecorded(facts: ClaimFacts, blockage: Blockage): Finding {
  const source = `That is what the operator last recorded, in the annotation ${GROWTH_BLOCKED}.`;
  return blocked(facts, blockage, [source]);
}

function blocked(facts: ClaimFacts, blockage: Blockage, details: readonly string[]): Finding {
  const { reason } = blockage;
  const message = textOf(blockage);
  if (reason === 'Moving') {
    // The move says for itself when it is stuck, but a manual one may wait until the volume is full.
    const usage = ownUsageOf(facts);
    const needsAction = usage !== undefined && percentUsed(usage) >= NEARLY_FULL_PERCENT;
    const summary = needsAction ? `The volume is nearly full. ${message}` : message;
    const next = curesFor(facts, reason, message);
    return { state: 'Ok', reason, needsAction, summary, details, next };
  }
  if (reason === 'Refused' && quotesQuotaRefusal(message)) {
    return quotaObstacle(facts, [message, ...details]);
  }
  const obstacle = reason === 'ClassForbids' ? classObstacle(facts) : undefined;
  if (obstacle) return { ...obstacle, details: [...(obstacle.details ?? []), ...details] };
  // That message ends with a `stowage grow`.
  const flags = reason === 'SharedFileSystem' ? ownerFlags(facts) : [];
  const summary = [message, ...flags.filter((flag) => !message.includes(flag))].join(' ');
  return { state: 'Blocked', reason, summary, details, next: curesFor(facts, reason, message) };
}
