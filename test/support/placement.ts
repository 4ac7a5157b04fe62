import { expect } from 'vitest';
import * as kinds from '../../src/kube/resources.js';
import { eventually } from './cluster.js';
import { diagnosisOf } from './diagnosis.js';

export const ZONE = 'topology.kubernetes.io/zone';
const STATUS = { subresource: 'status' };

/**
 * A namespace with a driver, zones and nodes of its own, all named after it. The test plays kubelet
 * and the driver's sidecars, and the cluster's own controllers and scheduler do the rest.
 */
export async function createSite(cluster, namespace, driverSpec = {}) {
  const { client, controlPlane } = cluster;
  const driver = `${namespace}.example.com`;
  const own = (name) => `${namespace}-${name}`;
  await cluster.createNamespace(namespace);
  await client.create(kinds.csiDrivers, { metadata: { name: driver }, spec: driverSpec });
  await eventually(() => client.find(kinds.serviceAccounts, { namespace, name: 'default' }));

  const patchNodeStatus = (node, status) =>
    client.patch(kinds.nodes, { name: own(node) }, { status }, STATUS);
  const setReady = (node, status) =>
    patchNodeStatus(node, { conditions: [{ type: 'Ready', status }] });

  /** It has one CPU, and is in the zone of its own name. */
  async function addNode(node, { allocatable = undefined, isManaged = true } = {}) {
    const name = own(node);
    const room = { cpu: '1', memory: '1Gi', pods: '20' };
    const labels = { site: namespace, [ZONE]: name, 'kubernetes.io/hostname': name };
    const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
    const drivers = [{ name: driver, nodeID: name, topologyKeys: [ZONE], allocatable }];
    await client.create(kinds.csiNodes, { metadata: { name }, spec: { drivers } });
    await client.create(kinds.nodes, {
      metadata: { name, labels, ...(isManaged && { annotations }) },
      status: { capacity: room, conditions: [{ type: 'Ready', status: 'True' }] },
    });
    await eventually(async () => !(await client.get(kinds.nodes, { name })).spec?.taints);
  }

  const createClaim = (name, spec) =>
    client.create(kinds.persistentVolumeClaims, {
      metadata: { namespace, name },
      spec: {
        accessModes: ['ReadWriteOnce'],
        resources: { requests: { storage: '1Gi' } },
        ...spec,
      },
    });

  async function addClaim(name, { mode = 'ReadWriteOnce', zone = '', labels = {} } = {}) {
    const common = { accessModes: [mode], storageClassName: '' };
    const matchExpressions = [{ key: ZONE, operator: 'In', values: [own(zone)] }];
    await client.create(kinds.persistentVolumes, {
      metadata: { name: own(name), labels },
      spec: {
        ...common,
        capacity: { storage: '1Gi' },
        csi: { driver, volumeHandle: name },
        claimRef: { namespace, name },
        ...(zone && { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } }),
      },
    });
    await createClaim(name, { ...common, volumeName: own(name) });
    await eventually(async () => {
      const { status } = await client.get(kinds.persistentVolumeClaims, { namespace, name });
      return status?.phase === 'Bound';
    });
  }

  /** By default it fills a node, so that the next pod goes to another. */
  const podSpec = (claims, { cpu = '1', ...more } = {}) => ({
    nodeSelector: { site: namespace },
    containers: [{ name: 'app', image: 'app', resources: { requests: { cpu } } }],
    volumes: claims.map((name) => ({ name, persistentVolumeClaim: { claimName: name } })),
    ...more,
  });
  const addPod = (name, claims, more = {}) =>
    client.create(kinds.pods, { metadata: { namespace, name }, spec: podSpec(claims, more) });
  const addWorkload = (resource, name, claims, more = {}) =>
    client.create(resource, {
      metadata: { namespace, name },
      spec: {
        selector: { matchLabels: { app: name } },
        template: { metadata: { labels: { app: name } }, spec: podSpec(claims) },
        ...more,
      },
    });

  const podOn = (node) =>
    eventually(async () => {
      const fieldSelector = `spec.nodeName=${own(node)}`;
      return (await client.list(kinds.pods, { namespace, fieldSelector })).items[0]?.metadata.name;
    });
  const attachmentTo = (node) =>
    eventually(async () => {
      const { items } = await client.list(kinds.volumeAttachments);
      return items.find(({ spec }) => spec.nodeName === own(node));
    });

  /** As the attacher does: first its finalizer, and then the driver's answer. */
  async function answer(node, status) {
    const { metadata } = await attachmentTo(node);
    const finalizers = ['external-attacher/example-com'];
    await client.patch(kinds.volumeAttachments, metadata, { metadata: { finalizers } });
    await client.patch(kinds.volumeAttachments, metadata, { status }, STATUS);
  }
  async function detachAsked(node) {
    await eventually(async () => (await attachmentTo(node)).metadata.deletionTimestamp);
  }
  async function detach(node) {
    await detachAsked(node);
    const { metadata } = await attachmentTo(node);
    await client.patch(kinds.volumeAttachments, metadata, { metadata: { finalizers: null } });
  }

  /** Attaches and mounts the claim `data` for the node's pod, and gives that pod's name. */
  async function start(node) {
    const name = await podOn(node);
    await answer(node, { attached: true, attachError: null });
    await eventually(
      async () => (await client.get(kinds.nodes, { name: own(node) })).status?.volumesAttached,
    );
    await patchNodeStatus(node, { volumesInUse: [`kubernetes.io/csi/${driver}^data`] });
    const container = { name: 'app', image: 'app', imageID: '', ready: true, restartCount: 0 };
    const status = {
      phase: 'Running',
      conditions: [{ type: 'Ready', status: 'True' }],
      containerStatuses: [{ ...container, state: { running: {} } }],
    };
    await client.patch(kinds.pods, { namespace, name }, { status }, STATUS);
    return name;
  }

  /** `isCalm` and `isBroken` ask only `explain`, at a fifth of the cost, for the steps of a story. */
  function diagnosisAfter(afterMs) {
    const diagnosis = diagnosisOf(controlPlane, namespace, { afterMs });
    const reaches =
      (needsAction) =>
      (target, reason = 'Sound') =>
        eventually(async () => {
          const explanation = await diagnosis.explain(target);
          expect(explanation).toMatchObject({ reason, needsAction });
          return explanation;
        });
    return { ...diagnosis, isCalm: reaches(false), isBroken: reaches(true) };
  }

  async function kubectl(...args) {
    expect(await controlPlane.kubectl([...args, '-n', namespace])).toMatchObject({ code: 0 });
  }

  return {
    ...{ namespace, driver, addNode, setReady, createClaim, addClaim, addPod, addWorkload },
    ...{ podOn, attachmentTo, answer, detachAsked, detach, start, kubectl },
    now: diagnosisAfter(0),
    /** After every grace period. */
    later: diagnosisAfter(600_000),
    unmount: (node) => patchNodeStatus(node, { volumesInUse: null }),
    terminate: (name) => client.delete(kinds.pods, { namespace, name }),
    remove: (name) => kubectl('delete', 'pod', name, '--force'),
    /** Runs a suggested command whose words hold no spaces. */
    follow: ({ command }) => kubectl(...command.replaceAll("'", '').split(' ').slice(1)),
    /** Waits for the scheduler to turn the pod down. */
    refused: (name) =>
      eventually(async () => {
        const { status } = await client.get(kinds.pods, { namespace, name });
        return status?.conditions?.find(({ reason }) => reason === 'Unschedulable')?.message;
      }),
  };
}
