import { unlessMalformed } from '../../base/errors.js';
import { payersOf } from '../../growth/policy/match.js';
import { resourceName } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { claimsUsedBy } from '../../claims/pods.js';
import { GapReader } from '../reader.js';
import { backgroundOf, diagnoseClaim, limitOf } from './diagnosis.js';
import { claimFactsIn, type ClaimFacts } from './facts.js';
import { lastSeenMs } from './finding.js';
import type { ClusterState } from '../cluster-state.js';
import { distinctGaps, type Gap } from '../collection.js';
import type { Explanation } from '../views.js';

/**
 * Explains one claim, or gives `undefined` if it does not exist. Beyond `state` it reads the claim
 * and its owner afresh, and its namespace's pods, quotas and Events; those that it may not read become gaps.
 *
 * @param claimKey `namespace/name`.
 * @throws if the claim is not in `state` and cannot be read.
 */
export async function explainClaim(
  state: ClusterState,
  claimKey: string,
  signal: AbortSignal,
): Promise<Explanation | undefined> {
  const claim = await readClaim(state, claimKey, signal);
  if (!claim) return undefined;
  const { name, namespace, uid = '' } = claim.metadata;
  const { volumes, classes, namespaces, policies, leases, measurements, planning } = state;
  const gaps: Gap[] = [volumes, classes, policies, leases].flatMap(({ gap }) => gap ?? []);
  const facts = await factsWithOwners(state, claim, signal);
  if (policies.isRead && !facts.isPolicyKnown && namespaces.gap) gaps.push(namespaces.gap);

  const reader = new GapReader(state.client, signal);
  const [pods, quotas, events] = await Promise.all([
    reader.list(kinds.pods, {
      namespace,
      fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed',
    }),
    reader.list(kinds.resourceQuotas, { namespace }),
    reader.list(kinds.events, { namespace, fieldSelector: `involvedObject.uid=${uid}` }),
  ]);
  gaps.push(...reader.gaps);
  const allFacts = {
    ...facts,
    pods: pods?.filter((pod) => claimsUsedBy(pod).includes(name)),
    quotas,
    events: events?.sort((a, b) => lastSeenMs(b) - lastSeenMs(a)),
  };
  if (!facts.usage) gaps.push(...measurements.gaps);
  const ownerKind = facts.owner && resourceName(facts.owner.resource);
  gaps.push(...planning.owners.gaps.filter(({ what }) => what === ownerKind));
  if (limitOf(facts) !== undefined) {
    const headroom = payersOf(facts).flatMap((it) => planning.headroom.gapOf(it) ?? []);
    gaps.push(...planning.gaps, ...headroom);
  }

  const { reason, needsAction, summary, details, next } = diagnoseClaim(allFacts);
  return {
    reason,
    needsAction,
    summary,
    details: [...details, ...backgroundOf(allFacts)],
    next,
    gaps: distinctGaps(gaps).sort((a, b) => a.what.localeCompare(b.what)),
  };
}

function factsWithOwners(
  state: ClusterState,
  claim: kinds.PersistentVolumeClaim,
  signal: AbortSignal,
): Promise<ClaimFacts> {
  const { planning } = state;
  return planning.owners.settle(
    (ownerOf) => planning.sight(ownerOf, claim),
    (forecast) => {
      const facts = claimFactsIn(state, forecast)(claim);
      if (facts.isPolicyKnown) unlessMalformed(() => forecast.outlookOf(facts));
      return { ...facts, owner: forecast.ownerOf(claim, true) };
    },
    signal,
  );
}

/** A `get` needs no right to list, and keeps the managed fields, which date the request. */
async function readClaim(
  { client, claims }: ClusterState,
  claimKey: string,
  signal: AbortSignal,
): Promise<kinds.PersistentVolumeClaim | undefined> {
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9][a-z0-9.-]*)$/.exec(claimKey) ?? [];
  if (!name) return undefined;
  try {
    return await client.find(kinds.persistentVolumeClaims, { namespace, name }, { signal });
  } catch (error) {
    const listed = claims.get(claimKey);
    if (!listed || signal.aborted) throw error;
    return listed;
  }
}
