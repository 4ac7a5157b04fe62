// Which claims belong to a replica that exists. A scale-down leaves the others behind.
import { compareVersions } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { Owner, Ownership } from '../owners/owner.js';
import { isLeftByScaleDown, stemsOfClaim } from '../stateful-sets/plan.js';
import type { GrowthCluster } from './cluster.js';

/** `Unknown` if no StatefulSet and no owner that was read tells. */
export function presenceOf(
  cluster: GrowthCluster,
  claim: PersistentVolumeClaim,
): 'Present' | 'LeftBehind' | 'Unknown' {
  const sets = stemsOfClaim(claim).flatMap((stem) => cluster.statefulSetsOf(stem));
  if (isLeftByScaleDown(claim, sets)) return 'LeftBehind';
  if (sets.some(({ metadata }) => !metadata.deletionTimestamp)) return 'Present';
  const ownership = cluster.ownershipOf(claim);
  const mayRead =
    ownership?.lookup?.ordinalsField && cluster.factsOf(claim)?.policy?.spec.owners === 'Update';
  const owner = mayRead ? ownerAfter(cluster, ownership, ownership.writes, [claim]) : undefined;
  if (!owner?.ordinals) return 'Unknown';
  return isListedBy(owner, claim) ? 'Present' : 'LeftBehind';
}

export function isLeftBehind(cluster: GrowthCluster, claim: PersistentVolumeClaim): boolean {
  return presenceOf(cluster, claim) === 'LeftBehind';
}

/** Whether the claim is of a present replica, as far as the owner lists those. */
export function isListedBy({ ordinals }: Owner, { metadata }: PersistentVolumeClaim): boolean {
  return ordinals?.includes(Number(/\d+$/.exec(metadata.name)?.[0])) ?? true;
}

/** The owner as it was read after these claims, if `writes` or its row calls for reading it. */
export function ownerAfter(
  cluster: GrowthCluster,
  ownership: Ownership,
  writes: Ownership['writes'],
  claims: readonly PersistentVolumeClaim[],
): Owner {
  if (writes === 'Claims' && !ownership.mayGrowItself) return ownership;
  const versions = claims.map(({ metadata }) => metadata.resourceVersion ?? '');
  const after = versions.sort(compareVersions).at(-1) ?? '';
  const purpose = writes === 'Claims' ? 'Respect' : 'Update';
  return { ...ownership, ...cluster.ownerStateOf({ ownership, purpose, after }) };
}
