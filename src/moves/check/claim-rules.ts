// Whether the claim is at rest, is the move's to take, and can be replaced.
import { capacityOf, requestOf, volumeSizeOf } from '../../claims/claim.js';
import { isResizing } from '../../claims/phase.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { foreignFinalizersOf } from '../claims.js';
import type { Finding, VolumeMove } from '../kind.js';
import { claimNamesOf } from '../names.js';
import { isAtWork, isOver } from '../phases.js';
import { areBound, MOVE_UID, moveUidOf, RECLAIM_POLICY } from '../volume-marks.js';
import { changeOf, spareClaimOf, type CheckFacts } from './facts.js';
import { finding } from './finding.js';

export function claimMissing({ metadata, spec }: VolumeMove): Finding {
  return finding(
    'ClaimNotFound',
    `The namespace ${metadata.namespace ?? ''} has no claim ${spec.claimName}.`,
    'Name a claim in the namespace of the move.',
  );
}

/** With one of these, the other rules have nothing to go by. */
export function whyNotMovable(facts: CheckFacts): Finding | undefined {
  const isStart = facts.stage === 'start';
  return (
    whyNotInPlace(facts) ??
    whyTaken(facts) ??
    (isStart ? (whyUnsuitable(facts.claim) ?? whyPointless(facts)) : undefined) ??
    whyBusy(facts)
  );
}

function whyNotInPlace({ claim, volume }: CheckFacts): Finding | undefined {
  const { name, deletionTimestamp } = claim.metadata;
  if (deletionTimestamp ?? volume?.metadata.deletionTimestamp) {
    return finding(
      'ClaimDeleting',
      `The claim ${name}, or its volume, is being deleted.`,
      'That cannot be undone. To keep the data, set the volume to Retain, and bind a new claim to it.',
    );
  }
  if (claim.status?.phase === 'Bound' && (!volume || areBound(claim, volume))) return undefined;
  return finding(
    'ClaimNotBound',
    `The claim ${name} is not bound to a volume, so it has no data to move.`,
    `To see why, run: ${explainCommand(claim)}`,
  );
}

function whyUnsuitable({ metadata, spec }: PersistentVolumeClaim): Finding | undefined {
  const { name, ownerReferences } = metadata;
  if (spec?.volumeMode === 'Block') {
    return finding(
      'BlockVolume',
      `The claim ${name} is a Block volume, and a move copies files.`,
      "Use the application's own backup, or restore a snapshot into a new claim.",
    );
  }
  const pod = ownerReferences?.find((it) => it.apiVersion === 'v1' && it.kind === 'Pod');
  if (pod) {
    return finding(
      'EphemeralClaim',
      `The claim ${name} belongs to the pod ${pod.name}, and would be deleted when that is evicted.`,
      "Change the claim's template in the workload, whose next pod then gets a new volume.",
    );
  }
  if (!spec?.accessModes?.every((mode) => mode === 'ReadOnlyMany')) return undefined;
  return finding(
    'ReadOnlyClaim',
    `The claim ${name} is only ReadOnlyMany, so nothing could write to its new volume.`,
    'Make a new claim from the source that this one was filled from.',
  );
}

function whyPointless(facts: CheckFacts): Finding | undefined {
  const { claim, move } = facts;
  const { next, bytes, isResized, hasOtherClass } = changeOf(facts);
  const isVolumeShrunk = move.spec.size !== undefined && bytes < capacityOf(claim).bytes;
  if (isResized || hasOtherClass || isVolumeShrunk) return undefined;
  return finding(
    'NothingToChange',
    `The claim ${claim.metadata.name} already has the size ${next.size} and that class.`,
    'Name another size or another class.',
  );
}

function whyTaken({ claim, move, moves, volume }: CheckFacts): Finding | undefined {
  const { name } = claim.metadata;
  const others = (moves ?? []).filter(({ metadata }) => metadata.uid !== move.metadata.uid);
  const keeper = others.find((it) => !isOver(it) && claimNamesOf(it).indexOf(name) > 0);
  if (keeper) {
    return finding(
      'ClaimOfAnotherMove',
      `The claim ${name} holds the new or the kept volume of the move ${keeper.metadata.name}.`,
      `Move ${keeper.spec.claimName} instead. To keep this claim for good, delete that move after its cutover.`,
    );
  }
  const mark = volume && moveUidOf(volume);
  const rival = others.find(
    (it) => isAtWork(it) && (it.spec.claimName === name || it.metadata.uid === mark),
  );
  if (rival) {
    return finding(
      'AlreadyMoving',
      `The move ${rival.metadata.name} is at work on the claim ${name}.`,
      'Wait until it has cut over, or delete it.',
    );
  }
  if (!mark || mark === move.metadata.uid) return undefined;
  const volumeName = volume.metadata.name;
  return finding(
    'VolumeMarked',
    `The volume ${volumeName} of the claim ${name} has the mark of another move, with the UID ${mark}.`,
    `If that move is gone, give the volume the reclaim policy in its annotation ${RECLAIM_POLICY}, and run: kubectl label pv ${volumeName} ${MOVE_UID}- && kubectl annotate pv ${volumeName} ${RECLAIM_POLICY}-`,
  );
}

function whyBusy({ stage, claim, volume }: CheckFacts): Finding | undefined {
  const { name } = claim.metadata;
  const request = requestOf(claim);
  // A crashing pod may never finish a resize, and the kept claim needs only a volume of its size.
  const isRollback = stage === 'rollback';
  if (isRollback ? volume && request.bytes > volumeSizeOf(volume).bytes : isResizing(claim)) {
    return finding(
      'ClaimResizing',
      `The claim ${name} is being resized to ${request.text}.`,
      `Let that end first. To see where it stands, run: ${explainCommand(claim)}`,
    );
  }
  const { volumeAttributesClassName: wanted = '' } = claim.spec ?? {};
  const { currentVolumeAttributesClassName: current = '', modifyVolumeStatus } = claim.status ?? {};
  if (isRollback || (wanted === current && !modifyVolumeStatus)) return undefined;
  return finding(
    'ClaimModifying',
    `The claim ${name} is changing its VolumeAttributesClass.`,
    `Let that end first, or take it back. To see where it stands, run: ${explainCommand(claim)}`,
  );
}

function explainCommand({ metadata }: PersistentVolumeClaim): string {
  return `stowage explain pvc/${metadata.name} -n ${metadata.namespace ?? ''}`;
}

/** Both claims are deleted at the switch. */
export function whyNotReplaceable(facts: CheckFacts): Finding | undefined {
  for (const claim of [facts.claim, spareClaimOf(facts) ?? facts.claim]) {
    const [finalizer] = foreignFinalizersOf(claim);
    if (finalizer === undefined) continue;
    return finding(
      'ClaimHasFinalizer',
      `The finalizer ${finalizer} would keep the claim ${claim.metadata.name} from being replaced.`,
      'Wait until its snapshot or clone is done, or have the controller that set it take it off.',
    );
  }
  return undefined;
}
