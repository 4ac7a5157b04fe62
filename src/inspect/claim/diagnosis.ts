import { unlessMalformed, UserError } from '../../base/errors.js';
import { asksForMore } from '../../claims/phase.js';
import { readableBytes, readableSize } from '../../claims/readable-size.js';
import { rulesFor } from '../../growth/policy/rules.js';
import { capacityOf, classNameOf } from '../../claims/claim.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, someOf, type Finding } from './finding.js';
import { withFullness } from './fullness.js';
import { diagnoseGrowth, percentUsed } from './growth.js';
import { quotaNote } from './obstacles.js';
import { withOperatorFault } from './operator-fault.js';
import { relationsOf } from './relations.js';
import { diagnoseResize, volumeLost } from './resize.js';

/** What is happening to a claim. It is pure, and takes its decisions from the operator's plans. */
export function diagnoseClaim(facts: ClaimFacts): Required<Finding> {
  const finding = findingFor(facts);
  const { state, reason, summary, details = [], next = [] } = finding;
  const { needsAction = state === 'Stuck' || state === 'Blocked' } = finding;
  const { severity = needsAction ? 'Warning' : 'Info' } = finding;
  return { state, reason, needsAction, severity, summary, details, next };
}

/** The figures behind any diagnosis, as sentences. */
export function backgroundOf(facts: ClaimFacts): string[] {
  const { claim, driver, usage, policy } = facts;
  const className = classNameOf(claim);
  const limitBytes = limitOf(facts);
  const size = unlessMalformed(() => claim.status?.capacity && readableSize(capacityOf(claim)));
  const traits = [
    size && `capacity ${size}`,
    className && `class ${className}`,
    driver && `driver ${driver}`,
  ].filter(Boolean);
  const ruler = policy ? `the GrowthPolicy ${policy.metadata.name}` : 'its annotations';
  return [
    traits.length > 0 && `The claim has ${traits.join(', ')}.`,
    usage &&
      !usage.conflict &&
      `Its file system is ${percentUsed(usage)}% full, with ${readableBytes(usage.availableBytes)} free.`,
    !usage && facts.whyUnmeasured,
    limitBytes && `It follows ${ruler}, up to ${readableBytes(limitBytes)}.`,
    ...relationsOf(facts),
    unlessMalformed(() => quotaNote(facts)),
  ].filter((line) => typeof line === 'string');
}

/** The size beyond which the claim does not grow by itself, if it does and that is known. */
export function limitOf(facts: ClaimFacts): bigint | undefined {
  const rules = facts.isPolicyKnown ? unlessMalformed(() => rulesFor(facts)) : undefined;
  return typeof rules === 'object' ? rules.limitBytes : undefined;
}

function findingFor(facts: ClaimFacts): Finding {
  const { claim, pods = [] } = facts;
  if (claim.metadata.deletionTimestamp) {
    const users = someOf(pods.map(({ metadata }) => metadata.name));
    return {
      state: 'Pending',
      reason: 'Deleting',
      summary: 'The claim is being deleted, and goes once no pod uses it.',
      details: users ? [`It is used by ${users}.`] : [],
      next: [describeStep(facts)],
    };
  }
  if (claim.status?.phase === 'Lost') return volumeLost(facts);
  if (claim.status?.phase !== 'Bound') return unbound(facts);
  try {
    const finding = asksForMore(claim)
      ? diagnoseResize(facts)
      : withOperatorFault(facts, diagnoseGrowth(facts));
    return withFullness(facts, finding);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const summary = `A size cannot be read: ${error.message}.`;
    return { state: 'Stuck', reason: 'BadSize', summary, next: [describeStep(facts)] };
  }
}

function unbound(facts: ClaimFacts): Finding {
  const { storageClass, pods, events } = facts;
  const warning = events?.find(({ type }) => type === 'Warning');
  const details = [];
  if (warning) details.push(`${warning.reason ?? 'Warning'}: ${warning.message ?? ''}`);
  if (storageClass?.volumeBindingMode === 'WaitForFirstConsumer' && !pods?.length) {
    details.push('Its class makes the volume only once a pod that uses the claim is scheduled.');
  }
  return {
    state: 'Pending',
    reason: 'NotBound',
    needsAction: warning !== undefined,
    summary: 'The claim has no volume yet, so there is nothing to grow.',
    details,
    next: [describeStep(facts)],
  };
}
