import { indexBy } from '../../base/groups.js';
import { claimNameOf } from '../../claims/pods.js';
import type { CSIStorageCapacity } from '../../growth/backend/resources.js';
import { controllerOf, keyOf, type KubeObject } from '../../kube/object.js';
import type * as kinds from '../../kube/resources.js';
import type { VolumeMove } from '../../moves/kind.js';
import { dashed } from '../driver/controller.js';
import type { Subject } from '../views.js';

type Claim = kinds.PersistentVolumeClaim;

/** The objects of one kind that a command has seen. */
export interface Seen<T> {
  /** @param key `namespace/name`, or the name of a cluster-scoped object. */
  get(key: string | undefined): T | undefined;
  list(): T[];
  /** Only then does a missing object not exist. Without a namespace, it asks about all. */
  covers(namespace?: string): boolean;
}

export function seen<T extends KubeObject>(
  objects: readonly T[],
  covers: Seen<T>['covers'] = () => true,
): Seen<T> {
  const byKey = new Map(objects.map((object) => [keyOf(object), object]));
  return { get: (key) => byKey.get(key ?? ''), list: () => [...byKey.values()], covers };
}

export interface SeenKinds {
  readonly claims: Seen<Claim>;
  readonly pods: Seen<kinds.Pod>;
  readonly volumes: Seen<kinds.PersistentVolume>;
  readonly classes: Seen<kinds.StorageClass>;
  readonly nodes: Seen<kinds.Node>;
  readonly attachments: Seen<kinds.VolumeAttachment>;
  readonly csiNodes: Seen<kinds.CSINode>;
  readonly csiDrivers: Seen<kinds.CSIDriver>;
  readonly capacities: Seen<CSIStorageCapacity>;
  readonly quotas: Seen<kinds.ResourceQuota>;
  readonly statefulSets: Seen<kinds.StatefulSet>;
  readonly deployments: Seen<kinds.Deployment>;
  readonly daemonSets: Seen<kinds.DaemonSet>;
  readonly leases: Seen<kinds.Lease>;
  readonly namespaces: Seen<kinds.Namespace>;
  readonly moves: Seen<VolumeMove>;
}

/**
 * A cluster's storage at one moment, with indexes. It is pure and holds no Events. A rule may use the
 * pods and claims of its subject's namespace only, since `explain` reads no others.
 */
export class StorageSnapshot {
  readonly seen: SeenKinds;
  readonly nowMs: number;
  readonly #memo = new Map<unknown, unknown>();

  constructor(seenKinds: SeenKinds, nowMs: number) {
    this.seen = seenKinds;
    this.nowMs = nowMs;
  }

  /** Builds an index once. `build` is its key, so it must be the same function each time. */
  index<T>(build: (snapshot: StorageSnapshot) => T): T {
    if (!this.#memo.has(build)) this.#memo.set(build, build(this));
    return this.#memo.get(build) as T;
  }

  /** Infinite for a time that is missing, so that no grace period hides a failure for good. */
  ageMs(time: string | null | undefined): number {
    return this.nowMs - (Date.parse(time ?? '') || -Infinity);
  }

  /** Ended pods too. */
  podsNaming(claim: Claim): readonly kinds.Pod[] {
    return this.index(podsByClaim).get(keyOf(claim)) ?? [];
  }

  /** Those that exist. */
  claimsOf(pod: kinds.Pod): Claim[] {
    const { namespace } = pod.metadata;
    return claimNamesOf(pod).flatMap(
      (name) => this.seen.claims.get(keyOf({ namespace, name })) ?? [],
    );
  }

  volumeOf(claim: Claim): kinds.PersistentVolume | undefined {
    return this.seen.volumes.get(claim.spec?.volumeName);
  }

  attachmentsOf(volumeName: string | undefined): readonly kinds.VolumeAttachment[] {
    return this.index(attachmentsByVolume).get(volumeName) ?? [];
  }

  /** In any namespace. */
  leasesNamed(name: string): readonly kinds.Lease[] | undefined {
    return this.index(leasesByName).get(name);
  }

  podsOf(workload: Subject): readonly kinds.Pod[] {
    return this.index(podsByWorkload).get(`${workload.kind} ${keyOf(workload)}`) ?? [];
  }
}

/** The claims that a pod names, whether or not it has ended. */
export function claimNamesOf(pod: kinds.Pod): string[] {
  return [...new Set((pod.spec?.volumes ?? []).flatMap((it) => claimNameOf(pod, it) ?? []))];
}

/** What made the pod. A ReplicaSet stands for its Deployment. */
export function workloadOf(pod: kinds.Pod): Subject | undefined {
  const { namespace, labels } = pod.metadata;
  const owner = controllerOf(pod);
  if (!owner) return undefined;
  const suffix = `-${labels?.['pod-template-hash'] ?? ''}`;
  return owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix)
    ? { kind: 'Deployment', namespace, name: owner.name.slice(0, -suffix.length) }
    : { kind: owner.kind, namespace, name: owner.name };
}

function podsByClaim({ seen }: StorageSnapshot): Map<string, kinds.Pod[]> {
  return indexBy(seen.pods.list(), (pod) =>
    claimNamesOf(pod).map((name) => keyOf({ namespace: pod.metadata.namespace, name })),
  );
}

function podsByWorkload({ seen }: StorageSnapshot): Map<string, kinds.Pod[]> {
  return indexBy(seen.pods.list(), (pod) => {
    const workload = workloadOf(pod);
    return workload ? [`${workload.kind} ${keyOf(workload)}`] : [];
  });
}

function leasesByName({ seen }: StorageSnapshot): Map<string, kinds.Lease[]> {
  return indexBy(seen.leases.list(), ({ metadata }) => [dashed(metadata.name)]);
}

function attachmentsByVolume({
  seen,
}: StorageSnapshot): Map<string | undefined, kinds.VolumeAttachment[]> {
  return indexBy(seen.attachments.list(), ({ spec }) => [spec.source.persistentVolumeName]);
}
