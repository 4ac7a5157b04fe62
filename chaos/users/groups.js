import { statefulSets } from 'stowage';
import { growthPolicies } from 'stowage/growth';
import { EMPTY } from '../check/growth.js';
import { createClaim, createStatefulSet, createVolumes, gibOf } from './claims.js';
import { createPolicy } from './growth.js';

const SET = { namespace: 'default', name: 'db' };
const MOST_REPLICAS = 6;
const LARGEST_LIMIT_GIB = 200;
const EDITS_PER_JOIN = 25;

/** A StatefulSet's claims as a group, whose limit rises bit by bit and which is scaled up. */
export async function groupUser(cluster, random) {
  const { client, nodes } = cluster;
  const labels = { policy: 'grouped', group: SET.name };
  const member = (ordinal, more) => ({
    name: `data-${SET.name}-${ordinal}`,
    labels: { ...labels, ...EMPTY },
    ...more,
  });
  let limitGib = 2;
  let replicas = 3;
  const limit = () => ({ limit: `${limitGib}Gi` });
  await createPolicy(cluster, labels.policy, { groupBy: 'group', increase: '1Gi', ...limit() });
  const members = [
    member(0, { labels, node: nodes[0] }),
    member(1, { labels, node: nodes[1] }),
    member(2, { node: nodes[2] }),
  ];
  const leftovers = [member(MOST_REPLICAS), member(MOST_REPLICAS + 1, { gib: 500 })];
  await createVolumes(cluster, [...members, ...leftovers]);
  await createStatefulSet(cluster, { ...SET, replicas });

  let edits = 0;
  return {
    pauseMs: 3000,
    async edit() {
      const stepGib = random.between(1, 3);
      if (edits >= 1 + EDITS_PER_JOIN * (replicas - 3) && replicas < MOST_REPLICAS) {
        await client.patch(statefulSets, SET, { spec: { replicas: replicas + 1 } });
        await createClaim(cluster, member(replicas++));
      }
      edits++;
      const isUsedUp = gibOf(cluster, members) >= members.length * limitGib;
      if (isUsedUp && limitGib < LARGEST_LIMIT_GIB) limitGib += stepGib;
      await client.patch(growthPolicies, { name: labels.policy }, { spec: limit() });
    },
  };
}
