import { describe, expect, test } from 'vitest';
import {
  claimMetadata,
  exampleOf,
  ownerExamples,
  ownershipOf,
} from '../../../test/support/owners.js';
import { trimClaim } from '../../claims/trim.js';
import { builtInOwners } from './built-in.js';
import { claimOwnerKind } from './kind.js';
import { OwnerTable } from './table.js';

const rowOf = (name, spec) => ({ metadata: { name }, spec });
const ask = (rows, metadata) => new OwnerTable(rows).ownershipOf({ metadata });
const broker = claimMetadata(exampleOf('strimzi'));
const relabelled = (metadata, labels) => ({
  ...metadata,
  labels: { ...metadata.labels, ...labels },
});
const own = {
  resource: { group: 'example.com', versions: ['v1'], kind: 'Store', plural: 'stores' },
  nameLabel: 'example.com/store',
  writes: 'Both',
  volumes: [{ sizeFields: ['spec.size'] }],
};

test.for([...builtInOwners])(
  'the row %s is a valid ClaimOwner, and has an example',
  ([name, spec]) => {
    expect(claimOwnerKind.validate(rowOf(name, spec)).spec).toEqual(spec);
    expect(exampleOf(name)).toBeDefined();
  },
);

test.for(ownerExamples)('$claim belongs to $row', (example) => {
  const { row, name, field, holds } = example;
  const ownership = new OwnerTable([]).ownershipOf(trimClaim({ metadata: claimMetadata(example) }));
  expect(ownership).toMatchObject({ row, namespace: 'shop', name, field, holds });
  expect(ownershipOf(example, { ordinal: 12 }).setKey).toBe(ownership.setKey);
  expect(ownershipOf(example, { namespace: 'other' }).setKey).not.toBe(ownership.setKey);
});

test('claims are one set only if they share a field of one resource', () => {
  const places = ownerExamples.map(({ row, field }) => `${row} ${field}`);
  expect(new Set(ownerExamples.map((it) => ownershipOf(it).setKey)).size).toBe(
    new Set(places).size,
  );
});

test('which operators fail on a larger claim, and which may grow their own', () => {
  const rows = (holds) => [
    ...new Set(
      ownerExamples
        .map((it) => ownershipOf(it))
        .filter(holds)
        .map(({ row }) => row),
    ),
  ];
  expect(rows((it) => it.writes === 'Owner')).toEqual([
    'strimzi',
    'strimzi-kafka',
    'percona-xtradb',
    'percona-mongodb',
  ]);
  expect(rows((it) => it.writes === 'Claims')).toEqual([
    'prometheus',
    'alertmanager',
    'thanos-ruler',
    'rabbitmq',
    'clickhouse',
  ]);
  expect(rows((it) => it.mayGrowItself)).toEqual([
    'elasticsearch',
    'percona-postgres',
    'crunchy-postgres',
    'percona-xtradb',
    'percona-mongodb',
  ]);
});

test.for([
  ['no labels', 'mariadb', null],
  ['a chart’s MariaDB', 'mariadb', { 'pvc.k8s.mariadb.com/role': undefined }],
  ['Galera’s settings', 'mariadb', { 'pvc.k8s.mariadb.com/role': 'config' }],
  ['ProxySQL', 'percona-xtradb', { 'app.kubernetes.io/component': 'proxysql' }],
  ['a chart’s Prometheus', 'prometheus', { 'app.kubernetes.io/managed-by': 'Helm' }],
  ['another project’s cluster-name', 'zalando-postgres', { application: 'shop' }],
  ['VictoriaLogs', 'vmcluster', { 'app.kubernetes.io/name': 'vlstorage' }],
  ['a name that no object can have', 'cloudnative-pg', { 'cnpg.io/cluster': 'My_DB' }],
])('a claim with %s has no owner', ([, row, labels]) => {
  const metadata = claimMetadata(exampleOf(row));
  expect(ask([], labels ? relabelled(metadata, labels) : { name: 'data' })).toBeUndefined();
});

test.for([
  ['data-3-7-0-11', '7', '0', 'spec.storage.volumes[id=3].size'],
  ['data-3-7-11', '3', '7', 'spec.storage.size'],
  ['data-1-a-a-a-0', 'a', 'a-a', 'spec.storage.volumes[id=1].size'],
])('%s, of the cluster %s and the pool %s, has its size in %s', ([name, cluster, pool, field]) => {
  const labels = { 'strimzi.io/cluster': cluster, 'strimzi.io/pool-name': pool };
  expect(ask([], { ...relabelled(broker, labels), name })).toMatchObject({ name: pool, field });
});

test.for([
  ['an unknown name', { ...broker, name: 'restored' }, 'db'],
  ['an empty label', relabelled(broker, { 'strimzi.io/pool-name': '' }), ''],
  ['a label that is no name', relabelled(broker, { 'strimzi.io/pool-name': '../Pool' }), ''],
])('a broker’s claim with %s stays protected, and leads to no request', ([, metadata, name]) => {
  expect(ask([], metadata)).toMatchObject({
    row: 'strimzi',
    writes: 'Owner',
    name,
    lookup: undefined,
  });
});

test('a label with dots chooses an entry, and adds no step to the path', () => {
  const metadata = claimMetadata(exampleOf('cloudnative-pg', 'tablespace cold_data'));
  const { lookup } = ask([], relabelled(metadata, { 'cnpg.io/tablespaceName': 'a.b' }));
  expect(lookup.sizeFields[0].map(({ name }) => name)).toEqual([
    'spec',
    'tablespaces',
    'storage',
    'size',
  ]);
});

describe('a ClaimOwner', () => {
  const greedy = { ...own, nameLabel: 'app.kubernetes.io/instance' };

  test('adds an operator', () => {
    const metadata = { namespace: 'shop', name: 'data', labels: { 'example.com/store': 'main' } };
    expect(ask([rowOf('store', own)], metadata)).toMatchObject({
      row: 'store',
      operator: 'store',
      resource: { apiVersion: 'example.com/v1', plural: 'stores', namespaced: true },
      name: 'main',
      field: 'spec.size',
      mayGrowItself: false,
    });
  });

  test('goes before a built-in row, but does not lift its protection', () => {
    const rows = [rowOf('all', greedy)];
    expect(ask(rows, claimMetadata(exampleOf('mariadb'))).row).toBe('all');
    expect(ask(rows, broker).row).toBe('strimzi');
  });

  test('replaces the row of its name', () => {
    const zalando = claimMetadata(exampleOf('zalando-postgres'));
    expect(ask([rowOf('zalando-postgres', own)], zalando)).toBeUndefined();
    expect(ask([rowOf('strimzi', greedy)], broker)).toMatchObject({ writes: 'Both' });
  });

  test('leaves protected the claims that its replacement misses', () => {
    expect(ask([rowOf('strimzi', own)], broker)).toMatchObject({
      operator: 'Strimzi',
      writes: 'Owner',
    });
  });

  test('switches a row off', () => {
    expect(ask([rowOf('strimzi', { disabled: true })], broker)).toBeUndefined();
  });

  test.for([
    [undefined, /spec: is required/],
    [{}, /needs resource, nameLabel, writes and volumes/],
    [{ disabled: false }, /unless disabled is true/],
    [{ ...greedy, writes: 'owner' }, /did you mean "Owner"/],
    [{ ...greedy, volumes: 'all' }, /volumes/],
    [{ ...greedy, volumes: [{}] }, /sizeFields: is required/],
    [{ ...greedy, volumes: [{ sizeFields: ['metadata.name'] }] }, /must be a path/],
    [{ ...greedy, volumes: [{ sizeFields: ['spec.sets[*].size'] }] }, /must be a path/],
    [{ ...greedy, volumes: [{ sizeFields: ['spec.size'], claimName: 7 }] }, /claimName/],
    [{ ...greedy, needsOneOf: ['enabled'] }, /must be a path/],
    [{ ...greedy, volumes: [{ sizeFields: ['spec.a[id=<id>].size'] }] }, /needs a claimName/],
    [{ ...greedy, resource: { ...own.resource, versions: [] } }, /versions/],
  ])('with the spec %j is refused, and changes nothing if it is stored', ([spec, message]) => {
    expect(() => claimOwnerKind.validate(rowOf('strimzi', spec))).toThrow(message);
    const table = new OwnerTable([rowOf('strimzi', spec)]);
    expect(table.problems).toEqual([expect.stringContaining('strimzi is ignored')]);
    expect(table.ownershipOf({ metadata: broker })).toEqual(ask([], broker));
  });

  test('whose path names an unknown part is ignored, with the reason', () => {
    const volumes = [{ claimName: 'data-<disk>', sizeFields: ['spec.disks[id=<id>].size'] }];
    const table = new OwnerTable([rowOf('strimzi', { ...greedy, volumes })]);
    expect(table.problems).toEqual([
      'The ClaimOwner strimzi is ignored: it uses <id>, which its claimName does not have.',
    ]);
    expect(table.ownershipOf({ metadata: broker })).toEqual(ask([], broker));
  });
});
