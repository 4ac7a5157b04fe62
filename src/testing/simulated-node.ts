import { sleep, timestamp } from '../base/clock.js';
import { isConflict, isNotFound } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import type { ObjectRef } from '../kube/object.js';
import { claimNameOf, hasEnded } from '../claims/pods.js';
import { objectPath } from '../kube/resource.js';
import { nodes, pods, type Pod } from '../kube/resources.js';
import { diskOf } from './simulated-node/disk.js';
import { NodeExpander, type DriverSocket } from './simulated-node/expansion.js';
import { serveKubelet, type KubeletEndpoint } from './simulated-node/kubelet.js';
import { apiPodSource, type PodSource } from './simulated-node/pod-source.js';
import {
  SimulatedVolumes,
  type SimulatedFileSystem,
  type SimulatedUse,
} from './simulated-node/volumes.js';

/** The label that marks the Node as simulated. */
export const SIMULATED_LABEL = 'stowage.dev/simulated';

const HEARTBEAT_INTERVAL_MS = 10_000;

export interface SimulatedNodeOptions {
  readonly client: Client;
  /** Default: `simulated-node`. */
  readonly name?: string;
  /** The CSI drivers whose volumes it expands. A `TestDriver` is one. */
  readonly drivers?: readonly DriverSocket[];
  /** How often it looks at its pods and their claims. Default: 100 ms. */
  readonly intervalMs?: number;
  /** Told of each request that failed. The node tries again by itself. */
  readonly onError?: (error: unknown) => void;
}

export interface SimulatedNode {
  readonly name: string;
  /** Where it serves `/stats/summary`. The API server's node proxy refuses this loopback address. */
  readonly kubelet: KubeletEndpoint;
  /** Sets a claim's simulated use, up to its size. Throws unless a pod has run with it here. */
  setUse(claim: ObjectRef, use: SimulatedUse): void;
  /** A claim's simulated file system, once a pod has run with it here. */
  fileSystemOf(claim: ObjectRef): SimulatedFileSystem | undefined;
  /** Resolves once nothing is in flight. The Node and its pods stay, as after a power cut. */
  stop(): Promise<void>;
}

/**
 * Stands in for kubelet, and runs and mounts nothing. It keeps a Node Ready, reports the pods bound
 * to it as running, finishes their deletion, does kubelet's part in expanding their claims, and
 * serves those claims' simulated usage. Resolves once pods can be scheduled on it.
 */
export function startSimulatedNode(options: SimulatedNodeOptions): Promise<SimulatedNode> {
  return startNodeWith(apiPodSource(options.client), options);
}

/** A simulated node that runs the pods that `source` gives it. */
export async function startNodeWith(
  source: PodSource,
  options: SimulatedNodeOptions,
): Promise<SimulatedNode> {
  const { client, name = 'simulated-node', drivers = [], intervalMs = 100, onError } = options;
  const stopping = new AbortController();
  const { signal } = stopping;
  const report = (error: unknown): void => {
    if (!signal.aborted && !isConflict(error) && !isNotFound(error)) onError?.(error);
  };
  const repeat = async (periodMs: number, work: () => Promise<void>): Promise<void> => {
    while (!signal.aborted) {
      await work().catch(report);
      await sleep(client.clock, periodMs, signal);
    }
  };

  const volumes = new SimulatedVolumes(client.clock);
  const podStats = (): object[] => volumes.podStats();
  const logOf = (pod: ObjectRef): string => source.logOf?.(pod) ?? '';
  const server = await serveKubelet({ client, nodeName: name, podStats, logOf, signal });
  const kubelet = { host: server.host, port: server.port, ca: server.ca };
  const self = { name, kubelet, readySince: timestamp(client.clock.now()) };
  await register(client, self).catch((error: unknown) => {
    server.close();
    throw error;
  });
  const expander = new NodeExpander({ client, nodeName: name, drivers, signal, onError: report });
  const parts = { client, source, drivers, expander, volumes, signal };
  const loops = [
    repeat(HEARTBEAT_INTERVAL_MS, () => reportReady(client, self, signal)),
    repeat(intervalMs, async () => {
      const items = await source.podsOn(name, signal);
      volumes.unmountAllBut(
        items.filter((pod) => !pod.metadata.deletionTimestamp && !hasEnded(pod)),
      );
      await Promise.all(items.map((pod) => syncPod(pod, parts).catch(report)));
    }),
  ];
  return {
    name,
    kubelet,
    setUse: (claim, use) => volumes.setUse(claim, use),
    fileSystemOf: (claim) => volumes.fileSystemOf(claim),
    async stop() {
      stopping.abort();
      server.close();
      await Promise.all(loops);
      await expander.close();
    },
  };
}

interface NodeFacts {
  readonly name: string;
  readonly kubelet: KubeletEndpoint;
  readonly readySince: string;
}

async function register(client: Client, self: NodeFacts): Promise<void> {
  const { name } = self;
  const labels = {
    [SIMULATED_LABEL]: 'true',
    'node-role.kubernetes.io/simulated': '',
    'kubernetes.io/hostname': name,
    'kubernetes.io/os': 'linux',
  };
  await client.patch(nodes, { name }, { metadata: { name, labels } }, { type: 'apply' });
  await reportReady(client, self);
  // A new Node is tainted as not ready, and there may be no controller manager to lift that.
  await client.patch(nodes, { name }, { spec: { taints: null } });
}

async function reportReady(
  client: Client,
  { name, kubelet, readySince }: NodeFacts,
  signal?: AbortSignal,
): Promise<void> {
  const capacity = { cpu: '64', memory: '256Gi', 'ephemeral-storage': '1Ti', pods: '250' };
  const ready = {
    type: 'Ready',
    status: 'True',
    reason: 'Simulated',
    message: 'This node is simulated: it runs no containers.',
    lastHeartbeatTime: timestamp(client.clock.now()),
    lastTransitionTime: readySince,
  };
  const status = {
    capacity,
    allocatable: capacity,
    conditions: [ready],
    addresses: [{ type: 'InternalIP', address: kubelet.host }],
    daemonEndpoints: { kubeletEndpoint: { Port: kubelet.port } },
    nodeInfo: { kubeletVersion: 'simulated', operatingSystem: 'linux' },
  };
  await client.patch(nodes, { name }, { status }, { subresource: 'status', signal });
}

interface NodeParts {
  readonly client: Client;
  readonly source: PodSource;
  readonly drivers: readonly DriverSocket[];
  readonly expander: NodeExpander;
  readonly volumes: SimulatedVolumes;
  readonly signal: AbortSignal;
}

async function syncPod(pod: Pod, parts: NodeParts): Promise<void> {
  const { client, source, expander, volumes, signal } = parts;
  const { namespace, uid, resourceVersion, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp) {
    if (pod.metadata.deletionGracePeriodSeconds === 0) return; // Only finalizers hold it now.
    await client.text({
      method: 'DELETE',
      path: objectPath(pods, pod.metadata),
      body: { gracePeriodSeconds: 0, preconditions: { uid } },
      signal,
    });
    return;
  }
  if (hasEnded(pod)) return;

  const mounts = await Promise.all(
    (pod.spec?.volumes ?? []).flatMap((volume) => {
      const claimName = claimNameOf(pod, volume);
      if (claimName === undefined) return [];
      return source
        .claim({ name: claimName, namespace }, signal)
        .then((claim) => ({ name: volume.name, claim }));
    }),
  );
  if (mounts.some(({ claim }) => claim.status?.phase !== 'Bound')) return;
  for (const { claim } of mounts) {
    if (!volumes.isBehind(claim)) continue;
    volumes.fit(claim, await diskOf(claim, parts));
    if (source.useOf) volumes.setUse(claim.metadata, source.useOf(claim));
  }
  volumes.mount(pod, mounts);

  if (!pod.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True')) {
    const status = runningStatus(pod, timestamp(client.clock.now()));
    const patch = { metadata: { resourceVersion }, status };
    await client.patch(pods, pod.metadata, patch, {
      type: 'strategic',
      subresource: 'status',
      signal,
    });
  }
  for (const { claim } of mounts) if (!source.isAtRest?.(claim)) expander.consider(claim);
}

function runningStatus(pod: Pod, now: string): Pod['status'] {
  const common = { imageID: '', ready: true, restartCount: 0 };
  const running = { ...common, started: true, state: { running: { startedAt: now } } };
  const completed = { ...common, state: { terminated: { exitCode: 0, reason: 'Completed' } } };
  return {
    phase: 'Running',
    startTime: pod.status?.startTime ?? now,
    conditions: ['Initialized', 'ContainersReady', 'Ready'].map((type) => ({
      type,
      status: 'True',
      lastTransitionTime: now,
    })),
    initContainerStatuses: pod.spec?.initContainers?.map(({ name, image = '', restartPolicy }) => ({
      name,
      image,
      ...(restartPolicy === 'Always' ? running : completed),
    })),
    containerStatuses: pod.spec?.containers.map(({ name, image = '' }) => ({
      name,
      image,
      ...running,
    })),
  };
}
