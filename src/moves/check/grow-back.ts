// What Stowage's own growth will do to the claim once it is on the new volume.
import { timestamp } from '../../base/clock.js';
import { unlessMalformed } from '../../base/errors.js';
import { requestOf } from '../../claims/claim.js';
import { MOVE } from '../../claims/moving.js';
import { firstOn } from '../../growth/owners/field-path.js';
import type { GrowthCluster } from '../../growth/plan/cluster.js';
import { awaitsInitialSize, groupOf, INITIAL_GROUP_BY } from '../../growth/plan/groups.js';
import { listedCluster } from '../../growth/plan/listed-cluster.js';
import { wishToFollow } from '../../growth/plan/wishes.js';
import { smaller } from '../../growth/policy/amount.js';
import { AUTORESIZER, underCeilings, type RuleFacts } from '../../growth/policy/rules.js';
import { CLAIM_SIZES, claimSizesOf } from '../../growth/stateful-sets/plan.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { lastingMetadataOf } from '../claims.js';
import type { FillLimits, Finding } from '../kind.js';
import { namesOf } from '../plan/steps.js';
import { changeOf, nextVolumeOf, type CheckFacts } from './facts.js';
import { finding, type Findings } from './finding.js';
import { limitsFor, OWNER_LIMIT_PERCENT } from './limits.js';
import { makerOf } from './manifests.js';

/** The namespace as growth will see it after the move. */
interface Future {
  readonly cluster: GrowthCluster;
  readonly own: RuleFacts;
}

export function judgeGrowth(facts: CheckFacts): Findings {
  const future = futureOf(facts);
  const sized = claimSizesFinding(facts, future);
  const isSizedAtOnce = makerOf(facts)?.hasReplica && canExpand(future);
  return {
    refusals: [
      isSizedAtOnce ? sized : undefined,
      unlessMalformed(() => whyBehindGroup(facts, future)),
      whyAlwaysShort(future),
    ],
    warnings: [isSizedAtOnce ? undefined : sized, unlessMalformed(() => leadsGroup(facts, future))],
  };
}

export function limitsOf(facts: CheckFacts): FillLimits {
  const limits = limitsFor(futureOf(facts).own);
  const { object, ownership } = facts.owner ?? {};
  if (!firstOn(object, ownership?.lookup?.growsItselfIf ?? [])) return limits;
  return { ...limits, usedPercent: Math.min(limits.usedPercent, OWNER_LIMIT_PERCENT) };
}

function futureOf(facts: CheckFacts): Future {
  const { move, nowMs, namespace, classes = [], policies = [], statefulSets, claimOwners } = facts;
  const { storageClassName, size: storage } = nextVolumeOf(facts);
  const { annotations = {}, ...metadata } = lastingMetadataOf(move, facts.claim);
  const claim: PersistentVolumeClaim = {
    metadata: {
      ...metadata,
      creationTimestamp: timestamp(nowMs),
      annotations: Object.fromEntries(Object.entries(annotations).filter(([key]) => key !== MOVE)),
    },
    spec: { storageClassName, resources: { requests: { storage } } },
    status: { phase: 'Bound', capacity: { storage } },
  };
  const others = (facts.claims ?? []).filter((it) => it.metadata.name !== metadata.name);
  const cluster = listedCluster({
    ...{ nowMs, classes, statefulSets, claimOwners },
    // Without the namespace's labels, a command would take the wrong policy for the claim's.
    policies: namespace || !policies.some(({ spec }) => spec.namespaceSelector) ? policies : [],
    claims: [claim, ...others],
    namespaces: namespace && [namespace],
    observedOf: () => ({}),
  });
  return { cluster, own: cluster.factsOf(claim) ?? { claim } };
}

/** False also if the class could not be read. */
function canExpand({ own }: Future): boolean {
  return own.storageClass?.allowVolumeExpansion === true;
}

function claimSizesFinding(facts: CheckFacts, { own }: Future): Finding | undefined {
  const { next, bytes, isShrunk } = changeOf(facts);
  const maker = makerOf(facts);
  const annotated = maker && claimSizesOf(maker.set).get(maker.name);
  if (!isShrunk || !annotated) return undefined;
  const { limitBytes = annotated } = unlessMalformed(() => underCeilings(own.ceilings)) ?? {};
  if (smaller(annotated, limitBytes) <= bytes) return undefined;
  return finding(
    'ClaimSizesWouldGrowBack',
    `The annotation ${CLAIM_SIZES} of the StatefulSet ${maker.set.metadata.name} says ${maker.name}=${formatQuantity(annotated)}, which would grow the claim ${own.claim.metadata.name} back.`,
    `Change it to ${maker.name}=${next.size}, or take that entry out.`,
  );
}

function whyBehindGroup(facts: CheckFacts, future: Future): Finding | undefined {
  const { cluster, own } = future;
  const wish = wishToFollow(cluster, own);
  if (!wish) return undefined;
  const { name } = own.claim.metadata;
  const size = formatQuantity(wish.wantedBytes);
  // pvc-autoresizer's webhook would make it ask for more than its volume has, so it would never bind.
  if (awaitsInitialSize(own.claim, cluster.nowMs)) {
    return finding(
      'GroupWouldGrowBack',
      `The claim ${name} would be raised to ${size} as soon as it is created again, to match its group.`,
      `Take the annotation ${INITIAL_GROUP_BY} off the claim.`,
    );
  }
  if (!changeOf(facts).isShrunk || wish.onlyRecommends || !canExpand(future)) return undefined;
  return finding(
    'GroupWouldGrowBack',
    `The GrowthPolicy ${own.policy?.metadata.name ?? ''} would grow the claim ${name} back to ${size} at once, since the claims with its value of ${own.policy?.spec.groupBy ?? ''} keep one size.`,
    `Until all of them have moved, take groupBy out of the policy, or give them the annotation ${AUTORESIZER}storage_limit: "0".`,
  );
}

function leadsGroup(facts: CheckFacts, { cluster, own }: Future): Finding | undefined {
  const { next, bytes, isResized, isShrunk } = changeOf(facts);
  if (!isResized || isShrunk || own.policy?.spec.mode === 'Recommend') return undefined;
  const behind = groupOf(cluster, own)
    .map(({ claim }) => claim)
    .filter((claim) => requestOf(claim).bytes < bytes);
  if (behind.length === 0) return undefined;
  return finding(
    'GroupWouldFollow',
    `The GrowthPolicy ${own.policy?.metadata.name ?? ''} keeps one size for the group, so it may grow ${namesOf(behind)} to ${next.size} too.`,
    'If that is not wanted, take groupBy out of the policy first.',
  );
}

function whyAlwaysShort({ own }: Future): Finding | undefined {
  if (limitsFor(own).usedPercent > 0) return undefined;
  return finding(
    'ThresholdWouldGrowBack',
    `The claim ${own.claim.metadata.name} would be grown at once, since even an empty volume of ${requestOf(own.claim).text} is past its threshold.`,
    `Choose a larger size, or change the annotation ${AUTORESIZER}threshold or the policy's usedAbove.`,
  );
}
