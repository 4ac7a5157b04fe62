import type { PersistentVolume } from '../../../kube/resources.js';
import { someOf, step } from '../../claim/finding.js';
import { csiDriverOf } from '../driver-name.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';
import { claimKeyOf } from './binding/matching.js';
import { controllerStep, makerOf, provisionerNamed } from './binding/provisioner.js';
import { fateOfData, isDeletedWithClaim, retainSteps } from './binding/reclaim.js';
import { eventsStep, objectStep } from './steps.js';
import { DELETION_GRACE_MS } from './binding/waiting.js';

const ATTACHER_FINALIZER = 'external-attacher/';
const PROVISIONER_FINALIZER = 'external-provisioner.volume.kubernetes.io/finalizer';

/** For a volume that is being deleted, or whose claim has gone. */
export function volumeProblem(
  volume: PersistentVolume,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const { name, deletionTimestamp } = volume.metadata;
  const { phase, lastPhaseTransitionTime } = volume.status ?? {};
  if (phase === 'Failed') return failed(volume);
  if (!deletionTimestamp && phase !== 'Released') return undefined;
  if (!deletionTimestamp && !isDeletedWithClaim(volume)) return retained(volume);
  const held = phase === 'Bound' ? heldByClaim(volume, snapshot) : undefined;
  if (held) return held;
  const times = [deletionTimestamp, lastPhaseTransitionTime];
  if (phase === 'Bound' || times.some((it) => snapshot.ageMs(it) <= DELETION_GRACE_MS)) {
    return {
      reason: 'Deleting',
      severity: 'Info',
      summary: `The volume ${name} is being deleted.`,
      link: 'PersistentVolume',
      next: [eventsStep('pv', volume)],
    };
  }
  return stillAttached(volume, snapshot) ?? notDeleted(volume, snapshot);
}

function failed(volume: PersistentVolume): Problem {
  const { message } = volume.status ?? {};
  return {
    reason: 'VolumeFailed',
    severity: 'Warning',
    summary: `The volume ${volume.metadata.name} has Failed: Kubernetes could not reclaim it after its claim had gone.`,
    details: message ? [message] : [],
    link: 'PersistentVolume',
    next: [
      eventsStep('pv', volume),
      objectStep(
        'Once you have saved or removed its data in the storage backend, delete the volume',
        ['delete', 'pv'],
        volume,
      ),
    ],
  };
}

function retained(volume: PersistentVolume): Problem {
  return {
    reason: 'Released',
    severity: 'Info',
    summary: `The volume ${volume.metadata.name} keeps the data of the former claim ${claimKeyOf(volume) ?? ''}, since its reclaim policy is Retain.`,
    details: ['No claim can bind to it while its claimRef names the former one.'],
    link: 'PersistentVolume',
    next: [step('See what such volumes take up', 'stowage', 'waste', '-A')],
  };
}

/** If the claim is being deleted too, then its own trouble counts. */
function heldByClaim(volume: PersistentVolume, { seen }: StorageSnapshot): Problem | undefined {
  const key = claimKeyOf(volume) ?? '';
  const claim = seen.claims.get(key);
  if (!claim || claim.metadata.deletionTimestamp) return undefined;
  const why = `The claim goes for good, and ${fateOfData(volume)}. If that is meant, delete the claim`;
  return {
    reason: 'VolumeHeld',
    severity: 'Warning',
    summary: `The volume ${volume.metadata.name} stays Terminating, because it is bound to the claim ${key}.`,
    details: [
      'The deletion cannot be undone. Its pods keep it, but it may not attach to another node.',
    ],
    link: 'PersistentVolume',
    next: [...retainSteps(volume), objectStep(why, ['delete', 'pvc'], claim)],
  };
}

/** Neither the attacher nor the provisioner lets go of a volume that has an attachment. */
function stillAttached(volume: PersistentVolume, snapshot: StorageSnapshot): Problem | undefined {
  const attachments = snapshot.attachmentsOf(volume.metadata.name);
  const [attachment] = attachments;
  if (!attachment) return undefined;
  const nodes = someOf(attachments.map(({ spec }) => spec.nodeName));
  const error = attachment.status?.detachError?.message;
  return {
    reason: 'VolumeStillAttached',
    severity: 'Warning',
    summary: `The volume ${volume.metadata.name} cannot be deleted, because it is still attached to ${nodes}.`,
    details: error ? [`The driver answers: ${error}`] : [],
    link: 'VolumeAttachment',
    attachment: attachment.metadata.name,
    next: [
      objectStep('See why it is not detached', ['describe', 'volumeattachment'], attachment),
      controllerStep(provisionerNamed(attachment.spec.attacher, snapshot)),
    ],
  };
}

function notDeleted(volume: PersistentVolume, snapshot: StorageSnapshot): Problem {
  const { name, deletionTimestamp, finalizers = [] } = volume.metadata;
  const isDriversTurn =
    !deletionTimestamp ||
    finalizers.some((it) => it === PROVISIONER_FINALIZER || it.startsWith(ATTACHER_FINALIZER));
  const driver = isDriversTurn ? (makerOf(volume) ?? csiDriverOf(volume)) : undefined;
  const provisioner = driver ? provisionerNamed(driver, snapshot) : undefined;
  const isDown = provisioner?.state === 'Down' || provisioner?.state === 'Absent';
  return {
    reason: deletionTimestamp ? 'FinalizerPending' : 'VolumeNotDeleted',
    severity: 'Warning',
    summary: deletionTimestamp
      ? `The volume ${name} stays Terminating, and waits for the finalizer ${finalizers.join(' and ')}.`
      : `The volume ${name} is Released and is to be deleted, but ${driver ?? 'Kubernetes'} has not done so.`,
    details: [
      provisioner && `That is the work of ${provisioner.name}. ${provisioner.evidence}`,
      !deletionTimestamp &&
        !makerOf(volume) &&
        'No provisioner made it, so none may see it as its own.',
      'If the volume went without that work, its disk could stay behind in the storage backend.',
    ].filter((it) => typeof it === 'string'),
    link: isDown ? 'Driver' : 'PersistentVolume',
    next: [eventsStep('pv', volume), ...(provisioner ? [controllerStep(provisioner)] : [])],
  };
}
