import { features } from '../features.js';
import type { Lease } from '../kube/resources.js';
import { matchesSelector } from '../kube/selectors.js';
import { isLive } from '../leases/liveness.js';
import { MEMBER_LABELS } from '../leases/member-labels.js';
import type { ReplicaView } from './views.js';

const OPERATOR_ELECTIONS = ['stowage', ...features.flatMap(({ elections }) => elections ?? [])];

/** The operator's processes, as their Leases show them. A lapsed Lease makes no leader. */
export function replicasOf(leases: readonly Lease[], nowMs: number): ReplicaView[] {
  const replicas = new Map<string, ReplicaView & { leads: string[] }>();
  const held = leases.flatMap((lease) => {
    const identity = lease.spec?.holderIdentity;
    const { namespace = '', name, labels = {} } = lease.metadata;
    const isMember = matchesSelector({ matchLabels: MEMBER_LABELS }, labels);
    return identity ? { identity, namespace, name, isMember, isLive: isLive(lease, nowMs) } : [];
  });
  for (const { identity, namespace, isLive } of held.filter(({ isMember }) => isMember)) {
    replicas.set(identity, { namespace, identity, isLive, leads: [] });
  }
  for (const { identity, namespace, name, isLive } of held.filter(({ isMember }) => !isMember)) {
    if (!replicas.has(identity) && OPERATOR_ELECTIONS.includes(name)) {
      replicas.set(identity, { namespace, identity, isLive, leads: [] });
    }
    if (isLive) replicas.get(identity)?.leads.push(name);
  }
  return [...replicas.values()]
    .map((replica) => ({ ...replica, leads: replica.leads.sort() }))
    .sort((a, b) => a.namespace.localeCompare(b.namespace) || a.identity.localeCompare(b.identity));
}
