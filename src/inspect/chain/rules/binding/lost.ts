import { keyOf } from '../../../../kube/object.js';
import type { PersistentVolumeClaim as Claim } from '../../../../kube/resources.js';
import { step } from '../../../claim/finding.js';
import { PROVISIONER_ANNOTATION } from '../../driver-name.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { claimKeyOf, refersTo } from './matching.js';
import { handOverSteps, isGivenUp } from './named-volume.js';
import { eventsStep } from '../steps.js';
import { GRACE_MS, severityOf } from './waiting.js';

/** For a claim that is Bound or Lost. */
export function lostProblem(claim: Claim, snapshot: StorageSnapshot): Problem | undefined {
  if (claim.status?.phase === 'Bound' && !hasLostVolume(claim, snapshot)) return undefined;
  const volume = snapshot.volumeOf(claim);
  const name = claim.spec?.volumeName ?? '';
  const lost = `The claim ${claim.metadata.name} has lost its volume ${name}`.trimEnd();
  const fault = {
    reason: 'VolumeLost',
    severity: severityOf(claim, snapshot),
    link: 'PersistentVolume',
  } as const;
  if (name && !volume && snapshot.seen.volumes.covers()) {
    const why = `Create the PersistentVolume ${name} again, from a backup or like one of these, and the claim binds to it`;
    return {
      ...fault,
      summary: `${lost}, which no longer exists.`,
      details: [
        'The disk may still be in the storage backend. Look there before you delete the claim.',
      ],
      next: [step(why, 'kubectl', 'get', 'pv')],
    };
  }
  const holder = volume && claimKeyOf(volume);
  if (!volume || !holder)
    return { ...fault, summary: `${lost}.`, next: [eventsStep('pvc', claim)] };
  const whose =
    holder === keyOf(claim) ? 'does not have this claim’s UID' : `names the claim ${holder}`;
  return {
    ...fault,
    summary: `${lost}, whose claimRef ${whose}.`,
    next: [
      step('See what became of the volume', 'kubectl', 'describe', 'pv', name),
      ...(isGivenUp(volume, claim) ? handOverSteps(volume, claim, claim.metadata.uid ?? null) : []),
    ],
  };
}

/** The controller manager marks such a claim as Lost only at its next pass. */
function hasLostVolume(claim: Claim, snapshot: StorageSnapshot): boolean {
  const volume = snapshot.volumeOf(claim);
  if (volume) return volume.spec?.claimRef !== undefined && !refersTo(volume, claim);
  // A volume that has just been made may be newer than the list of volumes.
  const { annotations, creationTimestamp } = claim.metadata;
  const isNew =
    annotations?.[PROVISIONER_ANNOTATION] && snapshot.ageMs(creationTimestamp) <= GRACE_MS;
  return snapshot.seen.volumes.covers() && !isNew;
}
