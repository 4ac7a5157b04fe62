// The operators that Stowage knows. docs/owners.md names the release that each row describes.
import type { ClaimOwnerSpec, OwnerResource, OwnerVolume } from './kind.js';

type BuiltInSpec = ClaimOwnerSpec & { readonly resource: OwnerResource };

const REQUEST = 'resources.requests.storage';
const TEMPLATE = `storage.volumeClaimTemplate.spec.${REQUEST}`;
const NAME = 'app.kubernetes.io/name';
const INSTANCE = 'app.kubernetes.io/instance';
const COMPONENT = 'app.kubernetes.io/component';
const MANAGED_BY = 'app.kubernetes.io/managed-by';
const CRUNCHY = 'postgres-operator.crunchydata.com';
const ELASTIC = 'elasticsearch.k8s.elastic.co';

function resource(
  group: string,
  kind: string,
  plural: string,
  ...versions: string[]
): OwnerResource {
  return { group, versions, kind, plural };
}

function cloudNativeFields(storage: string): string[] {
  return [`${storage}.size`, `${storage}.pvcTemplate.${REQUEST}`];
}

function strimziVolumes(storage: string, pods: string): OwnerVolume[] {
  const podName = `{strimzi.io/cluster}-${pods}`;
  return [
    { claimName: `data-${podName}`, sizeFields: [`${storage}.size`] },
    {
      claimName: `data-<id>-${podName}`,
      holds: 'volume <id>',
      sizeFields: [`${storage}.volumes[id=<id>].size`],
    },
  ];
}

/** Raising such an owner restarts all its pods, and grows no claim. */
function prometheusKind(kind: string, plural: string, name: string): BuiltInSpec {
  return {
    operator: 'Prometheus Operator',
    resource: resource('monitoring.coreos.com', kind, plural, 'v1'),
    matchLabels: { [MANAGED_BY]: 'prometheus-operator', [NAME]: name },
    nameLabel: INSTANCE,
    writes: 'Claims',
    volumes: [{ sizeFields: [`spec.${TEMPLATE}`] }],
  };
}

function elasticVolume(template: string): OwnerVolume {
  return {
    claimName: `${template}-{${ELASTIC}/cluster-name}-es-<nodeSet>`,
    sizeFields: [
      `spec.nodeSets[name=<nodeSet>].volumeClaimTemplates[metadata.name=${template}].spec.${REQUEST}`,
    ],
  };
}

/** The limit that switches growth on is only in the owner: the operator takes it off the claim. */
function crunchyFields(...specs: string[]): OwnerVolume {
  return {
    sizeFields: specs.map((spec) => `${spec}.${REQUEST}`),
    growsItselfIf: specs.map((spec) => `${spec}.resources.limits.storage`),
  };
}

function crunchyInstanceVolumes(
  matchLabels: Record<string, string>,
  ...names: string[]
): OwnerVolume[] {
  const role = (value: string): Record<string, string> => ({
    ...matchLabels,
    [`${CRUNCHY}/role`]: value,
  });
  const specs = (field: string): string[] =>
    names.map((name) => `spec.instances[name=${name}].${field}`);
  const tablespace = `tablespaceVolumes[name={${CRUNCHY}/data}].dataVolumeClaimSpec.${REQUEST}`;
  return [
    { matchLabels: role('pgdata'), ...crunchyFields(...specs('dataVolumeClaimSpec')) },
    { matchLabels: role('pgwal'), holds: 'wal', ...crunchyFields(...specs('walVolumeClaimSpec')) },
    {
      matchLabels: role('tablespace'),
      holds: `tablespace {${CRUNCHY}/data}`,
      sizeFields: specs(tablespace),
    },
  ];
}

const crunchyVolumes: OwnerVolume[] = [
  // A first set without a name is labelled 00.
  ...crunchyInstanceVolumes({ [`${CRUNCHY}/instance-set`]: '00' }, '00', ''),
  ...crunchyInstanceVolumes({}, `{${CRUNCHY}/instance-set}`),
  {
    holds: `backups {${CRUNCHY}/pgbackrest-repo}`,
    ...crunchyFields(
      `spec.backups.pgbackrest.repos[name={${CRUNCHY}/pgbackrest-repo}].volume.volumeClaimSpec`,
    ),
  },
];

const PERCONA_EXPANDS = ['spec.storageScaling.enableVolumeScaling', 'spec.enableVolumeExpansion'];
const PERCONA_KEEPS_OFF = 'spec.storageScaling.enableExternalAutoscaling';

function perconaVolume(component: string, parent: string): OwnerVolume {
  return {
    matchLabels: { [COMPONENT]: component },
    sizeFields: [`${parent}.volumeSpec.persistentVolumeClaim.${REQUEST}`],
    growsItselfIf: ['spec.storageScaling.autoscaling.enabled'],
  };
}

const REPLSET = 'spec.replsets[name={app.kubernetes.io/replset}]';

/** By the names that `--owners` takes. Of two rows that fit a claim, the earlier counts. */
export const builtInOwners: ReadonlyMap<string, BuiltInSpec> = new Map(
  Object.entries<BuiltInSpec>({
    'cloudnative-pg': {
      operator: 'CloudNativePG',
      resource: resource('postgresql.cnpg.io', 'Cluster', 'clusters', 'v1'),
      nameLabel: 'cnpg.io/cluster',
      writes: 'Both',
      volumes: [
        {
          matchLabels: { 'cnpg.io/pvcRole': 'PG_DATA' },
          sizeFields: cloudNativeFields('spec.storage'),
        },
        {
          matchLabels: { 'cnpg.io/pvcRole': 'PG_WAL' },
          holds: 'wal',
          sizeFields: cloudNativeFields('spec.walStorage'),
        },
        {
          matchLabels: { 'cnpg.io/pvcRole': 'PG_TABLESPACE' },
          holds: 'tablespace {cnpg.io/tablespaceName}',
          sizeFields: cloudNativeFields('spec.tablespaces[name={cnpg.io/tablespaceName}].storage'),
        },
      ],
    },
    strimzi: {
      operator: 'Strimzi',
      resource: resource('kafka.strimzi.io', 'KafkaNodePool', 'kafkanodepools', 'v1', 'v1beta2'),
      matchLabels: { 'strimzi.io/kind': 'Kafka' },
      nameLabel: 'strimzi.io/pool-name',
      sharedLabels: ['strimzi.io/cluster'],
      writes: 'Owner',
      volumes: strimziVolumes('spec.storage', '{strimzi.io/pool-name}'),
      ordinalsField: 'status.nodeIds',
    },
    'strimzi-kafka': {
      operator: 'Strimzi',
      resource: resource('kafka.strimzi.io', 'Kafka', 'kafkas', 'v1beta2'),
      matchLabels: { 'strimzi.io/kind': 'Kafka' },
      withoutLabels: ['strimzi.io/pool-name'],
      nameLabel: 'strimzi.io/cluster',
      writes: 'Owner',
      volumes: [
        {
          claimName: 'data-{strimzi.io/cluster}-zookeeper',
          holds: 'zookeeper',
          sizeFields: ['spec.zookeeper.storage.size'],
        },
        ...strimziVolumes('spec.kafka.storage', 'kafka'),
      ],
    },
    prometheus: prometheusKind('Prometheus', 'prometheuses', 'prometheus'),
    alertmanager: prometheusKind('Alertmanager', 'alertmanagers', 'alertmanager'),
    'thanos-ruler': prometheusKind('ThanosRuler', 'thanosrulers', 'thanos-ruler'),
    elasticsearch: {
      operator: 'ECK',
      resource: resource(ELASTIC, 'Elasticsearch', 'elasticsearches', 'v1'),
      nameLabel: `${ELASTIC}/cluster-name`,
      writes: 'Both',
      volumes: [
        elasticVolume('elasticsearch-data'),
        { ...elasticVolume('<template>'), holds: '<template>' },
      ],
      autoscaler: {
        resource: resource(
          'autoscaling.k8s.elastic.co',
          'ElasticsearchAutoscaler',
          'elasticsearchautoscalers',
          'v1alpha1',
        ),
        nameField: 'spec.elasticsearchRef.name',
        growsIf: 'spec.policies[*].resources.storage',
      },
    },
    'zalando-postgres': {
      operator: 'Zalando Postgres Operator',
      resource: resource('acid.zalan.do', 'postgresql', 'postgresqls', 'v1'),
      matchLabels: { application: 'spilo' },
      nameLabel: 'cluster-name',
      writes: 'Both',
      volumes: [{ sizeFields: ['spec.volume.size'] }],
    },
    // Before Crunchy's row, since these claims have Crunchy's labels too.
    'percona-postgres': {
      operator: 'Percona Operator for PostgreSQL',
      resource: resource('pgv2.percona.com', 'PerconaPGCluster', 'perconapgclusters', 'v2'),
      matchLabels: { [MANAGED_BY]: 'percona-postgresql-operator' },
      nameLabel: `${CRUNCHY}/cluster`,
      writes: 'Both',
      volumes: crunchyVolumes,
    },
    'crunchy-postgres': {
      operator: 'Crunchy Postgres',
      resource: resource(CRUNCHY, 'PostgresCluster', 'postgresclusters', 'v1beta1', 'v1'),
      nameLabel: `${CRUNCHY}/cluster`,
      writes: 'Both',
      volumes: crunchyVolumes,
    },
    'percona-xtradb': {
      operator: 'Percona Operator for XtraDB Cluster',
      resource: resource('pxc.percona.com', 'PerconaXtraDBCluster', 'perconaxtradbclusters', 'v1'),
      matchLabels: { [MANAGED_BY]: 'percona-xtradb-cluster-operator', [COMPONENT]: 'pxc' },
      nameLabel: INSTANCE,
      writes: 'Owner',
      volumes: [perconaVolume('pxc', 'spec.pxc')],
      needsOneOf: PERCONA_EXPANDS,
      claimsOnlyIf: [PERCONA_KEEPS_OFF],
    },
    'percona-mongodb': {
      operator: 'Percona Operator for MongoDB',
      resource: resource(
        'psmdb.percona.com',
        'PerconaServerMongoDB',
        'perconaservermongodbs',
        'v1',
      ),
      matchLabels: { [MANAGED_BY]: 'percona-server-mongodb-operator' },
      nameLabel: INSTANCE,
      writes: 'Owner',
      volumes: [
        perconaVolume('mongod', REPLSET),
        perconaVolume('nonVoting', `${REPLSET}.nonvoting`),
        perconaVolume('hidden', `${REPLSET}.hidden`),
        { ...perconaVolume('cfg', 'spec.sharding.configsvrReplSet'), holds: 'config' },
      ],
      needsOneOf: PERCONA_EXPANDS,
      claimsOnlyIf: [PERCONA_KEEPS_OFF, 'spec.enableExternalVolumeAutoscaling'],
    },
    vmcluster: {
      operator: 'VictoriaMetrics Operator',
      resource: resource('operator.victoriametrics.com', 'VMCluster', 'vmclusters', 'v1beta1'),
      matchLabels: { 'managed-by': 'vm-operator' },
      nameLabel: INSTANCE,
      writes: 'Both',
      volumes: [
        { matchLabels: { [NAME]: 'vmstorage' }, sizeFields: [`spec.vmstorage.${TEMPLATE}`] },
        {
          matchLabels: { [NAME]: 'vmselect' },
          holds: 'cache',
          sizeFields: [`spec.vmselect.${TEMPLATE}`],
        },
      ],
    },
    vmsingle: {
      operator: 'VictoriaMetrics Operator',
      resource: resource('operator.victoriametrics.com', 'VMSingle', 'vmsingles', 'v1beta1'),
      matchLabels: { 'managed-by': 'vm-operator', [NAME]: 'vmsingle' },
      nameLabel: INSTANCE,
      writes: 'Both',
      volumes: [{ sizeFields: [`spec.storage.${REQUEST}`] }],
    },
    mariadb: {
      operator: 'MariaDB Operator',
      resource: resource('k8s.mariadb.com', 'MariaDB', 'mariadbs', 'v1alpha1'),
      matchLabels: { [NAME]: 'mariadb', 'pvc.k8s.mariadb.com/role': 'storage' },
      nameLabel: INSTANCE,
      writes: 'Both',
      // Where both are set, the operator copies the size over its template.
      volumes: [
        { sizeFields: ['spec.storage.size', `spec.storage.volumeClaimTemplate.${REQUEST}`] },
      ],
    },
    rabbitmq: {
      operator: 'RabbitMQ Cluster Operator',
      resource: resource('rabbitmq.com', 'RabbitmqCluster', 'rabbitmqclusters', 'v1beta1'),
      matchLabels: { [COMPONENT]: 'rabbitmq', 'app.kubernetes.io/part-of': 'rabbitmq' },
      nameLabel: NAME,
      // Raised after its claims, it keeps its StatefulSet, and then fails to change the template.
      writes: 'Claims',
      volumes: [
        { claimName: `persistence-{${NAME}}-server`, sizeFields: ['spec.persistence.storage'] },
      ],
    },
    clickhouse: {
      operator: 'Altinity ClickHouse Operator',
      resource: resource(
        'clickhouse.altinity.com',
        'ClickHouseInstallation',
        'clickhouseinstallations',
        'v1',
      ),
      nameLabel: 'clickhouse.altinity.com/chi',
      // By default, a new size in a template makes it restart every host that uses the template.
      writes: 'Claims',
      volumes: [
        {
          claimName: '<template>-chi-{clickhouse.altinity.com/chi}-<host>',
          holds: '<template>',
          sizeFields: [`spec.templates.volumeClaimTemplates[name=<template>].spec.${REQUEST}`],
        },
      ],
    },
  }),
);
