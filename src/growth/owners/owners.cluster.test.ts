import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { eventually, testClient, uniqueName } from '../../../test/support/cluster.js';
import { filled, useGrowth } from '../../../test/support/growth-cluster.js';
import {
  claimMetadata,
  createOwner,
  exampleOf,
  minimalOwnerCrds,
  ownerExamples,
  ownershipOf,
  realOwnerCrds,
} from '../../../test/support/owners.js';
import { formatQuantity } from '../../kube/quantity.js';
import { customResourceDefinitions } from '../../kube/resources.js';
import { defineResource, resourceName } from '../../kube/resource.js';
import { minimalCrd } from '../../testing/minimal-crd.js';
import { growthRules } from '../rbac.js';
import { raiseOwnerCommand } from './advice.js';
import { builtInOwners } from './built-in.js';
import { claimOwnerKind } from './kind.js';
import { raiseOwner } from './raise.js';
import { ownerWriteRules } from './rbac.js';
import { readOwner } from './read.js';
import { resourceAt } from './row.js';
import { sizeIn } from './size.js';

const GI = 2n ** 30n;
const REAL_CRDS = process.env.STOWAGE_OWNER_CRDS;
const autoscalers = resourceAt(builtInOwners.get('elasticsearch').autoscaler.resource);
const written = ownerExamples.filter(({ writes }) => writes !== 'Claims');
const jbod = exampleOf('strimzi', 'volume 0');

function useOwners(install) {
  const growth = useGrowth();
  const { cluster } = growth;
  const accounts = {};
  beforeAll(async () => {
    await install(cluster);
    const rights = {
      none: [],
      reader: growthRules,
      writer: [...growthRules, ...ownerWriteRules([...builtInOwners.keys()])],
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

  /** Growth under a policy, with each example's owner and two of its claims, of which the first fills. */
  async function growing(examples, spec, { as = 'writer', prepare = undefined } = {}) {
    const world = await growth.setUp();
    await world.policy(spec);
    const create = async (example) => {
      const owner = await setUp(example);
      const metadata = [0, 1].map((ordinal) => claimMetadata(example, { ...owner, ordinal }));
      const distinct = metadata.slice(0, example.claim.includes('#') ? 2 : 1);
      const claims = await Promise.all(distinct.map(({ name, ...it }) => world.claim(name, it)));
      await prepare?.(owner);
      claims[0].report(filled('10Gi', 90));
      const state = async () => ({
        row: `${example.row} ${example.fieldAsRead}`,
        owner: formatQuantity(sizeIn(await owner.live(), ownershipOf(example)).bytes),
        claims: await Promise.all(claims.map((claim) => claim.request())),
        reason: (await claims[0].blockage())?.split(':')[0],
      });
      return { ...owner, claims, state };
    };
    const owners = await Promise.all(examples.map(create));
    world.start({ connection: accounts[as].connection });
    /** `expected(example)` gives the owner's size, the two claims' requests, and the reason. */
    const reaches = async (expected) => {
      const states = () => Promise.all(owners.map(({ state }) => state()));
      const wanted = examples.map((example, at) => {
        const [owner, first, second, reason] = expected(example);
        const claims = [first, second].slice(0, owners[at].claims.length);
        return { row: `${example.row} ${example.fieldAsRead}`, owner, claims, reason };
      });
      await expect.poll(states, { interval: 250 }).toEqual(wanted);
      // Growth keeps looking at owners that it has raised, so it is never idle.
      const later = await world.claim(uniqueName('later'));
      later.report(filled('10Gi', 90));
      await later.reaches('12Gi');
      expect(await states()).toEqual(wanted);
    };
    return { ...owners[0], reaches };
  }
  return { cluster, setUp, growing };
}

const CLAIM_ALONE = ['10Gi', '12Gi', '10Gi'];
const blocked = (reason) => ['10Gi', '10Gi', '10Gi', reason];

/** What depends on the operators' schemas. */
function testEachRow({ cluster, setUp, growing }) {
  test('under Respect, growth raises only the claims that it safely can', async () => {
    const { reaches } = await growing(ownerExamples, {}, { as: 'reader' });
    await reaches(({ writes }) => (writes === 'Owner' ? blocked('OwnerWouldBreak') : CLAIM_ALONE));
  });

  test('under Update, growth writes what each row says', async () => {
    const { reaches } = await growing(ownerExamples, { owners: 'Update' });
    const sizes = {
      Claims: CLAIM_ALONE,
      Owner: ['12Gi', '10Gi', '10Gi'],
      Both: ['12Gi', '12Gi', '12Gi'],
    };
    await reaches(({ writes }) => sizes[writes]);
  });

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
  const world = useOwners((it) => it.installCrds(...minimalOwnerCrds, claimOwnerKind.crd));
  const { cluster, setUp, growing } = world;
  testEachRow(world);

  test('without the right, Update still raises claims that are safe, and says what is missing', async () => {
    const examples = ['strimzi', 'percona-mongodb', 'cloudnative-pg', 'crunchy-postgres'].map(
      (row) => exampleOf(row),
    );
    const { reaches } = await growing(examples, { owners: 'Update' }, { as: 'reader' });
    await reaches(({ writes }) =>
      writes === 'Owner' ? blocked('OwnerUnwritable') : ['10Gi', '12Gi', '12Gi', 'OwnerUnwritable'],
    );
  });

  test.for([
    ['Respect', { autoscaling: { enabled: true } }, blocked('OwnerGrowsItself')],
    ['Update', { autoscaling: { enabled: true } }, blocked('OwnerGrowsItself')],
    ['Update', { enableVolumeScaling: false }, blocked('OwnerUnwritable')],
    ['Respect', { enableExternalAutoscaling: true }, CLAIM_ALONE],
    ['Update', { enableExternalAutoscaling: true }, CLAIM_ALONE],
  ])('under %s, growth heeds the storageScaling %j', async ([owners, storageScaling, expected]) => {
    const prepare = ({ edit }) => edit({ spec: { storageScaling } });
    const { reaches } = await growing([exampleOf('percona-mongodb')], { owners }, { prepare });
    await reaches(() => expected);
  });

  test('an owner that is put back is not written again', async () => {
    const { reaches, edit, claims } = await growing([exampleOf('strimzi')], { owners: 'Update' });
    await reaches(() => ['12Gi', '10Gi', '10Gi']);
    await edit({ spec: { storage: { size: '10Gi' } } });
    // The operator had already raised the claims.
    for (const claim of claims) await claim.ask('12Gi').then(() => claim.finish('12Gi'));
    await reaches(() => ['10Gi', '12Gi', '12Gi', 'OwnerReverted']);
  });

  test('growth follows a ClaimOwner that is added later', async () => {
    const { reaches } = await growing([exampleOf('strimzi')], {}, { as: 'reader' });
    await reaches(() => blocked('OwnerWouldBreak'));
    const row = { metadata: { name: 'strimzi' }, spec: { disabled: true } };
    await cluster.client.create(claimOwnerKind, row);
    onTestFinished(() => cluster.client.delete(claimOwnerKind, row.metadata));
    await reaches(() => CLAIM_ALONE);
  });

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
    const crd = minimalCrd(resource, { hasStatus: true });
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

/** One at a time, since some have megabytes. Growth must do without the CRD of ClaimOwner here. */
async function installRealCrds(cluster) {
  for (const crd of realOwnerCrds(REAL_CRDS)) await cluster.installCrds(crd);
}

describe('on the operators’ own CRDs', () => {
  if (REAL_CRDS) testEachRow(useOwners(installRealCrds));
  else test('each row', ({ skip }) => skip('set STOWAGE_OWNER_CRDS to a folder that holds them'));
});
