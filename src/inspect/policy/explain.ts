import { UserError } from '../../base/errors.js';
import { groupBy } from '../../base/groups.js';
import { counted, nearest, printable } from '../../base/text.js';
import { faultOfPolicy } from '../../growth/health/verdict.js';
import { isPolicyFlaw } from '../../growth/policy/conditions.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import type { Client } from '../../kube/client.js';
import { step, type Step } from '../claim/finding.js';
import { ClusterState, type Measuring } from '../cluster-state.js';
import { growthVerdictOf } from '../growth.js';
import type { Explanation, Remark } from '../views.js';
import { ignoredOwnersIn } from './flaws.js';
import { gapsOf } from './gaps.js';
import { readSurvey } from './survey.js';
import { policyViewOf } from './view.js';
import type { ClaimRef, PolicyExplanation, PolicyView } from './views.js';

const HINTS_SHOWN = 3;

/** Explains a live policy, or throws a hint at what was meant. */
export async function aboutPolicy(
  client: Client,
  name: string,
  measuring: Measuring,
  signal: AbortSignal,
): Promise<PolicyExplanation> {
  const state = await ClusterState.create(client, { ...measuring, hasChains: false });
  const { planning, policies, measurements } = state;
  await state.read(signal);
  signal.throwIfAborted();
  await planning.headroom.ask(policies.list(), signal);
  const survey = await readSurvey(state, signal);
  const policy = survey.forecast.sight.policies.find(({ metadata }) => metadata.name === name);
  if (!policy) throw new UserError(printable(whyMissing(state, name)));
  const view = policyViewOf(policy, survey, (claim) => measurements.whyUnmeasured(claim));
  const gaps = gapsOf(state, survey, [policy]);
  const verdict = growthVerdictOf(state);
  const fault = verdict && faultOfPolicy(verdict, name);
  const { reason, needsAction, summary, next } = findingOf(policy, view, fault, gaps.length > 0);
  const conditions = policy.status?.conditions ?? [];
  const isOld = policy.status && policy.status.observedGeneration !== policy.metadata.generation;
  return {
    reason,
    needsAction,
    summary,
    details: [
      ...(fault && fault.reason !== reason ? [fault.message] : []),
      ...(conditions.length === 0 ? ['No operator has given it a status yet.'] : []),
      ...(isOld ? ['Its status describes an earlier spec.'] : []),
      ...ignoredOwnersIn(survey.forecast).map(({ message }) => message),
    ],
    conditions: conditions.map(({ type, status, reason, message }) => ({
      type,
      status,
      reason,
      message,
    })),
    policy: view,
    next: [...next, ...hintsOf(view)],
    gaps,
  };
}

function whyMissing({ policies }: ClusterState, name: string): string {
  const { gap } = policies;
  if (gap) return `cannot tell whether ${name} exists: ${gap.what}: ${gap.why}`;
  const near = nearest(
    name,
    policies.list().map(({ metadata }) => metadata.name),
  );
  const hint = near
    ? `did you mean growthpolicy/${near}?`
    : 'kubectl get growthpolicies lists them, and stowage diff -f previews one from a file';
  return `there is no GrowthPolicy ${name}; ${hint}`;
}

function findingOf(
  { metadata }: GrowthPolicy,
  view: PolicyView,
  fault: Remark | undefined,
  hasGaps: boolean,
): Omit<Explanation, 'details' | 'gaps'> {
  const { name, warnings, grows, recommends, unmeasured, withEnoughRoom } = view;
  // Such a claim grows again by itself, and its move says when someone has to act.
  const blocked = view.blocked.filter(({ reason }) => reason !== 'Moving');
  const needing = (
    reason: string,
    summary: string,
    ...next: Step[]
  ): ReturnType<typeof findingOf> => ({
    reason,
    needsAction: true,
    summary,
    next,
  });
  const calm = (reason: string, summary: string): ReturnType<typeof findingOf> => ({
    reason,
    needsAction: false,
    summary,
    next: [],
  });
  const claims = ({ length }: readonly unknown[]): string => counted(length, 'claim');
  const flaw = warnings.find(({ reason }) => isPolicyFlaw(reason));
  if (metadata.deletionTimestamp)
    return calm('Deleting', 'The policy is being deleted, and no claim follows it.');
  if (flaw)
    return needing(
      flaw.reason,
      flaw.message,
      step('Mend the policy', 'kubectl', 'edit', 'growthpolicy', name),
    );
  if (fault) {
    const summary = `The operator cannot grow its claims. ${fault.message}`;
    return needing(fault.reason, summary, step('See how the operator fares', 'stowage', 'status'));
  }
  if (blocked.length > 0)
    return needing('ClaimsBlocked', `${claims(blocked)} should grow and cannot.`);
  if (recommends.length > 0)
    return needing(
      'GrowthRecommended',
      `${claims(recommends)} should grow, which is only recommended.`,
    );
  if (grows.length > 0)
    return calm('GrowthDue', `${claims(grows)} should grow at the operator’s next measurement.`);
  if (view.blocked.length > 0)
    return calm('GrowthDue', `${claims(view.blocked)} should grow once a move has cut over.`);
  if (hasGaps)
    return calm(
      'PartlyRead',
      'Whether any claim should grow is unknown, since not all could be read.',
    );
  if (unmeasured.length > 0)
    return calm(
      'NoUsage',
      `Whether any claim should grow is unknown, with no measurement of ${claims(unmeasured)}.`,
    );
  return withEnoughRoom + view.passedOver.length + view.matched > 0
    ? calm('EnoughRoom', 'No claim needs to grow now.')
    : calm('NoClaims', 'No claim follows the policy.');
}

/** One claim for each reason. */
function hintsOf({ blocked, recommends, unmeasured }: PolicyView): Step[] {
  const firsts = groupBy(blocked, ({ reason }) => reason).map(([first]) => first);
  const explain = (why: string, { name, namespace }: ClaimRef): Step =>
    step(why, 'stowage', 'explain', `pvc/${name}`, '-n', namespace);
  return [
    ...firsts.map((ref) => explain(`See what to do about ${ref.reason}`, ref)),
    ...recommends.slice(0, 1).map((ref) => explain('See how to follow a recommendation', ref)),
    ...unmeasured.slice(0, 1).map((ref) => explain('See why a claim has no measurement', ref)),
  ].slice(0, HINTS_SHOWN);
}
