import type { Container, ContainerStatus } from 'kubernetes-types/core/v1.js';
import { claimNameOf } from '../../../../claims/pods.js';
import { keyOf } from '../../../../kube/object.js';
import type * as kinds from '../../../../kube/resources.js';
import { readySince } from '../../../driver/node-plugin.js';
import { csiDriverOf } from '../../driver-name.js';
import { awaitsVolumes, placedAt } from '../../pod-stage.js';
import type { StorageSnapshot } from '../../snapshot.js';

/** Kubelet itself gives up on one attempt to mount after two minutes. */
export const NODE_GRACE_MS = 3 * 60_000;

/** One of a pod's volumes: a claim, or an inline CSI volume. */
export interface PodVolume {
  /** Its name in the pod. */
  readonly name: string;
  readonly claimName: string | undefined;
  readonly claim: kinds.PersistentVolumeClaim | undefined;
  readonly volume: kinds.PersistentVolume | undefined;
  readonly driver: string | undefined;
  readonly isReadOnly: boolean;
}

export function volumesOf(pod: kinds.Pod, snapshot: StorageSnapshot): PodVolume[] {
  const { namespace } = pod.metadata;
  return (pod.spec?.volumes ?? []).flatMap((source) => {
    const claimName = claimNameOf(pod, source);
    if (!claimName && !source.csi) return [];
    const claim = snapshot.seen.claims.get(claimName && keyOf({ namespace, name: claimName }));
    const volume = claim && snapshot.volumeOf(claim);
    const driver = volume ? csiDriverOf(volume) : source.csi?.driver;
    const sources = [source.persistentVolumeClaim, source.csi, volume?.spec?.csi];
    const isReadOnly = sources.some((it) => it?.readOnly);
    return { name: source.name, claimName, claim, volume, driver, isReadOnly };
  });
}

export function claimNamesIn(volumes: readonly PodVolume[]): string[] {
  return volumes.flatMap(({ claimName }) => claimName ?? []);
}

export function titleOf({ name, claimName }: PodVolume): string {
  return claimName ? `the claim ${claimName}` : `the inline volume ${name}`;
}

/** A pod's wait for a kubelet that could be mounting its volumes. */
export interface NodeWait {
  readonly nodeName: string;
  /** `undefined` if nodes could not be read. */
  readonly node: kinds.Node | undefined;
  readonly waitedMs: number;
}

/** `undefined` too on a node that is gone or not Ready, which is no fault of its storage. */
export function nodeWaitOf(pod: kinds.Pod, snapshot: StorageSnapshot): NodeWait | undefined {
  if (!awaitsVolumes(pod)) return undefined;
  const nodeName = pod.spec?.nodeName ?? '';
  const node = snapshot.seen.nodes.get(nodeName);
  const since = node && readySince(node);
  if (node ? since === undefined : snapshot.seen.nodes.covers()) return undefined;
  const waitedMs = Math.min(snapshot.ageMs(placedAt(pod)), snapshot.ageMs(since));
  return { nodeName, node, waitedMs };
}

/** The containers that are not ready, each with what is said of it. */
export function unreadyContainersOf({
  spec,
  status,
}: kinds.Pod): { container: Container; status: ContainerStatus }[] {
  const containers = [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].flatMap(
    (status) => {
      const container = containers.find(({ name }) => name === status.name);
      return container && !status.ready ? { container, status } : [];
    },
  );
}
