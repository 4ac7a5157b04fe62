// A cluster's storage as its controllers would leave it. Each object is written and then given its
// status through the API, so it has the defaults and the managedFields of a real one.
import { createHash, randomUUID } from 'node:crypto';
import * as kinds from 'stowage';
import { growthPolicies, growthPolicyKind } from 'stowage/growth';
import { installCrds } from 'stowage/testing';
import { usageReportKind } from '../dist/reports/kind.js';
import { forEach } from './harness.js';

const DRIVER = 'ebs.csi.aws.com';
const ZONE = 'topology.kubernetes.io/zone';
const CLAIMS_A_NODE = 25;
const CLAIMS_A_NAMESPACE = 100;
/** Of each five claims, four are a StatefulSet's, and one is a Deployment's. */
const REPLICAS = 4;
const SIZE_BYTES = 100 * 2 ** 30;

const range = (count) => [...Array(count).keys()];
const hash = (text) => createHash('sha256').update(text).digest('hex');
const nodeName = (at) => `ip-10-0-${at >> 8}-${at & 255}.eu-west-1.compute.internal`;
const zoneOf = (nodeAt) => `eu-west-1${'abc'[nodeAt % 3]}`;
const volumeName = (at) =>
  `pvc-${hash(`${at}`).replace(/(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5')}`;
const claimsOnNode = (nodeAt, count) =>
  range(CLAIMS_A_NODE)
    .map((it) => nodeAt * CLAIMS_A_NODE + it)
    .filter((at) => at < count);
const nodeIndexes = (count) => range(Math.ceil(count / CLAIMS_A_NODE));

export async function fillCluster(client, count) {
  const create = async (resource, object, status) => {
    const made = await client.create(resource, object);
    if (status) await client.update(resource, { ...made, status }, { subresource: 'status' });
    return made;
  };
  await installCrds(client, [growthPolicyKind.crd, usageReportKind.crd]);
  await create(growthPolicies, { metadata: { name: 'all' }, spec: { limit: '1Ti' } });
  await create(kinds.csiDrivers, { metadata: { name: DRIVER }, spec: {} });
  await create(kinds.storageClasses, {
    metadata: { name: 'gp3' },
    provisioner: DRIVER,
    allowVolumeExpansion: true,
  });
  await forEach(range(Math.ceil(count / CLAIMS_A_NAMESPACE)), (at) =>
    create(kinds.namespaces, { metadata: { name: `team-${at}` } }),
  );
  await forEach(nodeIndexes(count), (at) => addNode(create, at, count));
  const firsts = range(count).filter((at) => [0, REPLICAS].includes(at % (REPLICAS + 1)));
  await forEach(firsts, (at) => addWorkload(create, at, count), 16);
}

/** Reports expire within minutes. Use is spread evenly from 1% to 75%. */
export function writeReports(client, count) {
  return forEach(nodeIndexes(count), (nodeAt) => {
    const volumes = claimsOnNode(nodeAt, count).map((at) => {
      const usedBytes = Math.round((SIZE_BYTES * (1 + (at % 75))) / 100);
      const bytes = {
        capacityBytes: SIZE_BYTES,
        usedBytes,
        availableBytes: SIZE_BYTES - usedBytes,
      };
      return { name: volumeName(at), ...bytes, inodes: 6_553_600, inodesFree: 6_500_000 };
    });
    const spec = { measuredAt: new Date().toISOString(), volumes };
    return client.patch(usageReportKind, { name: nodeName(nodeAt) }, { spec });
  });
}

async function addNode(create, at, count) {
  const name = nodeName(at);
  const now = new Date().toISOString();
  const attached = claimsOnNode(at, count).map(
    (it) => `kubernetes.io/csi/${DRIVER}^${handleOf(it)}`,
  );
  const condition = (type, status) => ({ type, status, lastTransitionTime: now, reason: type });
  const labels = {
    [ZONE]: zoneOf(at),
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
  };
  await create(kinds.nodes, {
    metadata: { name, labels },
    status: {
      conditions: [
        ...['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((it) => condition(it, 'False')),
        condition('Ready', 'True'),
      ],
      images: range(30).map((it) => ({
        names: [`registry.example.com/app-${it}@sha256:${hash(`${it}`)}`],
        sizeBytes: 1e8,
      })),
      volumesInUse: attached,
      volumesAttached: attached.map((name) => ({ name, devicePath: '' })),
    },
  });
  const drivers = [
    { name: DRIVER, nodeID: name, topologyKeys: [ZONE], allocatable: { count: 39 } },
  ];
  await create(kinds.csiNodes, { metadata: { name }, spec: { drivers } });
  await create(usageReportKind, { metadata: { name }, spec: { measuredAt: now, volumes: [] } });
}

async function addWorkload(create, first, count) {
  const isSet = first % (REPLICAS + 1) === 0;
  const namespace = `team-${Math.floor(first / CLAIMS_A_NAMESPACE)}`;
  const name = `${isSet ? 'postgres' : 'uploads'}-${hash(`${first}`).slice(0, 6)}`;
  const labels = {
    'app.kubernetes.io/name': isSet ? 'postgres' : 'uploads',
    'app.kubernetes.io/instance': name,
    'app.kubernetes.io/component': 'primary',
  };
  const replicas = isSet ? Math.min(REPLICAS, count - first) : 1;
  const template = { metadata: { labels }, spec: podSpec(isSet ? undefined : name) };
  const spec = { replicas, selector: { matchLabels: labels }, template };
  const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec() }];
  const { metadata } = await create(
    isSet ? kinds.statefulSets : kinds.deployments,
    {
      metadata: { namespace, name, labels },
      spec: isSet ? { ...spec, volumeClaimTemplates } : spec,
    },
    { observedGeneration: 1, replicas, readyReplicas: replicas, availableReplicas: replicas },
  );
  const revision = hash(name).slice(0, 10);
  const owner = isSet
    ? { kind: 'StatefulSet', name, uid: metadata.uid }
    : { kind: 'ReplicaSet', name: `${name}-${revision}`, uid: randomUUID() };
  for (const ordinal of range(replicas)) {
    const podName = isSet ? `${name}-${ordinal}` : `${owner.name}-x7k2p`;
    const claim = { namespace, name: isSet ? `data-${podName}` : name, labels };
    const nodeAt = Math.floor((first + ordinal) / CLAIMS_A_NODE);
    await addVolume(create, first + ordinal, nodeAt, claim);
    const pod = {
      metadata: {
        ...{ namespace, name: podName },
        labels: { ...labels, [isSet ? 'controller-revision-hash' : 'pod-template-hash']: revision },
        annotations: { 'checksum/config': hash(name), 'prometheus.io/scrape': 'true' },
        ownerReferences: [{ apiVersion: 'apps/v1', ...owner, controller: true }],
      },
      spec: { ...podSpec(claim.name), nodeName: nodeName(nodeAt) },
    };
    await create(kinds.pods, pod, runningStatus(pod));
  }
}

const handleOf = (at) => `vol-${hash(`disk ${at}`).slice(0, 17)}`;

async function addVolume(create, at, nodeAt, metadata) {
  const [name, node] = [volumeName(at), nodeName(nodeAt)];
  const { accessModes, storageClassName, resources } = claimSpec();
  const annotations = {
    'pv.kubernetes.io/bind-completed': 'yes',
    'pv.kubernetes.io/bound-by-controller': 'yes',
    'volume.beta.kubernetes.io/storage-provisioner': DRIVER,
    'volume.kubernetes.io/storage-provisioner': DRIVER,
    'volume.kubernetes.io/selected-node': node,
  };
  const claim = await create(
    kinds.persistentVolumeClaims,
    { metadata: { ...metadata, annotations }, spec: { ...claimSpec(), volumeName: name } },
    { phase: 'Bound', accessModes, capacity: resources.requests },
  );
  const inZone = { key: ZONE, operator: 'In', values: [zoneOf(nodeAt)] };
  const identity = { 'storage.kubernetes.io/csiProvisionerIdentity': `1700000000-8081-${DRIVER}` };
  const volume = {
    metadata: {
      name,
      annotations: {
        'pv.kubernetes.io/provisioned-by': DRIVER,
        'volume.kubernetes.io/provisioner-deletion-secret-name': '',
        'volume.kubernetes.io/provisioner-deletion-secret-namespace': '',
      },
      finalizers: ['external-provisioner.volume.kubernetes.io/finalizer'],
    },
    spec: {
      ...{ accessModes, storageClassName, capacity: resources.requests },
      persistentVolumeReclaimPolicy: 'Delete',
      claimRef: { namespace: metadata.namespace, name: metadata.name, uid: claim.metadata.uid },
      csi: {
        driver: DRIVER,
        volumeHandle: handleOf(at),
        fsType: 'ext4',
        volumeAttributes: identity,
      },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [inZone] }] } },
    },
  };
  await create(kinds.persistentVolumes, volume, { phase: 'Bound' });
  const attachment = {
    metadata: {
      name: `csi-${hash(handleOf(at) + DRIVER + node)}`,
      annotations: { 'csi.alpha.kubernetes.io/node-id': node },
      finalizers: ['external-attacher/ebs-csi-aws-com'],
    },
    spec: { attacher: DRIVER, nodeName: node, source: { persistentVolumeName: name } },
  };
  const status = { attached: true, attachmentMetadata: { devicePath: '/dev/xvdaa' } };
  await create(kinds.volumeAttachments, attachment, status);
}

function claimSpec() {
  const resources = { requests: { storage: '100Gi' } };
  return { accessModes: ['ReadWriteOnce'], storageClassName: 'gp3', resources };
}

function podSpec(claimName) {
  const probe = { httpGet: { path: '/healthz', port: 8080 } };
  const container = (name, settings) => ({
    name,
    image: `registry.example.com/${name}:17.2.0`,
    env: range(settings).map((at) => ({ name: `SETTING_${at}`, value: `value-of-setting-${at}` })),
    resources: { requests: { cpu: '250m', memory: '512Mi' }, limits: { memory: '1Gi' } },
    securityContext: { runAsNonRoot: true, allowPrivilegeEscalation: false },
    volumeMounts: ['data', 'config'].map((name) => ({ name, mountPath: `/var/lib/${name}` })),
  });
  return {
    securityContext: { fsGroup: 1001, fsGroupChangePolicy: 'OnRootMismatch' },
    containers: [
      { ...container('server', 10), livenessProbe: probe, readinessProbe: probe },
      container('exporter', 2),
    ],
    volumes: [
      { name: 'config', configMap: { name: 'config' } },
      ...(claimName ? [{ name: 'data', persistentVolumeClaim: { claimName } }] : []),
    ],
  };
}

function runningStatus({ metadata, spec }) {
  const now = new Date().toISOString();
  const types = [
    'PodReadyToStartContainers',
    'Initialized',
    'Ready',
    'ContainersReady',
    'PodScheduled',
  ];
  return {
    ...{ phase: 'Running', startTime: now, qosClass: 'Burstable' },
    ...{ hostIP: '10.0.0.1', podIP: '10.1.0.1' },
    conditions: types.map((type) => ({ type, status: 'True', lastTransitionTime: now })),
    containerStatuses: spec.containers.map(({ name, image }) => ({
      ...{ name, image, ready: true, started: true, restartCount: 0 },
      imageID: `${image}@sha256:${hash(image)}`,
      containerID: `containerd://${hash(metadata.name + name)}`,
      state: { running: { startedAt: now } },
    })),
  };
}
