import { counted } from '../../base/text.js';
import type { RolloutStatus } from '../../drivers/rollout/schema.js';
import { describeFailure, isBackward, summaryOf } from '../../drivers/rollout/view.js';
import type { DriverFacts } from '../driver/facts.js';
import type { RolloutView } from '../views.js';
import { rolloutSteps, stagingOf } from './staging.js';

/** `undefined` unless the operator has reported a staged rollout. Pure. */
export function rolloutViewOf(facts: DriverFacts): RolloutView | undefined {
  const { status } = stagingOf(facts);
  if (!status) return undefined;
  const { observedGeneration, observedRetry, isPaused = false, batch = [], ...rest } = status;
  const words = { summary: summaryOf(status), progress: progressOf(status) };
  return { ...rest, isPaused, batch, ...words, next: rolloutSteps(facts) };
}

/** While a version is `Pending`, the counts are of the one before. */
function progressOf({ phase, nodes, updatedNodes = 0 }: RolloutStatus): string | undefined {
  if (nodes === undefined || phase === 'Pending') return undefined;
  const state = isBackward(phase) ? 'on the last good version' : 'updated';
  return `${updatedNodes} of ${counted(nodes, 'node')} ${state}`;
}

export function batchText({ batch }: RolloutView): string {
  return batch.map(({ node, step }) => `${node} (${step})`).join(', ');
}

/** Such as `Canary: 1 of 8 nodes updated; a (Soaking)`. */
export function stageLine(view: RolloutView): string {
  const parts = [view.progress, batchText(view)].filter(Boolean).join('; ');
  return `${phaseText(view)}: ${parts || view.summary}`;
}

export function phaseText({ phase, isPaused }: RolloutView): string {
  return isPaused ? `${phase} (paused)` : phase;
}

export function failureLine({ failure }: RolloutView): string | undefined {
  return failure && `The new version failed: ${describeFailure(failure)}`;
}

export function warningsIn({ warning, skippedNodes }: RolloutView): string[] {
  const skipped =
    skippedNodes && `Left as they are until they are ready: ${counted(skippedNodes, 'node')}`;
  return [warning, skipped].filter((it) => typeof it === 'string');
}
