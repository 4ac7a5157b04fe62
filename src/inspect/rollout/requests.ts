import { isBackward } from '../../drivers/rollout/view.js';
import type { DriverFacts } from '../driver/facts.js';
import { stagingOf } from './staging.js';
import { whyNotManaged } from './standing.js';

export type Verb = 'pause' | 'resume' | 'retry';

/** Why the request makes no sense, to follow the driver's name. Pure. */
export function refusalOf(verb: Verb, facts: DriverFacts): string | undefined {
  const { isStaged, isPaused, status, isCurrent, mistake } = stagingOf(facts);
  // A pause that was left behind can always be removed.
  if (verb === 'resume') return isPaused ? undefined : 'is not paused';
  if (mistake) return `has a mistake: ${mistake}`;
  if (!isStaged) {
    const setting = facts.explainer.stagedBy ?? 'spec.rollout.strategy to Staged';
    return `is not staged, so there is nothing to ${verb}; set ${setting}`;
  }
  if (verb === 'pause') return isPaused ? 'is already paused' : undefined;
  const state = whyNotManaged(facts);
  if (state) return `is ${state}, so nothing is tried`;
  if (isPaused) return 'is paused; run stowage rollout resume first';
  if (!status || !isCurrent) {
    return 'has a change that no operator has seen yet; follow it with stowage rollout status';
  }
  return status.failure ? undefined : `has no failed version; its rollout is ${status.phase}`;
}

/** What the caller may not expect of a request that was made. Pure. */
export function remarksOn(verb: Verb, facts: DriverFacts): string[] {
  const { status } = stagingOf(facts);
  return [
    facts.lacksOperator && 'No operator is running, so this takes effect once one does',
    verb === 'pause' && status && isBackward(status.phase) && 'A pause holds up no rollback',
    verb === 'resume' &&
      status?.failure &&
      'A version that has failed is tried again only if the spec has changed, or after a retry',
  ].filter((it) => typeof it === 'string');
}
