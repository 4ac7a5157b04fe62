import { counted } from '../../base/text.js';
import type { PersistentVolume, PersistentVolumeClaim } from '../../kube/resources.js';
import type { Assessment } from '../chain/assessment.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import type { ClusterState } from '../cluster-state.js';
import { idleVolume } from './idle-volume.js';
import { isClaimOfMove, isVolumeOfMove } from './moving.js';
import { isSizable, oversizedVolume } from './oversized.js';
import type { Peaks } from './peaks.js';
import { staleAttachment } from './stale-attachment.js';
import { unusedClaim } from './unused.js';
import { ClaimUsers, type Workloads } from './users.js';
import type { Unchecked, WasteReason, WasteView } from './views.js';

export interface WasteOptions {
  /** Default: all. A volume and its attachments are in the namespace of the claim that it names. */
  readonly namespace?: string | undefined;
  /** The claims that a selector has chosen. With it, nothing but these is looked at. */
  readonly selected?: readonly PersistentVolumeClaim[] | undefined;
  /** The kinds that may use a claim, beyond those in the snapshot. */
  readonly workloads?: Workloads | undefined;
  readonly peaks?: Peaks | undefined;
  /** Whether the cluster is known to lack the kind VolumeMove. */
  readonly lacksMoves?: boolean | undefined;
}

export interface Waste {
  /** The largest first. */
  readonly findings: WasteView[];
  readonly unchecked: Unchecked[];
}

/** The scope of a state that was created with `hasWaste`. */
export function wasteOptionsOf(state: ClusterState): WasteOptions {
  const selected = state.isSelected ? state.claims.list() : undefined;
  const { namespace, otherWorkloads: workloads, moves } = state;
  return { namespace, selected, workloads, lacksMoves: moves.isAbsent };
}

/** It is pure, and its cost is linear in the claims. */
export function searchForWaste(assessment: Assessment, options: WasteOptions = {}): Waste {
  const { snapshot } = assessment;
  const { namespace, selected, workloads = {} } = options;
  const { claims, volumes, attachments } = snapshot.seen;
  const users = new ClaimUsers(snapshot, workloads);
  const isIn = (other: string | undefined): boolean => (namespace ?? other) === other;
  const isShown = (volume: PersistentVolume | undefined): boolean =>
    !selected && isIn(volume?.spec?.claimRef?.namespace);

  let unmeasured = 0;
  const ofClaim = (claim: PersistentVolumeClaim): WasteView | undefined => {
    if (!isIn(claim.metadata.namespace) || claim.metadata.deletionTimestamp) return undefined;
    if (isClaimOfMove(claim, assessment)) return undefined;
    const unused = unusedClaim(claim, assessment, users);
    if (unused) return unused;
    const facts = assessment.factsOf(claim);
    if (!isSizable(facts, snapshot)) return undefined;
    const isMounted = facts.pods?.some(({ status }) => status?.phase === 'Running');
    if (isMounted && (!facts.usage || facts.usage.conflict)) unmeasured++;
    return oversizedVolume(facts, snapshot, options);
  };
  const findings = [
    ...(selected ?? claims.list()).map(ofClaim),
    ...volumes.list().map((it) => isShown(it) && !isVolumeOfMove(it) && idleVolume(it, snapshot)),
    ...attachments
      .list()
      .filter(({ spec }) => isShown(volumes.get(spec.source.persistentVolumeName)))
      .map((it) => staleAttachment(it, snapshot)),
  ].filter((it) => typeof it === 'object');

  const unchecked = unreadIn(snapshot, users, options);
  if (unmeasured > 0) {
    const message = `The size of ${counted(unmeasured, 'claim')} in use was not judged, for lack of figures.`;
    unchecked.push({ reasons: ['OversizedVolume'], cause: 'Unmeasured', message });
  }
  return { findings: findings.sort((a, b) => b.bytes - a.bytes), unchecked };
}

function unreadIn(
  { seen }: StorageSnapshot,
  users: ClaimUsers,
  { namespace, selected }: WasteOptions,
): Unchecked[] {
  const unread = (kinds: Record<string, keyof typeof seen>): string[] =>
    selected ? [] : Object.entries(kinds).flatMap(([it, key]) => (seen[key].covers() ? [] : it));
  const lacking = (kinds: string[], effect: string, ...reasons: WasteReason[]): Unchecked[] => {
    const message = `${effect}, since ${kinds.join(', ')} could not all be read.`;
    return kinds.length > 0 ? [{ reasons, cause: 'Unread', message }] : [];
  };
  return [
    ...lacking(
      seen.claims.covers(namespace) ? [] : ['PersistentVolumeClaims'],
      'Some claims were not looked at',
      'UnusedClaim',
      'LeftByStatefulSet',
      'LeftByMove',
      'OversizedVolume',
    ),
    ...lacking(
      users.unreadIn(namespace),
      namespace === undefined ? 'Unused claims may be missing' : 'No claim is called unused',
      'UnusedClaim',
      'LeftByStatefulSet',
      'LeftByMove',
    ),
    ...lacking(
      unread({ PersistentVolumes: 'volumes' }),
      'Volumes without a claim are missing',
      'ReleasedVolume',
      'AvailableVolume',
    ),
    ...lacking(
      unread({ VolumeAttachments: 'attachments', Nodes: 'nodes', PersistentVolumes: 'volumes' }),
      'Stale attachments may be missing',
      'StaleAttachment',
    ),
  ];
}
