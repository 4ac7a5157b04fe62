// Owners and their claims, with the names and labels that each operator gives them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { builtInOwners } from '../../src/growth/owners/built-in.js';
import { resourceAt } from '../../src/growth/owners/row.js';
import { OwnerTable } from '../../src/growth/owners/table.js';
import { resourceName } from '../../src/kube/resource.js';
import { minimalCrd } from '../../src/testing/minimal-crd.js';

const R = 'resources.requests.storage';
const CRUNCHY = 'postgres-operator.crunchydata.com';
/** The size of the volumes that an example is not about. */
const OTHER = '7Gi';

const request = (storage) => ({ resources: { requests: { storage } } });
const claimSpec = (storage) => ({ accessModes: ['ReadWriteOnce'], ...request(storage) });
const template = (storage) => ({ storage: { volumeClaimTemplate: { spec: request(storage) } } });
const named = (name, storage) => ({ metadata: { name }, spec: claimSpec(storage) });
const prefixed = (prefix, labels) =>
  Object.fromEntries(Object.entries(labels).map(([key, value]) => [`${prefix}/${key}`, value]));
const app = (labels) => prefixed('app.kubernetes.io', labels);
const persistent = (size, id) => ({
  ...(id !== undefined && { id }),
  type: 'persistent-claim',
  size,
});

const cloudNative = (role, more) => ({
  row: 'cloudnative-pg',
  labels: prefixed('cnpg.io', { cluster: 'db', instanceName: 'db-1', pvcRole: role, ...more }),
});

const strimziLabels = (component, more) => ({
  ...prefixed('strimzi.io', {
    cluster: 'events',
    kind: 'Kafka',
    name: `events-${component}`,
    ...more,
  }),
  ...app({ name: component, instance: 'events', 'managed-by': 'strimzi-cluster-operator' }),
});
const pool = (storage) => ({ replicas: 2, roles: ['broker'], storage });
const kafka = (brokers, zookeeper) => ({
  kafka: {
    replicas: 2,
    listeners: [{ name: 'plain', port: 9092, type: 'internal', tls: false }],
    storage: persistent(brokers),
  },
  zookeeper: { replicas: 3, storage: persistent(zookeeper) },
});

const monitoring = (row, claim) => ({
  row,
  claim,
  labels: app({ name: row, instance: 'db', 'managed-by': 'prometheus-operator' }),
  field: `spec.storage.volumeClaimTemplate.spec.${R}`,
  spec: template,
});

const elastic = (name, holds) => ({
  row: 'elasticsearch',
  claim: `${name}-db-es-hot-a-#`,
  labels: prefixed('elasticsearch.k8s.elastic.co', {
    'cluster-name': 'db',
    'statefulset-name': 'db-es-hot-a',
  }),
  holds,
  field: `spec.nodeSets[name=hot-a].volumeClaimTemplates[metadata.name=${name}].spec.${R}`,
  spec: (size) => ({
    version: '9.0.0',
    nodeSets: [
      { name: 'hot', count: 1, volumeClaimTemplates: [named(name, OTHER)] },
      { name: 'hot-a', count: 2, volumeClaimTemplates: [named('other', OTHER), named(name, size)] },
    ],
  }),
});

function postgresExamples(row, labels) {
  const spec = ({ data = OTHER, wal = OTHER, space = OTHER, repo = OTHER }) => ({
    postgresVersion: 17,
    instances: [
      { name: 'other', dataVolumeClaimSpec: claimSpec(OTHER) },
      {
        name: 'main',
        dataVolumeClaimSpec: claimSpec(data),
        walVolumeClaimSpec: claimSpec(wal),
        tablespaceVolumes: [{ name: 'cold', dataVolumeClaimSpec: claimSpec(space) }],
      },
    ],
    backups: {
      pgbackrest: { repos: [{ name: 'repo1', volume: { volumeClaimSpec: claimSpec(repo) } }] },
    },
  });
  const instance = (role, data = 'postgres') => ({
    'instance-set': 'main',
    instance: 'db-main-x7k2',
    role,
    data,
  });
  const repo = {
    data: 'pgbackrest',
    pgbackrest: '',
    'pgbackrest-repo': 'repo1',
    'pgbackrest-volume': '',
  };
  const main = 'spec.instances[name=main]';
  return [
    ['data', 'db-main-x7k#-pgdata', instance('pgdata'), '', `${main}.dataVolumeClaimSpec`],
    ['wal', 'db-main-x7k#-pgwal', instance('pgwal'), 'wal', `${main}.walVolumeClaimSpec`],
    [
      'space',
      'db-main-x7k#-cold-tablespace',
      instance('tablespace', 'cold'),
      'tablespace cold',
      `${main}.tablespaceVolumes[name=cold].dataVolumeClaimSpec`,
    ],
    [
      'repo',
      'db-repo1',
      repo,
      'backups repo1',
      'spec.backups.pgbackrest.repos[name=repo1].volume.volumeClaimSpec',
    ],
  ].map(([volume, claim, own, holds, field]) => ({
    row,
    claim,
    labels: { ...labels, ...prefixed(CRUNCHY, { cluster: 'db', ...own }) },
    holds,
    field: `${field}.${R}`,
    spec: (size) => spec({ [volume]: size }),
  }));
}

const volumeSpec = (size) => ({ volumeSpec: { persistentVolumeClaim: request(size) } });
const mongo = (component, set, field, spec) => ({
  row: 'percona-mongodb',
  claim: `mongod-data-db-${set}-#`,
  labels: app({
    name: 'percona-server-mongodb',
    instance: 'db',
    'managed-by': 'percona-server-mongodb-operator',
    replset: set.split('-')[0],
    component,
  }),
  field: `${field}.volumeSpec.persistentVolumeClaim.${R}`,
  spec: (size) => ({
    image: 'mongo',
    storageScaling: { enableVolumeScaling: true },
    ...spec({ size: 3, ...volumeSpec(size) }),
  }),
});
const replset = (more) => ({ replsets: [{ name: 'rs0', size: 3, ...volumeSpec(OTHER), ...more }] });

const victoria = (name) => ({
  ...app({ name, instance: 'db', component: 'monitoring' }),
  'managed-by': 'vm-operator',
});
const victoriaCluster = (storage, select) => ({
  retentionPeriod: '1',
  vmstorage: template(storage),
  vmselect: template(select),
});

const mariadb = {
  row: 'mariadb',
  claim: 'storage-db-#',
  labels: { ...app({ name: 'mariadb', instance: 'db' }), 'pvc.k8s.mariadb.com/role': 'storage' },
};

/**
 * Each has an owner named `db`, unless `name` says otherwise. `spec(size)` is its spec, and `field`
 * is where that puts the size. In `claim`, # stands for the ordinal.
 */
export const ownerExamples = [
  {
    ...cloudNative('PG_DATA'),
    claim: 'db-#',
    field: 'spec.storage.size',
    spec: (size) => ({ instances: 2, storage: { size, pvcTemplate: request(OTHER) } }),
  },
  {
    ...cloudNative('PG_WAL'),
    claim: 'db-#-wal',
    holds: 'wal',
    field: 'spec.walStorage.size',
    fieldAsRead: `spec.walStorage.pvcTemplate.${R}`,
    spec: (size) => ({
      instances: 2,
      storage: { size: OTHER },
      walStorage: { size: '', pvcTemplate: request(size) },
    }),
  },
  {
    ...cloudNative('PG_TABLESPACE', { tablespaceName: 'cold_data' }),
    claim: 'db-#-tbs-cold-data',
    holds: 'tablespace cold_data',
    field: 'spec.tablespaces[name=cold_data].storage.size',
    spec: (size) => ({
      instances: 2,
      tablespaces: [
        { name: 'warm', storage: { size: OTHER } },
        { name: 'cold_data', storage: { size } },
      ],
    }),
  },
  {
    row: 'strimzi',
    claim: 'data-events-db-#',
    labels: strimziLabels('kafka', { 'pool-name': 'db' }),
    field: 'spec.storage.size',
    spec: (size) => pool(persistent(size)),
  },
  {
    row: 'strimzi',
    claim: 'data-0-events-db-#',
    labels: strimziLabels('kafka', { 'pool-name': 'db' }),
    holds: 'volume 0',
    field: 'spec.storage.volumes[id=0].size',
    spec: (size) => pool({ type: 'jbod', volumes: [persistent(OTHER, 1), persistent(size, 0)] }),
  },
  {
    row: 'strimzi-kafka',
    name: 'events',
    claim: 'data-events-kafka-#',
    labels: strimziLabels('kafka'),
    field: 'spec.kafka.storage.size',
    spec: (size) => kafka(size, OTHER),
  },
  {
    row: 'strimzi-kafka',
    name: 'events',
    claim: 'data-events-zookeeper-#',
    labels: strimziLabels('zookeeper'),
    holds: 'zookeeper',
    field: 'spec.zookeeper.storage.size',
    spec: (size) => kafka(OTHER, size),
  },
  monitoring('prometheus', 'prometheus-db-db-prometheus-db-#'),
  monitoring('alertmanager', 'alertmanager-db-db-alertmanager-db-#'),
  monitoring('thanos-ruler', 'thanos-ruler-db-data-thanos-ruler-db-#'),
  elastic('elasticsearch-data', ''),
  elastic('audit-logs', 'audit-logs'),
  {
    row: 'zalando-postgres',
    claim: 'pgdata-db-#',
    labels: { application: 'spilo', 'cluster-name': 'db', team: 'acid' },
    field: 'spec.volume.size',
    spec: (size) => ({
      teamId: 'acid',
      numberOfInstances: 2,
      postgresql: { version: '17' },
      volume: { size },
    }),
  },
  ...postgresExamples(
    'percona-postgres',
    app({
      name: 'percona-postgresql',
      instance: 'db',
      'managed-by': 'percona-postgresql-operator',
    }),
  ),
  ...postgresExamples('crunchy-postgres', {}),
  {
    row: 'crunchy-postgres',
    claim: 'db-00-x7k#-pgdata',
    labels: prefixed(CRUNCHY, { cluster: 'db', 'instance-set': '00', role: 'pgdata' }),
    field: `spec.instances[name=00].dataVolumeClaimSpec.${R}`,
    fieldAsRead: `spec.instances[name=].dataVolumeClaimSpec.${R}`,
    spec: (size) => ({
      postgresVersion: 17,
      instances: [{ name: '', dataVolumeClaimSpec: claimSpec(size) }],
    }),
  },
  {
    row: 'percona-xtradb',
    claim: 'datadir-db-pxc-#',
    labels: app({
      name: 'percona-xtradb-cluster',
      instance: 'db',
      component: 'pxc',
      'managed-by': 'percona-xtradb-cluster-operator',
    }),
    field: `spec.pxc.volumeSpec.persistentVolumeClaim.${R}`,
    spec: (size) => ({ enableVolumeExpansion: true, pxc: { size: 3, ...volumeSpec(size) } }),
  },
  mongo('mongod', 'rs0', 'spec.replsets[name=rs0]', replset),
  mongo('nonVoting', 'rs0-nv', 'spec.replsets[name=rs0].nonvoting', (it) =>
    replset({ nonvoting: { enabled: true, ...it } }),
  ),
  mongo('hidden', 'rs0-hidden', 'spec.replsets[name=rs0].hidden', (it) =>
    replset({ hidden: { enabled: true, ...it } }),
  ),
  {
    ...mongo('cfg', 'cfg', 'spec.sharding.configsvrReplSet', (it) => ({
      sharding: { enabled: true, configsvrReplSet: it },
    })),
    holds: 'config',
  },
  {
    row: 'vmcluster',
    claim: 'vmstorage-db-vmstorage-db-#',
    labels: victoria('vmstorage'),
    field: `spec.vmstorage.storage.volumeClaimTemplate.spec.${R}`,
    spec: (size) => victoriaCluster(size, OTHER),
  },
  {
    row: 'vmcluster',
    claim: 'vmselect-cachedir-vmselect-db-#',
    labels: victoria('vmselect'),
    holds: 'cache',
    field: `spec.vmselect.storage.volumeClaimTemplate.spec.${R}`,
    spec: (size) => victoriaCluster(OTHER, size),
  },
  {
    row: 'vmsingle',
    claim: 'vmsingle-db',
    labels: victoria('vmsingle'),
    field: `spec.storage.${R}`,
    spec: (size) => ({ retentionPeriod: '1', storage: request(size) }),
  },
  {
    ...mariadb,
    field: 'spec.storage.size',
    spec: (size) => ({ storage: { size, volumeClaimTemplate: claimSpec('10Gi') } }),
  },
  {
    ...mariadb,
    field: 'spec.storage.size',
    fieldAsRead: `spec.storage.volumeClaimTemplate.${R}`,
    spec: (size) => ({ storage: { volumeClaimTemplate: claimSpec(size) } }),
  },
  {
    row: 'rabbitmq',
    claim: 'persistence-db-server-#',
    labels: app({ name: 'db', component: 'rabbitmq', 'part-of': 'rabbitmq' }),
    field: 'spec.persistence.storage',
    spec: (storage) => ({ persistence: { storage } }),
  },
  {
    row: 'clickhouse',
    claim: 'data-volume-chi-db-main-0-#-0',
    labels: prefixed('clickhouse.altinity.com', {
      app: 'chop',
      chi: 'db',
      cluster: 'main',
      shard: '0',
    }),
    holds: 'data-volume',
    field: `spec.templates.volumeClaimTemplates[name=data-volume].spec.${R}`,
    spec: (size) => ({
      templates: {
        volumeClaimTemplates: [
          { name: 'data', spec: claimSpec(OTHER) },
          { name: 'data-volume', spec: claimSpec(size) },
        ],
      },
    }),
  },
].map((it) => ({
  name: 'db',
  holds: '',
  fieldAsRead: it.field,
  writes: builtInOwners.get(it.row).writes,
  resource: resourceAt(builtInOwners.get(it.row).resource),
  ...it,
}));

/** The first example of a row, or the first whose claims hold that. */
export const exampleOf = (row, holds = undefined) =>
  ownerExamples.find((it) => it.row === row && it.holds === (holds ?? it.holds));

/** The metadata of one of the example's claims. */
export function claimMetadata({ claim, labels }, { namespace = 'shop', ordinal = 0 } = {}) {
  return { namespace, name: claim.replace('#', ordinal), labels };
}

export function ownershipOf(example, options = {}) {
  return new OwnerTable([]).ownershipOf({ metadata: claimMetadata(example, options) });
}

/** Creates the example's owner. The API server refuses a field that its CRD lacks. */
export function createOwner(client, example, { namespace, size = '10Gi', spec = {} }) {
  const owner = {
    metadata: { namespace, name: example.name },
    spec: { ...example.spec(size), ...spec },
  };
  return client.create(example.resource, owner, { fieldValidation: 'Strict' });
}

const knownResources = [...builtInOwners.values()]
  .flatMap(({ resource, autoscaler }) => [resource, autoscaler?.resource ?? []].flat())
  .map((resource) => resourceAt(resource));

export const minimalOwnerCrds = knownResources.map((it) => minimalCrd(it, { hasStatus: true }));

/** The operators' own CRDs, from the YAML files in a folder. Each kind of the table must be there. */
export function realOwnerCrds(folder) {
  const documents = readdirSync(folder)
    .filter((file) => /\.ya?ml$/.test(file))
    .flatMap((file) => readFileSync(join(folder, file), 'utf8').split(/^---\s*$/m));
  return knownResources.map(resourceName).map((name) => {
    const text = documents.find((it) => it.includes(` name: ${name}\n`));
    if (!text) throw new Error(`No file in ${folder} has the CRD ${name}.`);
    return parse(text, { maxAliasCount: -1 });
  });
}
