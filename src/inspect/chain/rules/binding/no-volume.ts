import { nearest } from '../../../../base/text.js';
import { classNameOf } from '../../../../claims/claim.js';
import type { PersistentVolumeClaim as Claim } from '../../../../kube/resources.js';
import { step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { defaultClassesOf, defaultStep } from './default-classes.js';
import { freeVolumesOf, objectionsTo, volumesNaming } from './matching.js';
import { refusalBy } from './named-volume.js';
import { isDeletedWithClaim } from './steps.js';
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

/** For a volume that has the claim's name in its `claimRef`. One that is about to be deleted does not count. */
export function earmarkedVolumeProblem(
  claim: Claim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const volume = volumesNaming(claim, snapshot).find(
    (it) => it.status?.phase !== 'Released' || !isDeletedWithClaim(it),
  );
  return volume && refusalBy(volume, claim, snapshot);
}
