import { indexBy } from '../../base/groups.js';
import { controllerOf, keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { Seen, StorageSnapshot } from '../chain/snapshot.js';
import { subjectOf } from '../chain/trouble.js';
import type { Subject } from '../views.js';
import { claimNamesOfMaker, type PodMaker } from './workloads.js';

/** Something that has no pod on a claim now, and may make one. */
export interface User {
  readonly subject: Subject;
  /** Such as `the Deployment web, which is scaled to zero`. */
  readonly phrase: string;
  /** Whether it wants a pod now, which is then only late. */
  readonly wantsPods?: boolean;
}

/** By kind. */
export type Workloads = Readonly<Record<string, Seen<PodMaker>>>;

/** The workloads whose pod templates name each claim. */
export class ClaimUsers {
  readonly #snapshot: StorageSnapshot;
  readonly #workloads: Workloads;
  readonly #byClaim: ReadonlyMap<string, readonly (readonly [string, PodMaker])[]>;

  constructor(snapshot: StorageSnapshot, others: Workloads) {
    const { deployments, statefulSets, daemonSets } = snapshot.seen;
    this.#snapshot = snapshot;
    this.#workloads = {
      ...{ Deployment: deployments, StatefulSet: statefulSets, DaemonSet: daemonSets },
      ...others,
    };
    const all = Object.entries(this.#workloads).flatMap(([kind, makers]) =>
      makers.list().map((maker) => [kind, maker] as const),
    );
    this.#byClaim = indexBy(all, ([, maker]) =>
      claimNamesOfMaker(maker).map((name) => keyOf({ namespace: maker.metadata.namespace, name })),
    );
  }

  /** The kinds, in the plural, without which no claim of this namespace can be called unused. */
  unreadIn(namespace: string | undefined): string[] {
    return Object.entries({ Pod: this.#snapshot.seen.pods, ...this.#workloads })
      .filter(([, objects]) => !objects.covers(namespace))
      .map(([kind]) => `${kind}s`);
  }

  of(claim: PersistentVolumeClaim): User[] {
    return (this.#byClaim.get(keyOf(claim)) ?? []).map(([kind, maker]) => userOf(kind, maker));
  }
}

export function userOf(kind: string, maker: PodMaker): User {
  const { namespace } = maker.metadata;
  const { replicas, suspend } = maker.spec ?? {};
  // Such as an Argo Rollout, which keeps a ReplicaSet for each revision.
  const owner = kind.startsWith('Replica') ? controllerOf(maker) : undefined;
  const subject = owner
    ? { kind: owner.kind, namespace, name: owner.name }
    : subjectOf(kind, maker);
  const state =
    (suspend && ', which is suspended') || (replicas === 0 && ', which is scaled to zero') || '';
  const phrase = `the ${subject.kind} ${subject.name}${state}`;
  return { subject, phrase, wantsPods: Boolean(replicas) };
}
