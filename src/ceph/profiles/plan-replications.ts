import { indexBy } from '../../base/groups.js';
import type { ClientProfileReplication, PhaseStatus } from '../schema/profile.js';
import { compareText, inNameOrder } from './order.js';

/** The replications that name each profile. The first is accepted: the oldest, then by name. */
export function replicationGroups(
  replications: readonly ClientProfileReplication[],
): Map<string, ClientProfileReplication[]> {
  const oldestFirst = inNameOrder(replications).sort((a, b) =>
    compareText(a.metadata.creationTimestamp, b.metadata.creationTimestamp),
  );
  return indexBy(oldestFirst, ({ spec }) => [spec.localClientProfile]);
}

/** The status that each replication of a namespace should have, given the names of its profiles. */
export function planReplications(
  replications: readonly ClientProfileReplication[],
  profiles: ReadonlySet<string>,
): { replication: ClientProfileReplication; profile: string; status: PhaseStatus }[] {
  return [...replicationGroups(replications)].flatMap(([profile, group]) =>
    group.map((replication, rank) => {
      if (profiles.has(profile) && rank === 0) {
        return { replication, profile, status: { phase: 'Ready', message: 'accepted' } };
      }
      const reason = profiles.has(profile)
        ? `another ClientProfileReplication '${group[0]?.metadata.name}' is already active for localClientProfile '${profile}'`
        : `ClientProfile '${profile}' not found`;
      return {
        replication,
        profile,
        status: { phase: 'Rejected', message: `rejected: ${reason}` },
      };
    }),
  );
}
