// Whether the quota and admission let the move create and evict what it must.
import { classNameOf, requestOf } from '../../claims/claim.js';
import { quotaRefusing } from '../../claims/quota.js';
import { quotesQuotaRefusal } from '../../claims/refusal-text.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { bindingSpecOf, lastingMetadataOf, spareMetadataOf, targetClaimOf } from '../claims.js';
import type { Finding, MoverSettings } from '../kind.js';
import { nextVolumeOf, spareClaimOf, type CheckFacts } from './facts.js';
import { finding, type Findings } from './finding.js';

/** What the dry runs were told. A text is the API server's refusal. */
export interface DryRuns {
  /** What the caller may not even try. */
  readonly unread: readonly string[];
  readonly target?: string | PersistentVolumeClaim | undefined;
  readonly successor?: string | undefined;
  readonly kept?: string | undefined;
  /** By the pod's name. */
  readonly evictions?: ReadonlyMap<string, string> | undefined;
  readonly mover?: string | undefined;
  /** Set if admission refuses a mover that runs as root. */
  readonly needsUser?: boolean | undefined;
  readonly usesDefaultResources?: boolean | undefined;
  readonly user?: MoverSettings['user'];
}

/** Only these may answer differently to Stowage's account than to a user's. */
const MAY_DEPEND_ON_CALLER = /admission webhook|ValidatingAdmissionPolicy|cannot set /;

export interface PlannedClaims {
  /** The one that the data is copied to, or that holds the next volume now. */
  readonly spare: PersistentVolumeClaim;
  /** The workload's, on the next volume. */
  readonly successor: PersistentVolumeClaim;
  /** The one that the present volume gets. */
  readonly kept: PersistentVolumeClaim;
}

export function plannedClaimsOf(facts: CheckFacts): PlannedClaims {
  const { move, claim, stage } = facts;
  const existing = stage === 'start' ? undefined : spareClaimOf(facts);
  const spare = existing ?? targetClaimOf(move, claim, nextVolumeOf(facts));
  const keptMetadata = spareMetadataOf(move, stage === 'rollback' ? 'target' : 'source');
  // Admission may allow only claims that name no volume.
  const spec = { volumeName: 'not-made-yet', ...bindingSpecOf(spare) };
  return {
    spare,
    successor: { metadata: lastingMetadataOf(move, claim), spec },
    kept: { metadata: keptMetadata, spec: bindingSpecOf(claim) },
  };
}

export function whyOverQuota(facts: CheckFacts): Finding | undefined {
  const { stage, claim, quotas = [] } = facts;
  const { spare, successor, kept } = plannedClaimsOf(facts);
  // Later the quota counts both claims already, but it may have been lowered since.
  const over =
    stage === 'rollback'
      ? quotaRefusing(successor, quotas, [claim, spare])
      : (quotaRefusing(successor, quotas, stage === 'start' ? [] : [spare]) ??
        quotaRefusing(kept, quotas, [claim]));
  if (!over) return undefined;
  const { quota, resource, hard, used, enough } = over;
  const need = stage === 'start' ? 'hold both volumes' : 'let the claims be created again';
  return finding(
    'OverQuota',
    `The ResourceQuota ${quota} does not ${need}: it allows ${hard} of ${resource}, and ${used} is used.`,
    `Raise ${resource} to ${enough} until the kept volume is gone.`,
  );
}

export function judgeDryRuns(facts: CheckFacts, dryRuns: DryRuns): Findings {
  const { target, successor, kept, evictions = new Map<string, string>(), mover } = dryRuns;
  const { name } = facts.claim.metadata;
  const exempt = "Change that rule, or exempt Stowage's account from it.";
  const answers = [
    typeof target === 'string' &&
      refused('NewClaimRefused', 'the claim for the new volume', target, exempt),
    successor && refused('ClaimRefused', `to create the claim ${name} again`, successor, exempt),
    kept && refused('ClaimRefused', 'the claim that keeps the old volume', kept, exempt),
    mover && refused('MoverRefused', "the mover's pod", mover, exempt),
    ...[...evictions].map(([pod, answer]) =>
      refused(
        'EvictionRefused',
        `to evict the pod ${pod}`,
        answer,
        'Change what forbids it, or stop the workload yourself until the move has cut over.',
      ),
    ),
  ].filter((it) => typeof it === 'object');
  const isSure = ({ message }: Finding): boolean =>
    facts.isOperator || !MAY_DEPEND_ON_CALLER.test(message);
  return {
    refusals: [
      typeof target === 'object' ? whyRewritten(facts, target) : undefined,
      ...answers.filter(isSure),
    ],
    warnings: answers
      .filter((it) => !isSure(it))
      .map((it) => ({
        ...it,
        advice: `The operator checks this with its own account. ${it.advice ?? ''}`,
      })),
  };
}

function refused(reason: string, what: string, answer: string, advice: string): Finding {
  const message = `The API server would refuse ${what}: ${answer.replace(/\.$/, '')}.`;
  return quotesQuotaRefusal(answer)
    ? finding('OverQuota', message, 'Raise that quota for the time of the move.')
    : finding(reason, message, advice);
}

function whyRewritten(facts: CheckFacts, answer: PersistentVolumeClaim): Finding | undefined {
  const { spare } = plannedClaimsOf(facts);
  const [size, className] = [requestOf(answer), classNameOf(answer)];
  if (size.bytes === requestOf(spare).bytes && className === classNameOf(spare)) return undefined;
  return finding(
    'NewClaimRewritten',
    `A mutating admission webhook or policy would give the new claim ${size.text} and the class ${className ?? ''}.`,
    'Ask for that size and class, or change that rule.',
  );
}
