import { defineResource, persistentVolumeClaims } from 'stowage';
import { growthPolicies } from 'stowage/growth';
import { installCrds } from 'stowage/testing';
import { minimalCrd } from '#testing/minimal-crd';
import { EMPTY } from '../check/growth.js';
import { requestOf } from '../check/history.js';
import { ownerSizeOf } from '../check/moments.js';
import { createVolumes, gibOf, storedClaim } from './claims.js';
import { keepEditing, KEPT } from './edits.js';
import { createPolicy } from './growth.js';

const POLICY = 'owned';
const LARGEST_TOTAL_GIB = 300;
const REPLICAS = 3;
const namespace = 'default';

const resourceOf = (group, kind) =>
  defineResource({
    group,
    version: 'v1',
    kind,
    plural: `${kind.toLowerCase()}s`,
    namespaced: true,
  });

/** Stowage raises the claims of the first and then it, and only the second itself. */
const OWNERS = [
  {
    resource: resourceOf('postgresql.cnpg.io', 'Cluster'),
    name: 'pg',
    spec: { instances: REPLICAS, storage: { size: '1Gi' } },
    claimName: (ordinal) => `pg-${ordinal}`,
    labels: { 'cnpg.io/cluster': 'pg', 'cnpg.io/pvcRole': 'PG_DATA' },
  },
  {
    resource: resourceOf('kafka.strimzi.io', 'KafkaNodePool'),
    name: 'brokers',
    spec: {
      storage: { type: 'jbod', volumes: [{ id: 0, type: 'persistent-claim', size: '1Gi' }] },
    },
    claimName: (ordinal) => `data-0-kafka-brokers-${ordinal}`,
    labels: {
      'strimzi.io/kind': 'Kafka',
      'strimzi.io/cluster': 'kafka',
      'strimzi.io/pool-name': 'brokers',
    },
  },
];

/** Two owners under `owners: Update` and one total, each with two full volumes and an empty one. */
export async function ownerUser(cluster, random, defer) {
  const { client, nodes } = cluster;
  let totalGib = 12;
  const total = () => ({ totalLimit: `${totalGib}Gi` });
  await installCrds(
    client,
    OWNERS.map(({ resource }) => minimalCrd(resource)),
  );
  await createPolicy(cluster, POLICY, {
    owners: 'Update',
    increase: '1Gi',
    limit: '1Ti',
    ...total(),
  });
  const claims = [];
  for (const [index, owner] of OWNERS.entries()) {
    const { resource, name, spec, claimName } = owner;
    await client.create(resource, { metadata: { namespace, name, labels: KEPT }, spec });
    const labels = { policy: POLICY, ...owner.labels };
    claims.push(
      { owner, name: claimName(0), labels, node: nodes[2 * index] },
      { owner, name: claimName(1), labels, node: nodes[2 * index + 1] },
      { owner, name: claimName(2), labels: { ...labels, ...EMPTY } },
    );
  }
  await createVolumes(cluster, claims);

  // The operators go on after the users have stopped.
  const stopping = new AbortController();
  const follow = () => Promise.all(claims.map((claim) => followOwner(cluster, claim)));
  const operating = keepEditing({ edit: follow, pauseMs: 300 }, stopping.signal);
  defer(() => (stopping.abort(), operating));

  let serial = 0;
  return {
    pauseMs: 2000,
    async edit() {
      const [stepGib, { resource, name }] = [random.between(2, 6), random.pick(OWNERS)];
      const isUsedUp = gibOf(cluster, claims) + REPLICAS > totalGib;
      if (isUsedUp && totalGib < LARGEST_TOTAL_GIB) totalGib += stepGib;
      await client.patch(growthPolicies, { name: POLICY }, { spec: total() });
      await client.patch(resource, { namespace, name }, { status: { serial: ++serial } });
    },
  };
}

/** As both operators do, it raises a claim that is smaller than its owner asks. */
async function followOwner(cluster, claim) {
  const { resource, name } = claim.owner;
  const owner = cluster.history.get(resource.kind, { namespace, name });
  const stored = storedClaim(cluster, claim);
  if (!owner || !stored || requestOf(stored) >= ownerSizeOf(owner)) return;
  const path = '/spec/resources/requests/storage';
  const patch = [
    { op: 'test', path, value: stored.spec.resources.requests.storage },
    { op: 'replace', path, value: `${ownerSizeOf(owner) / 2 ** 20}Mi` },
  ];
  await cluster.client
    .patch(persistentVolumeClaims, stored.metadata, patch, { type: 'json' })
    // The test has failed, since Stowage was first.
    .catch((error) => (error.code === 422 ? undefined : Promise.reject(error)));
}
