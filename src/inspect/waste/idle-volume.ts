import { keyOf } from '../../kube/object.js';
import type { PersistentVolume } from '../../kube/resources.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import { subjectOf } from '../chain/trouble.js';
import { step, type Step } from '../claim/finding.js';
import {
  freedBy,
  handleOf,
  keepDiskStep,
  reclaimPolicyOf,
  reclaimPolicyStep,
  twinEvidence,
  twinsOf,
} from './disks.js';
import type { WasteView } from './views.js';

const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

/** A volume that no claim has or waits for. `Failed` is a Released one that could not be reclaimed. */
export function idleVolume(
  volume: PersistentVolume,
  snapshot: StorageSnapshot,
): WasteView | undefined {
  const { metadata, spec = {}, status = {} } = volume;
  const { phase = '', lastPhaseTransitionTime: since, message } = status;
  if (!['Released', 'Failed', 'Available'].includes(phase)) return undefined;
  const { namespace, name: claimName } = spec.claimRef ?? {};
  const claim = claimName && keyOf({ namespace, name: claimName });
  const namesake = snapshot.seen.claims.get(claim);
  // Someone may be bringing its data back.
  const isAwaited = namesake?.status?.phase === 'Pending' && !namesake.spec?.volumeName;
  if (isAwaited || snapshot.index(volumesAskedFor).has(metadata.name)) return undefined;
  const isAvailable = phase === 'Available';
  return {
    ...subjectOf('PersistentVolume', volume),
    reason: isAvailable ? 'AvailableVolume' : 'ReleasedVolume',
    storageClass: spec.storageClassName,
    bytes: freedBy(volume, snapshot),
    summary: isAvailable
      ? `No claim is bound to the volume ${metadata.name}${claim ? `, which is reserved for ${claim}` : ''}.`
      : `The volume ${metadata.name} has outlived its claim${claim ? ` ${claim}` : ''}.`,
    evidence: [
      `Its phase ${since ? `has been ${phase} since ${since}` : `is ${phase}`}, and its reclaim policy is ${reclaimPolicyOf(volume)}.`,
      ...(message ? [`Its status says: ${message}`] : []),
      ...(isAvailable && !claim ? ['It may be kept in stock for claims to come.'] : []),
      ...(namesake && !isAvailable
        ? [`A new claim ${claim} has another volume, so this may hold its only earlier data.`]
        : []),
      ...(snapshot.seen.claims.covers()
        ? []
        : ['Not all namespaces were read, and a claim in another may be waiting for it.']),
      ...twinEvidence(volume, snapshot),
    ],
    since,
    next: stepsFor(volume, snapshot),
  };
}

function volumesAskedFor({ seen }: StorageSnapshot): Set<string | undefined> {
  const unbound = seen.claims.list().filter(({ status }) => status?.phase !== 'Bound');
  return new Set(unbound.map(({ spec }) => spec?.volumeName));
}

function stepsFor(volume: PersistentVolume, snapshot: StorageSnapshot): Step[] {
  const { name, annotations, deletionTimestamp } = volume.metadata;
  const kubectl = (why: string, verb: string): Step => step(why, 'kubectl', verb, 'pv', name);
  const look = kubectl('See which disk it stands for', 'describe');
  const keepDisk = keepDiskStep(volume, snapshot);
  if (keepDisk) return [look, keepDisk];
  const policy = reclaimPolicyOf(volume);
  const isAvailable = volume.status?.phase === 'Available';
  // Deleting the object as well would only lose track of the disk.
  if (deletionTimestamp ?? (policy !== 'Retain' && !isAvailable))
    return [kubectl('It is due to be reclaimed. Its Events say what holds that up.', 'describe')];

  const hasTwins = twinsOf(volume, snapshot).length > 0;
  const provisioner = annotations?.[PROVISIONED_BY];
  if (provisioner && !isAvailable && !hasTwins) {
    const why = `Only if its data is unwanted or backed up, and nothing else uses its disk, such as another cluster: change its reclaim policy from Retain to Delete. ${provisioner} then destroys the disk and the data for good. Deleting only the PersistentVolume would leave the disk and its bill.`;
    return [look, reclaimPolicyStep(why, volume, 'Delete')];
  }
  const disk = handleOf(volume) ?? 'the disk';
  const afterwards = hasTwins
    ? 'Keep the disk, which other volumes stand for too.'
    : `If nothing else uses ${disk}, such as another cluster, delete it in the backend, which destroys the data.`;
  const why =
    policy === 'Retain'
      ? `Only if no claim is meant to get it: delete it. Under the reclaim policy Retain, the disk, its data and its bill stay. ${afterwards}`
      : `Only if no claim is meant to get it, and the data on its disk is unwanted or backed up: delete it. Under the reclaim policy ${policy}, a provisioner may destroy the data. See in the backend whether the disk has gone.`;
  return [look, kubectl(why, 'delete')];
}
