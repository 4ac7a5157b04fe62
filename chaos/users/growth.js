import { growthPolicies } from 'stowage/growth';
import { BARREN, EMPTY } from '../check/growth.js';
import { capacityOf } from '../check/history.js';
import { LARGEST_BYTES } from '../stage/backend.js';
import { createVolumes, storedClaim } from './claims.js';
import { KEPT } from './edits.js';

export const LARGEST_BUDGET = 50;
const Gi = 1n << 30n;
const EXT4 = { overheadPercent: 2, reservedPercent: 5 };

/** For each policy, its volumes and how their backends behave. */
const VOLUMES = {
  limited: {
    ideal: {},
    restored: { trueBytes: 2n * Gi, traits: EXT4 },
    'node-lagging': { traits: { ...EXT4, lagMs: 2500 } },
  },
  budgeted: {
    inodeless: { traits: { inodes: 'None' } },
    drifting: { traits: { drift: { bytes: 1n << 17n, periodMs: 20_000 } } },
    'node-rounded': { traits: { ...EXT4, roundTo: 3n * Gi } },
  },
  roomy: { empty: { labels: EMPTY } },
  [BARREN]: {
    'never-grown': { traits: { neverGrows: true, drift: { bytes: 1n << 17n, periodMs: 20_000 } } },
    'quota-on-full-disk': { traits: { backingBytes: Gi } },
    'shared-disk': { traits: { sharedDiskBytes: 50n * Gi } },
  },
};

/** By default, it selects the claims whose label `policy` has its name. */
export const createPolicy = ({ client }, name, spec) =>
  client.create(growthPolicies, {
    metadata: { name, labels: KEPT },
    spec: { selector: { matchLabels: { policy: name } }, ...spec },
  });

/** Volumes that fill at once, under a limit and a budget that their owner raises bit by bit. */
export async function growthUser(cluster, random) {
  const { client, nodes } = cluster;
  let limitGib = 2;
  let resizes = 1;
  const specs = {
    limited: () => ({ increase: '2Gi', limit: `${limitGib}Gi` }),
    budgeted: () => ({ increase: '1Gi', limit: '100Gi', budget: { resizes, per: '24h' } }),
    roomy: () => ({ limit: '100Gi' }),
    [BARREN]: () => ({ increase: '1Gi', limit: '100Gi' }),
  };
  const claims = [];
  for (const [policy, spec] of Object.entries(specs)) {
    await createPolicy(cluster, policy, spec());
    for (const [name, { labels, ...backend }] of Object.entries(VOLUMES[policy])) {
      claims.push({ name, labels: { policy, ...labels }, node: nodes[0], ...backend });
    }
  }
  await createVolumes(cluster, claims);

  const allHave = (policy, gib) =>
    claims
      .filter(({ labels }) => labels.policy === policy)
      .every((claim) => capacityOf(storedClaim(cluster, claim)) >= gib * 2 ** 30);

  return {
    pauseMs: 3000,
    // Only once the last allowance is nearly used, or a slow machine would never catch up.
    async edit() {
      const [name, stepGib] = [random.pick(['limited', 'budgeted']), random.between(1, 3)];
      if (name === 'budgeted' && allHave(name, resizes)) {
        resizes = Math.min(resizes + 1, LARGEST_BUDGET);
      } else if (name === 'limited' && allHave(name, limitGib - 1)) {
        limitGib = Math.min(limitGib + stepGib, LARGEST_BYTES / 2 ** 30);
      }
      await client.patch(growthPolicies, { name }, { spec: specs[name]() });
    },
  };
}
