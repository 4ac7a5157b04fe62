import { persistentVolumeClaims, persistentVolumes, pods, statefulSets } from 'stowage';
import { staticVolume } from '#testing/claims';
import { isEmpty } from '../check/growth.js';
import { capacityOf } from '../check/history.js';
import { until } from '../wait.js';
import { excuseMishap, KEPT } from './edits.js';

export const CLASS_NAME = 'expandable';
export const ALWAYS_FULL = { bytesPerSecond: 2 ** 34 };

/** The claim, its volume and the driver's volume have one name. */
function provision({ driver }, options) {
  const { namespace = 'default', name, labels, annotations, csi, gib = 1, traits } = options;
  driver.createVolume(name, options.trueBytes ?? BigInt(gib) << 30n, traits);
  return staticVolume({
    claim: { namespace, name, labels: { ...KEPT, ...labels }, annotations },
    volume: { name, labels: KEPT },
    storageClassName: CLASS_NAME,
    csi: { driver: driver.name, volumeHandle: name, ...csi },
    size: `${gib}Gi`,
  });
}

/**
 * Creates a claim, by default of 1Gi, and a volume that says the same, whatever it has. Kubernetes then
 * binds them. The API server may go away between two steps.
 */
export async function createClaim(cluster, options) {
  const { client } = cluster;
  const { claim, volume } = provision(cluster, options);
  const create = (resource, object) =>
    client
      .create(resource, object)
      .catch((error) =>
        error.code === 409 ? client.get(resource, object.metadata) : Promise.reject(error),
      );
  async function attempt() {
    const { namespace, name, uid } = (await create(persistentVolumeClaims, claim)).metadata;
    const spec = { ...volume.spec, claimRef: { namespace, name, uid } };
    return create(persistentVolumes, { ...volume, spec });
  }
  await until(`${options.name} exists`, () => attempt().catch(excuseMishap));
}

export async function whenAllAreBound({ history }) {
  await history.catchUp();
  const isBound = ({ status }) => status.phase === 'Bound';
  await until('each claim is bound', () => history.list('PersistentVolumeClaim').every(isBound));
}

/** Each claim that has a `node` is mounted there, and then is always full, unless labelled empty. */
export function createVolumes(cluster, claims) {
  return Promise.all(
    claims.map(async ({ node, ...options }) => {
      const claim = { namespace: 'default', ...options };
      await createClaim(cluster, claim);
      if (!node) return;
      await createPod(cluster, { ...claim, nodeName: node.name });
      await until(`${claim.name} is mounted`, () => node.fileSystemOf(claim));
      if (!isEmpty(claim)) node.setUse(claim, ALWAYS_FULL);
    }),
  );
}

export const storedClaim = ({ history }, { namespace = 'default', name }) =>
  history.get('PersistentVolumeClaim', { namespace, name });

/** Users allow more only once this nears the last allowance, or a slow machine would never catch up. */
export const gibOf = (cluster, claims) =>
  claims.reduce((sum, claim) => sum + capacityOf(storedClaim(cluster, claim)) / 2 ** 30, 0);

/**
 * Its pods are refused, for their PriorityClass, so its controller never gets past the first. That
 * one's claim must exist already.
 */
export function createStatefulSet({ client }, { replicas, ...metadata }) {
  const labels = { app: metadata.name };
  const request = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  return client.create(statefulSets, {
    metadata: { ...metadata, labels: KEPT },
    spec: {
      replicas,
      serviceName: metadata.name,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { priorityClassName: 'absent', containers: [{ name: 'app', image: 'app:1' }] },
      },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: request }],
    },
  });
}

/** By default, mounts the claim of the pod's own name on the first node. */
export function createPod({ client, nodes }, options) {
  const { namespace, name, claimNames = [name], nodeName = nodes[0].name } = options;
  const volumeMounts = claimNames.map((it) => ({ name: it, mountPath: `/${it}` }));
  return client.create(pods, {
    metadata: { namespace, name, labels: KEPT },
    spec: {
      nodeName,
      containers: [{ name: 'app', image: 'app:1', volumeMounts }],
      volumes: claimNames.map((it) => ({ name: it, persistentVolumeClaim: { claimName: it } })),
    },
  });
}
