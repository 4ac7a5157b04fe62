import type { Finding, MoverSettings, MoveVolume } from '../kind.js';
import { judgeDryRuns, whyOverQuota, type DryRuns } from './admission.js';
import { whyNotMovable, whyNotReplaceable } from './claim-rules.js';
import { judgeDifferences, whyNoClass } from './class-rules.js';
import { nextClassOf, nextVolumeOf, presentVolumeOf, type CheckFacts } from './facts.js';
import { finding, type Findings } from './finding.js';
import { judgeGrowth, limitsOf } from './grow-back.js';
import { judgeManifests } from './manifests.js';
import { moverSettingsOf, noLiveCopy, userUnknown } from './mover-settings.js';
import { judgeOwner } from './owner-rules.js';
import { judgePods, whyNoHold } from './pod-rules.js';
import { placementOf, type Placement } from './reach.js';
import type { Verdict } from './verdict.js';

/** A refusal after which neither the other rules nor dry runs would make sense. */
export function whyHopeless(facts: CheckFacts): Finding | undefined {
  return whyNotMovable(facts) ?? (facts.stage === 'start' ? whyNoClass(facts) : undefined);
}

/** Every rule of a check. It is pure. */
export function judgeMove(facts: CheckFacts, dryRuns: DryRuns): Verdict {
  const hopeless = whyHopeless(facts);
  if (hopeless) return { refusals: [hopeless], warnings: [] };
  const isRollback = facts.stage === 'rollback';
  const settings = moverSettingsOf(facts);
  const placement = isRollback ? {} : placementOf(facts, settings);
  const afterwards = [judgeOwner(facts), judgeGrowth(facts), judgeManifests(facts)];
  const { isOperator, policies, claimOwners, statefulSets } = facts;
  const isGuess = !isOperator && !(policies && claimOwners && statefulSets);
  const found: Findings[] = [
    judgeUnread(facts, dryRuns),
    { refusals: [whyNoHold(facts), whyNotReplaceable(facts), whyOverQuota(facts)] },
    { refusals: [placement.refusal] },
    judgePods(facts),
    // Nothing that can be mended afterwards stands between a user and the old volume.
    ...(isRollback || isGuess ? afterwards.map(asWarnings) : afterwards),
    { refusals: [dryRuns.needsUser && !dryRuns.user ? userUnknown(facts) : undefined] },
    isRollback ? {} : { warnings: [noLiveCopy(facts)] },
    facts.stage === 'start' ? judgeDifferences(facts) : {},
  ];
  const verdict = combined([...found, withoutRepeats(judgeDryRuns(facts, dryRuns), found)]);
  if (isRollback || verdict.refusals.length > 0) return verdict;

  const mover: MoverSettings = {
    ...settings,
    // The node on which the workload last ran may be gone.
    ...(settings.nodeName && placement.node && { nodeName: placement.node.metadata.name }),
    user: dryRuns.user,
    usesDefaultResources: dryRuns.usesDefaultResources,
  };
  if (facts.stage === 'cutover') return { ...verdict, mover };
  const target = targetOf(facts, placement);
  const terms = { source: presentVolumeOf(facts), target, limits: limitsOf(facts) };
  return { ...verdict, terms, mover };
}

/** A class that waits for a pod learns the node from the scheduler. */
function targetOf(facts: CheckFacts, { node }: Placement): MoveVolume {
  const { volumeBindingMode = 'Immediate', provisioner } = nextClassOf(facts) ?? {};
  const isProvisioned = provisioner !== undefined && provisioner !== 'kubernetes.io/no-provisioner';
  const selectedNode = isProvisioned && volumeBindingMode === 'Immediate' && node?.metadata.name;
  return { ...nextVolumeOf(facts), ...(selectedNode && { selectedNode }) };
}

export function judgeUnread(
  { isOperator, unread }: Pick<CheckFacts, 'isOperator' | 'unread'>,
  dryRuns?: DryRuns,
): Findings {
  const rights = [...new Set([...unread, ...(dryRuns?.unread ?? [])])].sort().join(', ');
  if (!rights) return {};
  if (isOperator) {
    const message = `Stowage cannot check the move, because its account may not ${rights}.`;
    const advice = 'Apply the roles of this release, with the controller moves.';
    return { refusals: [finding('CannotCheck', message, advice)] };
  }
  const message = `Some checks were left out, because you may not ${rights}.`;
  const advice = 'The operator checks this before it changes anything.';
  return { warnings: [finding('NotChecked', message, advice)] };
}

function asWarnings({ refusals = [], warnings = [] }: Findings): Findings {
  return { warnings: [...refusals, ...warnings] };
}

/** A rule that has foreseen the API server's answer has said it better. */
function withoutRepeats({ refusals = [], warnings }: Findings, earlier: Findings[]): Findings {
  const reasons = combined(earlier).refusals.map(({ reason }) => reason);
  const isForeseen = (reason = ''): boolean =>
    reason === 'EvictionRefused'
      ? reasons.some((it) => it.includes('Budget'))
      : reasons.includes(reason);
  return { refusals: refusals.filter((it) => !isForeseen(it?.reason)), warnings };
}

export function combined(found: readonly Findings[]): Verdict {
  return {
    refusals: found.flatMap(({ refusals = [] }) => refusals).filter((it) => it !== undefined),
    warnings: found.flatMap(({ warnings = [] }) => warnings).filter((it) => it !== undefined),
  };
}
