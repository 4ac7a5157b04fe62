import { claimNameOf } from '../../claims/pods.js';
import * as kinds from '../../kube/resources.js';
import { startNodeWith, type SimulatedNode } from '../../testing/simulated-node.js';
import { apiPodSource, type PodSource } from '../../testing/simulated-node/pod-source.js';
import type { SimulatedUse } from '../../testing/simulated-node/volumes.js';
import type { Caches } from '../caches.js';
import { withPacedMovers } from '../movers.js';
import { SIMULATED } from '../objects.js';
import type { Backend } from '../sidecars.js';
import { ZONE_LABEL, ZONES } from './topology.js';
import { useAfter } from './writers.js';

const INTERVAL_MS = 1000;
const VOLUMES_PER_NODE = 32;

/** A simulated node in its zone, with the driver registered, whose pods wait for attachments. */
export async function startKubelet(name: string, backend: Backend): Promise<SimulatedNode> {
  const { client, driver } = backend;
  const labels = { [ZONE_LABEL]: ZONES[name] ?? '' };
  const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  const { metadata } = await client.create(kinds.nodes, {
    metadata: { name, labels, annotations },
  });
  // The controller manager removes a CSINode that no Node owns.
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid: metadata.uid ?? '' }];
  const allocatable = { count: VOLUMES_PER_NODE };
  await client.create(kinds.csiNodes, {
    metadata: { name, labels: SIMULATED, ownerReferences },
    spec: {
      drivers: [{ name: driver.name, nodeID: name, topologyKeys: [ZONE_LABEL], allocatable }],
    },
  });
  const options = { client, name, drivers: [driver], intervalMs: INTERVAL_MS };
  return startNodeWith(attachedPods(backend), options);
}

/** Kubelet's report of the pods that wait for a volume. */
export function waitingPodWrites({ client, caches }: Backend): Promise<unknown>[] {
  return caches.pods
    .list()
    .filter((pod) => pod.spec?.nodeName && !pod.status?.containerStatuses && waits(pod, caches))
    .map(({ metadata, spec }) => {
      const containerStatuses = spec?.containers.map(({ name, image }) => {
        const state = { waiting: { reason: 'ContainerCreating' } };
        return { name, image, imageID: '', ready: false, restartCount: 0, state };
      });
      const { resourceVersion } = metadata;
      const patch = { metadata: { resourceVersion }, status: { containerStatuses } };
      return client.patch(kinds.pods, metadata, patch, { subresource: 'status' });
    });
}

function attachedPods(backend: Backend): PodSource {
  const { client, caches, startedAt } = backend;
  const api = apiPodSource(client);
  const useOf = (claim: kinds.PersistentVolumeClaim): SimulatedUse =>
    useAfter(client.clock.monotonic() - startedAt, claim);
  const source: PodSource = {
    podsOn: (name) =>
      Promise.resolve(
        caches.pods.list().filter((pod) => pod.spec?.nodeName === name && !waits(pod, caches)),
      ),
    claim: async (ref, signal) => caches.claims.get(ref) ?? api.claim(ref, signal),
    isAtRest: ({ spec, status }) =>
      caches.volumes.get(spec?.volumeName ?? '')?.spec?.capacity?.storage ===
      status?.capacity?.storage,
    useOf,
  };
  return withPacedMovers(source, backend, useOf);
}

function waits(pod: kinds.Pod, { claims, attachments }: Caches): boolean {
  const { namespace, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp || pod.status?.phase !== 'Pending') return false;
  const attached = attachments
    .list()
    .filter(({ spec, status }) => spec.nodeName === pod.spec?.nodeName && status?.attached)
    .map(({ spec }) => spec.source.persistentVolumeName);
  return (pod.spec?.volumes ?? [])
    .flatMap((volume) => claimNameOf(pod, volume) ?? [])
    .some((name) => !attached.includes(claims.get({ namespace, name })?.spec?.volumeName ?? ''));
}
