import { nearest } from '../../../../base/text.js';
import { classNameOf } from '../../../../claims/claim.js';
import type { PersistentVolumeClaim as Claim, Pod } from '../../../../kube/resources.js';
import { step } from '../../../claim/finding.js';
import { podConditionOf } from '../../pod-stage.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { defaultClassesOf, defaultStep } from './default-classes.js';
import { freeMatchOf, freeVolumesOf, objectionsTo, volumesNaming } from './matching.js';
import { refusalBy } from './named-volume.js';
import { isDeletedWithClaim } from './reclaim.js';
import { GRACE_MS, notBound, severityOf } from './waiting.js';

const SHOWN = 3;

/** For a claim that no existing volume fits, and for which no provisioner will make one. */
export function noVolumeProblem(claim: Claim, snapshot: StorageSnapshot): Problem {
  const { classes, volumes } = snapshot.seen;
  const { name, creationTimestamp } = claim.metadata;
  const className = classNameOf(claim);
  // By then a volume that fits would have been bound, seen or not.
  const isOverdue = snapshot.ageMs(creationTimestamp) > GRACE_MS;
  if (!volumes.covers() && !isOverdue) return notBound(claim, 'has no volume yet');
  const [defaultClass] = className === undefined ? defaultClassesOf(snapshot) : [];
  if (defaultClass) {
    return notBound(claim, `waits to be given the default class ${defaultClass.metadata.name}`);
  }
  const earmarked = earmarkedVolumeProblem(claim, snapshot);
  if (earmarked) return earmarked;

  const severity = severityOf(claim, snapshot);
  const free = freeVolumesOf(claim, snapshot);
  const details = free
    .slice(0, SHOWN)
    .map(
      (it) => `The volume ${it.metadata.name} is free, but ${objectionsTo(it, claim).join('; ')}.`,
    );
  if (className === undefined) {
    if (!classes.covers() && !isOverdue) return notBound(claim, 'has no volume yet');
    return {
      reason: 'NoDefaultClass',
      severity,
      summary: `The claim ${name} names no StorageClass, none is the default, and no existing volume fits it.`,
      details,
      link: 'PersistentVolumeClaim',
      next: [
        step('See which classes there are', 'kubectl', 'get', 'storageclasses'),
        defaultStep(
          'Make one the default, for this and every other claim that names none',
          'CLASS',
          true,
        ),
      ],
    };
  }
  const storageClass = classes.get(className);
  // Volumes that are made by hand may carry a class name for which there is no StorageClass.
  if (className && !storageClass && free.length === 0) {
    const near = nearest(
      className,
      classes.list().map((it) => it.metadata.name),
    );
    return {
      reason: 'ClassMissing',
      severity,
      summary: `The claim ${name} names the StorageClass ${className}, which does not exist.`,
      details: [
        ...(near ? [`There is a class ${near}.`] : []),
        'A claim’s class cannot be changed: create the class, or create the claim again with another.',
      ],
      link: 'StorageClass',
      next: [step('See which classes there are', 'kubectl', 'get', 'storageclasses')],
    };
  }
  const why = !className
    ? 'its storageClassName is empty'
    : !storageClass
      ? `there is no StorageClass ${className}`
      : claim.spec?.selector
        ? 'it has a selector'
        : `its class ${className} has no provisioner`;
  return {
    reason: 'NoMatchingVolume',
    severity,
    summary: `No free volume fits the claim ${name}, and none will be made because ${why}.`,
    details,
    link: storageClass && !claim.spec?.selector ? 'StorageClass' : 'PersistentVolumeClaim',
    next: [
      step('Compare the volumes with the claim, and create one that fits', 'kubectl', 'get', 'pv'),
    ],
  };
}

/** For a claim without a provisioner that binds on first use, when that is why its pod has no node. */
export function noVolumeForPod(
  claim: Claim,
  pods: readonly Pod[],
  snapshot: StorageSnapshot,
): Problem | undefined {
  const pod = pods.find((it) => podConditionOf(it, 'PodScheduled')?.reason === 'Unschedulable');
  if (!pod) return undefined;
  const free = freeMatchOf(claim, snapshot);
  if (!free && snapshot.seen.volumes.covers()) return noVolumeProblem(claim, snapshot);
  // Only the scheduler knows which nodes could take the pod. It may not have seen a new volume yet.
  const { message = '', lastTransitionTime } = podConditionOf(pod, 'PodScheduled') ?? {};
  const times = [lastTransitionTime, free?.metadata.creationTimestamp];
  const isOverdue = times.every((it) => snapshot.ageMs(it) > GRACE_MS);
  if (!isOverdue || !message.includes('available persistent volumes')) return undefined;
  return {
    reason: 'NoMatchingVolume',
    severity: 'Critical',
    summary: `No node that could take the pod ${pod.metadata.name} has free volumes for its claims, and none will be made for ${claim.metadata.name}.`,
    details: [`The scheduler says: ${message}`],
    link: 'PersistentVolumeClaim',
    next: [
      step(
        'See where the free volumes are, and create one where the pod can run',
        'kubectl',
        'describe',
        'pv',
      ),
    ],
  };
}

/** For a volume that has the claim's name in its `claimRef`. One that is about to be deleted does not count. */
function earmarkedVolumeProblem(claim: Claim, snapshot: StorageSnapshot): Problem | undefined {
  const volume = volumesNaming(claim, snapshot).find(
    (it) => it.status?.phase !== 'Released' || !isDeletedWithClaim(it),
  );
  return volume && refusalBy(volume, claim, snapshot);
}
