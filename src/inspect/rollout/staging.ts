import { requestsOf } from '../../drivers/rollout/marks.js';
import type { RolloutStatus } from '../../drivers/rollout/schema.js';
import { settingsOf } from '../../drivers/rollout/settings.js';
import { step, type Step } from '../claim/finding.js';
import type { DriverFacts } from '../driver/facts.js';

/** What was asked of a driver's staged rollouts, and what the operator has answered. */
export interface Staging {
  readonly isStaged: boolean;
  /** As asked, whether or not the operator has seen it. */
  readonly isPaused: boolean;
  readonly status: RolloutStatus | undefined;
  /** Whether `status` answers the last request. For a driver that is not staged, none does. */
  readonly isCurrent: boolean;
  /** What is wrong with the settings. */
  readonly mistake: string | undefined;
}

export function stagingOf({ explainer, object, status: whole, workloads }: DriverFacts): Staging {
  const { spec, status, mistake } = explainer.rolloutOf?.(object, workloads) ?? {
    spec: object.spec?.rollout,
    status: whole.rollout,
  };
  const { isPaused, retry } = requestsOf(object);
  const isStaged = settingsOf(spec) !== undefined;
  const isCurrent = status
    ? isStaged &&
      status.observedGeneration === object.metadata.generation &&
      status.observedRetry === retry &&
      (status.isPaused ?? false) === isPaused
    : !isStaged;
  return { isStaged, isPaused, status, isCurrent, mistake };
}

const WHY = {
  status: 'Follow the rollout',
  resume: 'Let the rollout go on',
  retry: 'Change the spec, or mend the cause and try this version again',
};

export function rolloutStep(verb: keyof typeof WHY, { explainer, object }: DriverFacts): Step {
  const { name, namespace } = object.metadata;
  const self = `${explainer.resource.kind.toLowerCase()}/${name}`;
  return step(WHY[verb], 'stowage', 'rollout', verb, self, ...(namespace ? ['-n', namespace] : []));
}

/** What to run next about a staged rollout. Pure. */
export function rolloutSteps(facts: DriverFacts): Step[] {
  const { isStaged, isPaused, status, isCurrent } = stagingOf(facts);
  if (!isStaged || !status) return [];
  if (isPaused) return [rolloutStep('resume', facts)];
  if (isCurrent && status.phase === 'Complete') return [];
  return [rolloutStep(isCurrent && status.failure ? 'retry' : 'status', facts)];
}
