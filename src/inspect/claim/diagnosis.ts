import { unlessMalformed, UserError } from '../../base/errors.js';
import { asksForMore } from '../../claims/phase.js';
import { readableBytes, readableSize } from '../../claims/readable-size.js';
import { rulesFor } from '../../growth/policy/rules.js';
import { capacityOf, classNameOf } from '../../claims/claim.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, type Finding } from './finding.js';
import { withFullness } from './fullness.js';
import { diagnoseGrowth, percentUsed } from './growth.js';
import { quotaNote } from './obstacles.js';
import { withOperatorFault } from './operator-fault.js';
import { relationsOf } from './relations.js';
import { diagnoseResize } from './resize.js';

/** What is happening to a bound claim's size. It is pure, and takes its decisions from the operator's plans. */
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
  try {
    const finding = asksForMore(facts.claim)
      ? diagnoseResize(facts)
      : withOperatorFault(facts, diagnoseGrowth(facts));
    return withFullness(facts, finding);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const summary = `A size cannot be read: ${error.message}.`;
    return { state: 'Stuck', reason: 'BadSize', summary, next: [describeStep(facts)] };
  }
}
