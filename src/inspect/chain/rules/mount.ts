import { lastLineOf } from '../../../drivers/workloads/pods.js';
import { controllerOf } from '../../../kube/object.js';
import type * as kinds from '../../../kube/resources.js';
import { someOf, type Step } from '../../claim/finding.js';
import { csiDriversIn } from '../../driver/census.js';
import { daemonSetFor, nodePodStep } from '../../driver/node-plugin.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';
import { volumesWalked } from './node/fs-group.js';
import { claimNamesIn, NODE_GRACE_MS, nodeWaitOf, titleOf } from './node/pod-volumes.js';
import { podStep } from './steps.js';
import {
  unreadyContainersOf,
  volumesOf,
  type NodeWait,
  type PodVolume,
} from './node/pod-volumes.js';
import { securityContextStep } from './node/security-context.js';
import { attachmentAt, diskNameOf } from './placement/attachments.js';
import { runningUsers } from './placement/holders.js';

const DISCONNECTED = /transport endpoint is not connected/i;

/** For a pod whose earlier links are sound. */
export function mountProblem(pod: kinds.Pod, snapshot: StorageSnapshot): Problem | undefined {
  const wait = nodeWaitOf(pod, snapshot);
  return wait ? unmounted(pod, wait, snapshot) : disconnected(pod, snapshot);
}

/** No object records a mount, so this can only say that the pod is late. */
function unmounted(pod: kinds.Pod, wait: NodeWait, snapshot: StorageSnapshot): Problem | undefined {
  const volumes = volumesOf(pod, snapshot);
  const isUnbound = (it: PodVolume): boolean =>
    it.claimName !== undefined && it.claim?.status?.phase !== 'Bound';
  if (volumes.length === 0 || volumes.some(isUnbound)) return undefined;
  const { name } = pod.metadata;
  const { nodeName } = wait;
  const what = someOf(volumes.map(titleOf));
  const link = 'PersistentVolume';
  const describe = podStep(pod, 'Read kubelet’s Events, which have the cause', 'describe');
  // The wait for a volume to be made, or to leave another node, was not kubelet's.
  const ages = volumes
    .flatMap(({ volume }) =>
      volume ? [volume, attachmentAt(nodeName, volume, snapshot) ?? volume] : [],
    )
    .map(({ metadata }) => snapshot.ageMs(metadata.creationTimestamp));
  if (Math.min(wait.waitedMs, ...ages) <= NODE_GRACE_MS) {
    const summary = `Pod ${name} is starting on ${nodeName}, where kubelet first mounts ${what}.`;
    return { reason: 'AwaitingMount', severity: 'Info', summary, link, next: [describe] };
  }

  const details = [
    'Objects do not tell a failing mount from a missing Secret or ConfigMap, a network plugin that fails, or a large image that is still being pulled. Kubelet’s Events do.',
    ...volumes.flatMap((it) => evidenceOn(it, wait, snapshot) ?? []),
  ];
  const next = [describe, ...pluginSteps(volumes, nodeName, snapshot)];
  const { attachments, csiNodes } = snapshot.seen;
  if (
    volumes.some(({ claim, volume }) => claim && !volume) ||
    !attachments.covers() ||
    !csiNodes.covers()
  ) {
    const summary = `Pod ${name} does not start on ${nodeName}. It most likely waits for ${what}, and whether that is attached and has a driver there could not be read.`;
    return {
      reason: 'MountOverdue',
      severity: 'Critical',
      summary,
      details,
      link,
      next: [describe],
    };
  }
  const walked = volumesWalked(pod, volumes, snapshot);
  if (walked.length === 0) {
    const summary = `Pod ${name} does not start on ${nodeName}, most likely because kubelet cannot mount ${what}.`;
    return { reason: 'MountOverdue', severity: 'Critical', summary, details, link, next };
  }
  const why =
    'If the Events show no failure, have the next start skip files that are right already';
  return {
    reason: 'SlowOwnershipChange',
    severity: 'Critical',
    summary: `Pod ${name} does not start on ${nodeName}: either kubelet is still giving every file of ${someOf(walked.map(titleOf))} to its fsGroup, or a mount fails.`,
    details: [
      'Without fsGroupChangePolicy: OnRootMismatch, kubelet visits every file at each start. That ends by itself, and can take hours.',
      ...details,
    ],
    link,
    next: [...next, securityContextStep(pod, why, { fsGroupChangePolicy: 'OnRootMismatch' })],
  };
}

/** Kubelet lists an attachable volume as in use before it tries to mount it. */
function evidenceOn(
  podVolume: PodVolume,
  { node, nodeName }: NodeWait,
  snapshot: StorageSnapshot,
): string | undefined {
  const { claim, volume } = podVolume;
  const title = titleOf(podVolume);
  const neighbour = claim && snapshot.index(runningUsers)(claim).get(nodeName);
  if (neighbour) return `Pod ${neighbour.metadata.name} runs with ${title} on the same node.`;
  if (!volume?.spec?.csi) return undefined;
  if (!snapshot.seen.attachments.covers()) return `Whether ${title} is attached could not be read.`;
  if (!node || !attachmentAt(nodeName, volume, snapshot)) return undefined;
  return node.status?.volumesInUse?.includes(diskNameOf(volume))
    ? `The volume of ${title} is attached, and kubelet has begun to mount it.`
    : `The volume of ${title} is attached, but kubelet has not begun to mount it: it is not in the node’s volumesInUse.`;
}

function pluginSteps(
  volumes: readonly PodVolume[],
  nodeName: string,
  snapshot: StorageSnapshot,
): Step[] {
  const node = snapshot.seen.nodes.get(nodeName);
  const daemonSets = volumes.flatMap(({ driver }) =>
    driver ? [node && daemonSetFor(snapshot.index(csiDriversIn).get(driver) ?? [], node)] : [],
  );
  return [...new Set(daemonSets)].map((it) => nodePodStep(it, nodeName));
}

/** A FUSE mount dies with the process that serves it, which is often in the driver's node pod. */
function disconnected(pod: kinds.Pod, snapshot: StorageSnapshot): Problem | undefined {
  if (pod.metadata.deletionTimestamp) return undefined;
  for (const { container, status } of unreadyContainersOf(pod)) {
    const { state, lastState } = status;
    const line = [state?.waiting, state?.terminated ?? lastState?.terminated]
      .flatMap((it) => it?.message?.split('\n') ?? [])
      .findLast((it) => DISCONNECTED.test(it));
    if (!line) continue;
    const volumes = volumesOf(pod, snapshot).filter(({ name }) =>
      container.volumeMounts?.some((it) => it.name === name),
    );
    if (volumes.length === 0) continue;
    const nodeName = pod.spec?.nodeName ?? '';
    const loss = '. Its emptyDir and ephemeral volumes go with it';
    const why = controllerOf(pod)
      ? 'Once the driver runs, replace the pod, which mounts the volume afresh'
      : 'Once the driver runs, and if you can create this pod again, delete it';
    return {
      reason: 'MountDisconnected',
      severity: 'Critical',
      summary: `Container ${container.name} of pod ${pod.metadata.name} fails, because the mount of ${someOf(volumes.map(titleOf))} on ${nodeName} is not connected.`,
      details: [
        `Its status says: ${lastLineOf(line)}`,
        'A FUSE mount ends when the driver’s node pod restarts, and restarting the container does not renew it.',
      ],
      link: 'PersistentVolume',
      claims: claimNamesIn(volumes),
      next: [...pluginSteps(volumes, nodeName, snapshot), podStep(pod, why + loss, 'delete')],
    };
  }
  return undefined;
}
