import { expandSecretOf, mayBeCredentials } from '../../expansion/failure-advice.js';
import type { ExplainedFailure } from '../../expansion/prediction.js';
import { isOnNode } from '../../claims/pods.js';
import { readableSize } from '../../claims/readable-size.js';
import { capacityOf, requestOf, stateOf, type Size } from '../../claims/claim.js';
import { controllerOf } from '../../kube/object.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, growStep, kubectlStep, ownerStep, someOf, step } from './finding.js';
import type { Finding, Step } from './finding.js';
import { hasResizerLeft, resizerNote, resizerStep } from './resizer.js';

/** For a claim whose latest call, for `target`, has failed. */
export function diagnoseFailure(
  facts: ClaimFacts,
  change: string,
  target: Size,
  failure: ExplainedFailure,
): Finding {
  const { details = [], ...finding } = findingFor(facts, change, target, failure);
  const absence = hasResizerLeft(facts) ? [resizerNote(facts)] : [];
  return {
    state: 'Stuck',
    ...finding,
    details: [`The resizer says: ${failure.message}`, ...absence, ...details],
  };
}

export function targetNotes({ claim }: ClaimFacts, target: Size): string[] {
  return target.bytes === requestOf(claim).bytes
    ? []
    : [`${readableSize(target)} is finished first, because the backend may have reached it.`];
}

export function driverLogStep(facts: ClaimFacts): Step {
  return resizerStep(facts, 'Find the driver’s controller, and read its log');
}

function findingFor(
  facts: ClaimFacts,
  change: string,
  target: Size,
  failure: ExplainedFailure,
): Omit<Finding, 'state'> {
  const { claim, owner } = facts;
  const { cause } = failure;
  const floor = readableSize(capacityOf(claim));
  const smaller = `a size that the backend takes, above ${floor}`;
  const refusal = `The backend refused to grow the volume to ${readableSize(target)}`;
  const retry = (why: string): Step => growStep(facts, why, typable(requestOf(claim)));
  const mending = [
    ...(mayBeCredentials(failure.kind, cause) ? secretSteps(facts) : []),
    driverLogStep(facts),
    retry('Once the cause is mended, try again at once'),
  ];
  switch (cause) {
    case 'in-use':
      return waitingForPodsToStop(facts, change);
    case 'size':
      return {
        reason: 'BackendRefused',
        summary: `${refusal}.`,
        details: [
          `A resize cannot be cancelled: the request must stay above ${floor}.`,
          ...(stateOf(claim) === undefined
            ? [
                'Before Kubernetes 1.32 it cannot be lowered at all: retain the volume, and bind a new claim to it.',
              ]
            : []),
        ],
        next: [
          // `stowage grow` never lowers an owner, whose operator would put its own size back.
          owner?.writes === 'Owner'
            ? ownerStep(owner, `Set ${owner.field} to ${smaller}`, 'edit')
            : growStep(facts, `Ask for ${smaller}`),
        ],
      };
    case 'credentials':
      return {
        reason: 'BackendDenied',
        summary: `The resize ${change} has failed on the driver’s credentials.`,
        details: targetNotes(facts, target),
        next: mending,
      };
    case 'earlier-change':
      return {
        reason: 'BackendBusy',
        summary: `The resize ${change} waits, because the backend takes no change so soon after the last one.`,
        details: [
          'EBS can take six hours a TiB to optimize a volume, and limits how often one is changed.',
          'The resize is tried again until it succeeds. Free some space meanwhile, and grow in larger steps.',
        ],
        next: [retry('Once the backend is done, try again at once')],
      };
    case 'unknown':
      return failure.kind === 'infeasible'
        ? {
            reason: 'BackendRefused',
            summary: `${refusal}, perhaps not because of the size.`,
            next: mending,
          }
        : {
            reason: 'BackendFailing',
            summary: `The resize ${change} has failed, and is tried again until it succeeds.`,
            details: targetNotes(facts, target),
            next: [driverLogStep(facts)],
          };
  }
}

function waitingForPodsToStop(facts: ClaimFacts, change: string): Omit<Finding, 'state'> {
  const names = facts.pods?.filter(isOnNode).map(({ metadata }) => metadata.name);
  return {
    reason: 'WaitingForPodToStop',
    summary: `The resize ${change} waits for its pods to stop: the driver does not grow a volume in use.`,
    details: [
      ...(names ? [`It is used by ${someOf(names)}.`] : []),
      'The resize resumes when the last has ended. A pod that is only deleted may be replaced first.',
    ],
    next: [stopStep(facts)],
  };
}

/** `stowage grow` takes only sizes with a unit, so any other is rounded up to a MiB. */
function typable({ bytes, text }: Size): string {
  return /[kKMGTPE]i?$/.test(text) ? text : `${((bytes - 1n) >> 20n) + 1n}Mi`;
}

function secretSteps({ volume }: ClaimFacts): Step[] {
  const secret = expandSecretOf(volume);
  if (!secret) return [];
  const words = ['describe', 'secret', secret.name, '-n', secret.namespace ?? ''];
  return [step('Check the Secret that the driver is given', 'kubectl', ...words)];
}

function stopStep(facts: ClaimFacts): Step {
  const pod = facts.pods?.find(isOnNode);
  if (!pod) return describeStep(facts);
  const owner = controllerOf(pod);
  if (owner?.kind !== 'StatefulSet') {
    const why = 'See what runs the pod, and stop that';
    return kubectlStep(facts, why, 'describe', 'pod', pod.metadata.name);
  }
  const why = 'See how to stop the pod. Scaling down deletes claims if whenScaled is Delete';
  return kubectlStep(facts, why, 'get', 'statefulset', owner.name, '-o', 'yaml');
}
