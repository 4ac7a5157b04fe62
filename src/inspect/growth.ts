import {
  GROWTH_HEALTH,
  parseHealth,
  TOLD_IN_LEASES,
  type Fault,
} from '../growth/health/replica-health.js';
import { verdictOf, type Verdict } from '../growth/health/verdict.js';
import { isPolicyFlaw } from '../growth/policy/conditions.js';
import type { GrowthPolicy } from '../growth/policy/policy.js';
import type { Lease } from '../kube/resources.js';
import { isLive } from '../leases/liveness.js';
import { MEMBER_VERSION } from '../leases/member-labels.js';
import { findCondition } from '../runtime/conditions.js';
import type { ClusterState } from './cluster-state.js';
import { replicasOf } from './replicas.js';
import type { GrowthView } from './views.js';

/** A running operator gives a new policy its status well within this time. */
const FIRST_STATUS_MS = 60_000;
const NO_OPERATOR: Fault = {
  reason: 'NoOperator',
  message:
    'There is a GrowthPolicy, but no Lease shows a live replica of Stowage that runs growth. Install Stowage, or read why its pods do not run. If they do, restart them with growth among their --controllers.',
};

/** How growth fares in the operator, whatever this command can measure. `undefined` if it is not in use. */
export function growthVerdictOf({ leases, policies, client }: ClusterState): Verdict | undefined {
  const nowMs = client.clock.now();
  const live = leases.list().filter((lease) => isLive(lease, nowMs));
  const notes = live.flatMap(({ metadata }) => metadata.annotations?.[GROWTH_HEALTH] ?? []);
  const replicas = parseHealth(notes);
  const active = policies.list().filter(({ metadata }) => !metadata.deletionTimestamp);
  if (replicas.length > 0) {
    const verdict = verdictOf(replicas);
    // While replicas come and go, the policies hold what was last known.
    const isOpen = verdict.figures === 'Unknown' && verdict.faults.length === 0;
    return isOpen ? { ...verdict, faults: active.flatMap(recordedFault) } : verdict;
  }

  const isUnserved = ({ metadata, status }: GrowthPolicy): boolean =>
    !status && nowMs - Date.parse(metadata.creationTimestamp ?? '') > FIRST_STATUS_MS;
  const isAbsent = leases.isRead && notes.length === 0 && !hasOlderReplica(live, nowMs);
  const isDeserted = active.some((it) => isUnserved(it) || (isAbsent && !mayWorkWithoutLease(it)));
  const faults = [...(isDeserted ? [NO_OPERATOR] : []), ...active.flatMap(recordedFault)];
  return faults.length > 0 ? { figures: 'Unknown', source: '', faults } : undefined;
}

export function growthViewOf(verdict: Verdict): GrowthView {
  const { figures, source, faults, harmless } = verdict;
  const byMessage = new Map(faults.map(({ reason, message }) => [message, { reason, message }]));
  const problems = [...byMessage.values()];
  const news = {
    Arrive: { reason: 'FiguresArrive', message: `Figures arrive from the source ${source}.` },
    Empty: {
      reason: 'NoVolumes',
      message: `The source ${source} has figures for no claim. Only a mounted volume has them, and kubelet takes a few minutes over its first.`,
    },
    Unknown: { reason: 'Starting', message: `The first reading of ${source} has not ended.` },
    Missing: undefined,
  }[figures];
  const aside = harmless && {
    reason: 'NodeUnread',
    message: `No claim that should grow is known to depend on this. ${harmless.message}`,
  };
  return {
    needsAction: problems.length > 0,
    problems,
    notes: [source ? news : undefined, aside].flatMap((note) => note ?? []),
  };
}

/** A program built on the library need not have a Lease, and then only its policies speak for it. */
function mayWorkWithoutLease(policy: GrowthPolicy): boolean {
  const ready = findCondition(policy.status?.conditions, 'Ready');
  if (!ready || ready.message.endsWith(TOLD_IN_LEASES)) return false;
  return recordedFault(policy).length === 0;
}

/** One that says nothing of growth, although it may run it. */
function hasOlderReplica(live: readonly Lease[], nowMs: number): boolean {
  const telling = live.filter(({ metadata }) => metadata.annotations?.[MEMBER_VERSION]);
  const identities = new Set(telling.map(({ spec }) => spec?.holderIdentity));
  return replicasOf(live, nowMs).some(({ identity }) => !identities.has(identity));
}

/** For when the Leases do not tell. A policy's own flaw is no fault of the operator. */
function recordedFault({ metadata, status }: GrowthPolicy): Fault[] {
  const ready = findCondition(status?.conditions, 'Ready');
  if (ready?.status !== 'False' || isPolicyFlaw(ready.reason)) return [];
  return [{ reason: ready.reason, message: ready.message, policies: [metadata.name] }];
}
