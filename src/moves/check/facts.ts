import { classNameOf, requestOf, sizeOf } from '../../claims/claim.js';
import { hasEnded } from '../../claims/pods.js';
import type { ClaimOwner } from '../../growth/owners/kind.js';
import type { Ownership } from '../../growth/owners/owner.js';
import type { GrowthPolicy } from '../../growth/policy/policy.js';
import type { KubeObject } from '../../kube/object.js';
import type * as kinds from '../../kube/resources.js';
import type { MoveVolume, VolumeMove } from '../kind.js';
import { spareClaimNameOf } from '../names.js';
import { namesClaim } from '../plan/facts.js';
import type { CheckStage } from './verdict.js';

/** What a check has read. A field is missing if its stage does not need it, or if it is in `unread`. */
export interface CheckFacts {
  readonly stage: CheckStage;
  readonly nowMs: number;
  /** A command has a user's rights, and the operator checks again after it. */
  readonly isOperator: boolean;
  readonly move: VolumeMove;
  readonly claim: kinds.PersistentVolumeClaim;
  /** What the caller may not do, such as `list nodes`. */
  readonly unread: readonly string[];
  readonly namespace?: kinds.Namespace | undefined;
  /** The claim's. */
  readonly volume?: kinds.PersistentVolume | undefined;
  /** The one that the claim is to get, once it exists. */
  readonly nextVolume?: kinds.PersistentVolume | undefined;
  readonly claims?: readonly kinds.PersistentVolumeClaim[] | undefined;
  /** Those that the hold would stop: on the claim or the spare one, and not this move's. */
  readonly pods?: readonly kinds.Pod[] | undefined;
  readonly moves?: readonly VolumeMove[] | undefined;
  readonly quotas?: readonly kinds.ResourceQuota[] | undefined;
  readonly budgets?: readonly kinds.PodDisruptionBudget[] | undefined;
  readonly statefulSets?: readonly kinds.StatefulSet[] | undefined;
  readonly classes?: readonly kinds.StorageClass[] | undefined;
  /** Those of the workload's pods, or all if it has none on a node. */
  readonly nodes?: readonly kinds.Node[] | undefined;
  /** Those of `nodes`, if the new class's provisioner is a CSI driver. */
  readonly csiNodes?: readonly kinds.CSINode[] | undefined;
  readonly policies?: readonly GrowthPolicy[] | undefined;
  readonly claimOwners?: readonly ClaimOwner[] | undefined;
  readonly owner?: OwnerFacts | undefined;
  readonly hold?: 'Installed' | 'Missing' | 'Unsupported' | undefined;
}

export interface OwnerFacts {
  readonly ownership: Ownership;
  /** Missing if it was not read. An owner that does not exist has no facts at all. */
  readonly object?: KubeObject | undefined;
}

type Subject = Pick<CheckFacts, 'stage' | 'move' | 'claim'>;

export function presentVolumeOf({ claim }: Pick<Subject, 'claim'>): MoveVolume {
  const { volumeName, volumeAttributesClassName } = claim.spec ?? {};
  return {
    volumeName,
    storageClassName: classNameOf(claim) ?? '',
    size: requestOf(claim).text,
    ...(volumeAttributesClassName && { volumeAttributesClassName }),
  };
}

/** What the claim is to get, which in a rollback is what it had. */
export function nextVolumeOf({ stage, move, claim }: Subject): MoveVolume {
  const recorded = move.status?.[stage === 'rollback' ? 'source' : 'target'];
  if (stage !== 'start' && recorded) return recorded;
  const present = presentVolumeOf({ claim });
  const { storageClassName = present.storageClassName, size = present.size } = move.spec;
  // It would overrule the parameters of another class, or belong to another driver.
  const kept = storageClassName === present.storageClassName && present.volumeAttributesClassName;
  return { storageClassName, size, ...(kept && { volumeAttributesClassName: kept }) };
}

export interface Change {
  readonly next: MoveVolume;
  readonly bytes: bigint;
  readonly isResized: boolean;
  readonly isShrunk: boolean;
  readonly hasOtherClass: boolean;
}

export function changeOf(facts: Subject): Change {
  const next = nextVolumeOf(facts);
  const [{ bytes }, request] = [sizeOf(next.size), requestOf(facts.claim).bytes];
  const hasOtherClass = next.storageClassName !== (classNameOf(facts.claim) ?? '');
  return { next, bytes, isResized: bytes !== request, isShrunk: bytes < request, hasOtherClass };
}

export function nextClassOf(
  facts: Subject & Pick<CheckFacts, 'classes'>,
): kinds.StorageClass | undefined {
  const { storageClassName } = nextVolumeOf(facts);
  return facts.classes?.find(({ metadata }) => metadata.name === storageClassName);
}

/** The name of the claim that the next volume has until the switch. */
export function spareNameOf({ stage, move }: Pick<Subject, 'stage' | 'move'>): string {
  return spareClaimNameOf(move, stage === 'rollback' ? 'source' : 'target');
}

export function spareClaimOf(facts: CheckFacts): kinds.PersistentVolumeClaim | undefined {
  const name = spareNameOf(facts);
  return facts.claims?.find(({ metadata }) => metadata.name === name);
}

/** Whether the pods were read or, if there are none, the StatefulSets that could stand in for them. */
export function isWorkloadKnown({ pods, statefulSets }: CheckFacts): boolean {
  return pods !== undefined && (pods.length > 0 || statefulSets !== undefined);
}

/** The pods that an eviction would stop. */
export function livePodsOf({ pods = [] }: Pick<CheckFacts, 'pods'>): kinds.Pod[] {
  return pods.filter((pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp);
}

/**
 * The nodes on which the workload has the claim, the best for a mover first. A pod that has not
 * started may be waiting for the volume to leave another node, as a mover beside it would.
 */
export function nodeNamesOf({ pods = [], move }: Pick<CheckFacts, 'pods' | 'move'>): string[] {
  const users = pods.filter((pod) => !hasEnded(pod) && namesClaim(pod, move.spec.claimName));
  const running = users.filter(({ status }) => status?.phase === 'Running');
  const names = [running, users].flatMap((some) =>
    some.flatMap(({ spec }) => spec?.nodeName ?? []).sort(),
  );
  return [...new Set(names)];
}
