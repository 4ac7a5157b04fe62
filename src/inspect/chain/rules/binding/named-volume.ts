import { keyOf } from '../../../../kube/object.js';
import type * as kinds from '../../../../kube/resources.js';
import { step, type Step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { claimKeyOf, mismatchesOf, refersTo } from './matching.js';
import { retainSteps } from './reclaim.js';
import { eventsStep, objectStep, patchStep } from '../steps.js';
import { GRACE_MS, notBound, severityOf } from './waiting.js';

// An unbound claim and the one volume that is meant for it.

type Claim = kinds.PersistentVolumeClaim;
type Volume = kinds.PersistentVolume;

/** For a claim with a `volumeName`. */
export function namedVolumeProblem(claim: Claim, name: string, snapshot: StorageSnapshot): Problem {
  const { volumes } = snapshot.seen;
  const volume = volumes.get(name);
  if (!volume && volumes.covers()) {
    return {
      reason: 'VolumeMissing',
      severity: severityOf(claim, snapshot),
      summary: `The claim ${claim.metadata.name} names the volume ${name}, which does not exist.`,
      details: ['No provisioner makes a volume for a claim that has a volumeName.'],
      link: 'PersistentVolume',
      next: [
        step(
          'Create that volume, or create the claim again with one of these',
          'kubectl',
          'get',
          'pv',
        ),
      ],
    };
  }
  if (!volume || refersTo(volume, claim)) return awaitsBinding(claim, name, snapshot);
  return refusalBy(volume, claim, snapshot) ?? awaitsBinding(claim, name, snapshot);
}

/** Why the volume will not be bound to the claim, if so. */
export function refusalBy(
  volume: Volume,
  claim: Claim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const fault = { severity: severityOf(claim, snapshot), link: 'PersistentVolume' } as const;
  const cannot = `The claim ${claim.metadata.name} cannot bind to the volume ${volume.metadata.name}`;
  const holder = refersTo(volume, claim) ? undefined : claimKeyOf(volume);
  const mismatches = mismatchesOf(volume, claim);
  const look = objectStep('Look at the volume', ['describe', 'pv'], volume);
  if (holder && !isGivenUp(volume, claim)) {
    return {
      ...fault,
      reason: 'VolumeTaken',
      summary: `${cannot}, which belongs to the claim ${holder}.`,
      details: [
        'A volume has one claim. Use that claim, or create this one again for another volume.',
      ],
      next: [look],
    };
  }
  if (mismatches.length > 0) {
    return {
      ...fault,
      reason: 'VolumeMismatch',
      summary: `${cannot}: ${mismatches.join('; ')}.`,
      details: [
        'An unbound claim cannot be changed: correct the volume, or create the claim again.',
      ],
      next: [look],
    };
  }
  if (!holder) return undefined;
  const whose =
    holder === keyOf(claim) ? 'an earlier claim of that name' : `the former claim ${holder}`;
  return {
    ...fault,
    reason: 'VolumeReleased',
    summary: `${cannot}, whose claimRef still names ${whose}.`,
    details: [
      'Kubernetes never binds a released volume again by itself, since it still holds data.',
    ],
    next: [look, ...handOverSteps(volume, claim, null)],
  };
}

/** Whether the claim in the volume's `claimRef` has gone. */
export function isGivenUp(volume: Volume, claim: Claim): boolean {
  const phase = volume.status?.phase;
  return claimKeyOf(volume) === keyOf(claim) || phase === 'Released' || phase === 'Failed';
}

/** @param uid `null` removes it. A claim that was bound before binds again only by its UID. */
export function handOverSteps(volume: Volume, claim: Claim, uid: string | null): Step[] {
  const { namespace, name } = claim.metadata;
  const why = `This hands the volume’s old data to the claim ${name} and its pods. If they may have it, point the claimRef at the claim`;
  const claimRef = { namespace, name, uid, resourceVersion: null };
  return [...retainSteps(volume), patchStep(why, 'pv', volume, { claimRef })];
}

/** For a claim against whose volume nothing is known. */
export function awaitsBinding(claim: Claim, name: string, snapshot: StorageSnapshot): Problem {
  const volume = snapshot.seen.volumes.get(name);
  const times = [
    claim.metadata.creationTimestamp,
    volume?.metadata.creationTimestamp,
    volume?.status?.lastPhaseTransitionTime,
  ];
  if (times.some((it) => snapshot.ageMs(it) <= GRACE_MS)) {
    return notBound(claim, `waits to be bound to the volume ${name}`);
  }
  return {
    reason: 'BindingStalled',
    severity: severityOf(claim, snapshot),
    summary: `The claim ${claim.metadata.name} is still not bound to the volume ${name}.`,
    details: [
      volume
        ? 'The volume fits, and binding it is the work of kube-controller-manager.'
        : 'The volume could not be read, so the cause is unknown.',
    ],
    link: 'PersistentVolumeClaim',
    next: [eventsStep('pvc', claim)],
  };
}
