import { beforeAll, describe, expect, test } from 'vitest';
import { eventually, testClient, useCluster } from '../../../test/support/cluster.js';
import {
  createOwner,
  exampleOf,
  minimalCrd,
  minimalOwnerCrds,
  ownerExamples,
  ownershipOf,
  realOwnerCrds,
} from '../../../test/support/owners.js';
import { customResourceDefinitions } from '../../kube/resources.js';
import { defineResource, resourceName } from '../../kube/resource.js';
import { raiseOwnerCommand } from './advice.js';
import { builtInOwners } from './built-in.js';
import { claimOwnerKind } from './kind.js';
import { raiseOwner } from './raise.js';
import { ownerReadRules, ownerWriteRules } from './rbac.js';
import { readOwner } from './read.js';
import { resourceAt } from './row.js';

const GI = 2n ** 30n;
const REAL_CRDS = process.env.STOWAGE_OWNER_CRDS;
const autoscalers = resourceAt(builtInOwners.get('elasticsearch').autoscaler.resource);
const written = ownerExamples.filter(({ writes }) => writes !== 'Claims');
const jbod = exampleOf('strimzi', 'volume 0');

function useOwners(crds) {
  const cluster = useCluster();
  const accounts = {};
  beforeAll(async () => {
    await cluster.installCrds(...crds());
    const rights = {
      none: [],
      reader: ownerReadRules,
      writer: [...ownerReadRules, ...ownerWriteRules([...builtInOwners.keys()])],
    };
    for (const [name, clusterRules] of Object.entries(rights)) {
      accounts[name] = await cluster.controlPlane.createAccount({
        namespace: 'stowage',
        name,
        clusterRules,
      });
    }
  });

  /** An owner of 10Gi, and the calls of an account with those rights. */
  async function setUp(example, { as = 'writer', ...options } = {}) {
    const namespace = await cluster.createNamespace();
    const created = await createOwner(cluster.client, example, { namespace, ...options });
    const client = testClient(accounts[as].connection);
    const ownership = ownershipOf(example, { namespace });
    return {
      created,
      namespace,
      read: async (purpose = 'Update') => ({
        ...ownership,
        ...(await readOwner(client, ownership, { purpose })),
      }),
      raise: (owner, bytes, call = {}) => raiseOwner(client, owner, bytes, call),
      live: () => cluster.client.get(example.resource, created.metadata),
      edit: (patch, call) => cluster.client.patch(example.resource, created.metadata, patch, call),
      remove: () => cluster.client.delete(example.resource, created.metadata),
    };
  }
  return { cluster, setUp };
}

/** What depends on the operators' schemas. */
function testEachRow({ cluster, setUp }) {
  test.for(written)('$row: $fieldAsRead is read, and is all that is raised', async (example) => {
    const { read, raise, live, created } = await setUp(example);
    const owner = await read();
    expect(owner).toMatchObject({ field: example.fieldAsRead, sizeBytes: 10n * GI });
    expect([owner.obstacle, owner.growsItself, owner.doubt]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(await raise(owner, 12n * GI)).toEqual({ outcome: 'Raised' });
    const { spec } = await live();
    expect(spec).toMatchObject(example.spec('12Gi'));
    expect(JSON.stringify(spec).replace('"12Gi"', '"10Gi"')).toBe(JSON.stringify(created.spec));
  });

  test.for(ownerExamples.filter(({ writes }) => writes === 'Claims'))(
    '$row: the advice names the field, and the owner is not read',
    async (example) => {
      const { read, created } = await setUp(example, { as: 'none' });
      const owner = await read();
      expect([owner.object, owner.obstacle, owner.doubt]).toEqual([
        undefined,
        undefined,
        undefined,
      ]);
      expect(await raiseOwner(cluster.client, { ...owner, object: created }, 12n * GI, {})).toEqual(
        { outcome: 'Raised' },
      );
      expect((await cluster.client.get(example.resource, created.metadata)).spec).toMatchObject(
        example.spec('12Gi'),
      );
    },
  );

  test.for(['crunchy-postgres', 'percona-postgres'])(
    '%s grows the volumes that have a limit',
    async (row) => {
      const { read, edit, namespace } = await setUp(exampleOf(row), { as: 'reader' });
      const limit = (volume) => [
        {
          op: 'add',
          path: `/spec/instances/1/${volume}/resources/limits`,
          value: { storage: '1Ti' },
        },
      ];
      await edit(limit('walVolumeClaimSpec'), { type: 'json' });
      expect((await read('Respect')).growsItself).toBeUndefined();
      await edit(limit('dataVolumeClaimSpec'), { type: 'json' });
      expect(await read('Respect')).toMatchObject({
        namespace,
        growsItself:
          'spec.instances[name=main].dataVolumeClaimSpec.resources.limits.storage is set',
      });
    },
  );

  test('Percona’s storageScaling says who grows the claims', async () => {
    const { read, edit } = await setUp(exampleOf('percona-mongodb'), { as: 'reader' });
    const set = (storageScaling) =>
      edit({ spec: { storageScaling } }, { fieldValidation: 'Strict' });
    await set({ autoscaling: { enabled: true } });
    expect((await read('Respect')).growsItself).toBe(
      'spec.storageScaling.autoscaling.enabled is true',
    );
    await set({ autoscaling: { enabled: false }, enableVolumeScaling: false });
    expect(await read()).toMatchObject({
      writes: 'Owner',
      growsItself: undefined,
      obstacle: expect.stringMatching(/would grow no claim; set .*enableVolumeScaling/),
    });
    await set({ enableExternalAutoscaling: true });
    expect((await read('Respect')).writes).toBe('Claims');
    expect((await read()).obstacle).toBeUndefined();
  });

  test('only an autoscaler of this cluster’s storage grows its claims', async () => {
    const { read, namespace } = await setUp(exampleOf('elasticsearch'), { as: 'reader' });
    const scale = (name, target, ranges) =>
      cluster.client.create(
        autoscalers,
        {
          metadata: { namespace, name },
          spec: {
            elasticsearchRef: { name: target },
            policies: [
              {
                name: 'data',
                roles: ['data'],
                resources: { nodeCount: { min: 1, max: 3 }, ...ranges },
              },
            ],
          },
        },
        { fieldValidation: 'Strict' },
      );
    const range = { min: '10Gi', max: '20Gi' };
    await scale('other', 'logs', { storage: range });
    await scale('memory', 'db', { memory: range });
    expect((await read('Respect')).growsItself).toBeUndefined();
    await scale('disks', 'db', { storage: range });
    expect((await read('Respect')).growsItself).toContain('the ElasticsearchAutoscaler disks');
  });

  test('a node pool lists its brokers', async () => {
    const { read, edit } = await setUp(jbod);
    expect((await read()).ordinals).toBeUndefined();
    await edit({ status: { nodeIds: [0, 4] } }, { subresource: 'status' });
    expect((await read()).ordinals).toEqual([0, 4]);
  });
}

describe('on minimal CRDs', () => {
  const world = useOwners(() => [...minimalOwnerCrds, claimOwnerKind.crd]);
  const { cluster, setUp } = world;
  testEachRow(world);

  test('a dry run, and a size that is not larger, write nothing', async () => {
    const { read, raise, live, created } = await setUp(jbod);
    expect(await raise(await read(), 12n * GI, { dryRun: true })).toEqual({ outcome: 'Raised' });
    expect(await raise(await read(), 9n * GI)).toEqual({ outcome: 'Raised' });
    expect(await live()).toEqual(created);
  });

  const volumes = (...list) => ({
    spec: { storage: { volumes: list.map(([id, size]) => ({ id, size })) } },
  });

  test.for([
    ['a larger size', ({ edit }) => edit(volumes([1, '7Gi'], [0, '50Gi']))],
    ['another entry in its place', ({ edit }) => edit(volumes([0, '10Gi'], [1, '10Gi']))],
    ['a shorter list', ({ edit }) => edit(volumes([0, '10Gi']))],
    [
      'a new owner of that name',
      ({ remove, namespace }) =>
        remove().then(() => createOwner(cluster.client, jbod, { namespace })),
    ],
  ])('a raise does not overwrite %s', async ([, change]) => {
    const it = await setUp(jbod);
    const owner = await it.read();
    const changed = await change(it);
    expect(await it.raise(owner, 12n * GI)).toEqual({ outcome: 'Changed' });
    expect(await it.live()).toEqual(changed);
  });

  test('a change elsewhere in the owner is no reason to read it again', async () => {
    const { read, raise, edit } = await setUp(jbod);
    const owner = await read();
    await edit({ spec: { replicas: 5 } });
    expect(await raise(owner, 12n * GI)).toEqual({ outcome: 'Raised' });
  });

  test('an owner that is being deleted, or has gone, is not raised', async () => {
    const { read, raise, edit, remove } = await setUp(jbod);
    const owner = await read();
    await edit({ metadata: { finalizers: ['example.com/hold'] } });
    await remove();
    expect((await read()).obstacle).toBe('It is being deleted.');
    await edit({ metadata: { finalizers: null } });
    expect((await read()).obstacle).toContain('no such KafkaNodePool');
    expect(await raise(owner, 12n * GI)).toEqual({ outcome: 'Changed' });
  });

  test.for([[{}], ['large'], ['0'], [null]])('the size %j is an obstacle', async ([size]) => {
    const { read, raise } = await setUp(exampleOf('strimzi'), { size });
    const why = 'It has no size in spec.storage.size.';
    expect((await read()).obstacle).toBe(why);
    expect(await raise(await read(), GI)).toEqual({ outcome: 'Refused', why });
  });

  test('a size may be a plain number', async () => {
    const { read, raise } = await setUp(exampleOf('vmsingle'), { size: 2 ** 33 });
    expect((await read()).sizeBytes).toBe(8n * GI);
    expect(await raise(await read(), 9n * GI)).toEqual({ outcome: 'Raised' });
  });

  test('a missing right is named, with the cure', async () => {
    const crunchy = exampleOf('crunchy-postgres');
    const reader = await setUp(crunchy, { as: 'reader' });
    expect(await reader.raise(await reader.read(), 12n * GI, { dryRun: true })).toEqual({
      outcome: 'Refused',
      why: expect.stringMatching(
        /may not patch postgresclusters.* Add crunchy-postgres to --owners/,
      ),
    });
    expect((await (await setUp(jbod, { as: 'reader' })).read()).obstacle).toMatch(
      /may not get kafkanodepools.* Add strimzi to --owners/,
    );
    for (const [example, right] of [
      [crunchy, 'get postgresclusters'],
      [exampleOf('elasticsearch'), 'list elasticsearchautoscalers'],
    ]) {
      const { doubt, obstacle } = await (await setUp(example, { as: 'none' })).read('Respect');
      expect([doubt, obstacle]).toEqual([expect.stringContaining(right), undefined]);
    }
  });

  test.for([exampleOf('strimzi'), jbod, exampleOf('cloudnative-pg', 'wal')])(
    'the command for $fieldAsRead works',
    async (example) => {
      const { read, live } = await setUp(example);
      const [, ...args] = raiseOwnerCommand(await read(), 12n * GI);
      expect(await cluster.controlPlane.kubectl(args)).toMatchObject({ code: 0 });
      expect((await live()).spec).toEqual(example.spec('12Gi'));
    },
  );

  test('a kind is read and raised at the version that is served, and a refusal is quoted', async () => {
    const resource = defineResource({
      ...jbod.resource,
      group: 'old.example.com',
      version: 'v1beta2',
    });
    const crd = minimalCrd(resource);
    const size = { type: 'string', enum: ['10Gi', '12Gi'] };
    const within = (properties) => ({
      type: 'object',
      'x-kubernetes-preserve-unknown-fields': true,
      properties,
    });
    crd.spec.versions[0].schema.openAPIV3Schema = within({
      spec: within({ storage: within({ size }) }),
    });
    await cluster.installCrds(crd);
    const namespace = await cluster.createNamespace();
    await createOwner(cluster.client, { ...exampleOf('strimzi'), resource }, { namespace });
    const ownership = {
      ...ownershipOf(exampleOf('strimzi'), { namespace }),
      resource: defineResource({ ...resource, version: 'v1' }),
    };
    const owner = {
      ...ownership,
      ...(await readOwner(cluster.client, ownership, { purpose: 'Update' })),
    };
    expect(await raiseOwner(cluster.client, owner, 11n * GI, {})).toEqual({
      outcome: 'Refused',
      why: expect.stringContaining('Unsupported value: "11Gi"'),
    });
    expect(await raiseOwner(cluster.client, owner, 12n * GI, {})).toEqual({ outcome: 'Raised' });
  });

  test('without the autoscalers’ CRD, nothing grows by itself', async () => {
    const { read } = await setUp(exampleOf('elasticsearch'), { as: 'reader' });
    await cluster.client.delete(customResourceDefinitions, { name: resourceName(autoscalers) });
    await eventually(async () => !(await cluster.client.serves(autoscalers)));
    const { growsItself, doubt } = await read('Respect');
    expect([growsItself, doubt]).toEqual([undefined, undefined]);
  });

  test('the API server takes each built-in row as a ClaimOwner', async () => {
    for (const [name, spec] of [...builtInOwners, ['off', { disabled: true }]]) {
      const options = { dryRun: true, fieldValidation: 'Strict' };
      const stored = await cluster.client.create(
        claimOwnerKind,
        { metadata: { name }, spec },
        options,
      );
      expect(stored.spec).toEqual(spec);
    }
  });

  test.for([
    [{ volumes: undefined }, 'needs resource, nameLabel, writes and volumes'],
    [{ writes: 'owner' }, 'spec.writes'],
    [{ nameLabel: 'a b' }, 'spec.nameLabel'],
    [{ volumes: [{ sizeFields: ['metadata.name'] }] }, 'sizeFields[0]'],
    [{ volumes: [{ sizeFields: ['spec.a[id=<id>].size'] }] }, 'needs a claimName'],
    [{ volumes: [{ sizeFields: ['spec.size'], claimName: 'data-{' }] }, 'claimName'],
    [{ resource: { ...jbod.resource, versions: ['v1'], plural: 'pools/status' } }, 'plural'],
  ])('the API server refuses a ClaimOwner with %j', async ([change, message]) => {
    const spec = { ...builtInOwners.get('strimzi'), ...change };
    await expect(
      cluster.client.create(claimOwnerKind, { metadata: { name: 'bad' }, spec }),
    ).rejects.toThrow(message);
  });
});

describe('on the operators’ own CRDs', () => {
  if (REAL_CRDS) testEachRow(useOwners(() => realOwnerCrds(REAL_CRDS)));
  else test('each row', ({ skip }) => skip('set STOWAGE_OWNER_CRDS to a folder that holds them'));
});
