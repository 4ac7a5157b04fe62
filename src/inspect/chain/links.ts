import { classNameOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import type * as kinds from '../../kube/resources.js';
import { someOf } from '../claim/finding.js';
import { driversOn, readySince } from '../driver/node-plugin.js';
import type { Link } from '../views.js';
import { csiDriverOf, provisionerOf } from './driver-name.js';
import type { Seen, StorageSnapshot } from './snapshot.js';
import { needsAction, type Trouble } from './trouble.js';

/** Where one chain starts. A claim may have no pod, and a volume no claim. */
export interface Strand {
  readonly pod?: kinds.Pod | undefined;
  readonly claim?: { readonly namespace?: string | undefined; readonly name: string } | undefined;
  readonly volumeName?: string | undefined;
  readonly className?: string | undefined;
}

type Draft = Omit<Link, 'state'> & Partial<Pick<Link, 'state'>>;

/** The objects from a pod to its driver. Only `troubles` mark a link, so it never differs from the verdict. */
export function linksOf(
  strand: Strand,
  troubles: readonly Trouble[],
  snapshot: StorageSnapshot,
): Link[] {
  const drafts = draftsOf(strand, troubles.find((it) => it.attachment)?.attachment, snapshot);
  const marks = new Map<Draft | undefined, Link['state']>();
  for (const trouble of troubles.toReversed()) {
    if (!trouble.link) continue;
    const ofKind = (kind: string): Draft | undefined => drafts.find((it) => it.kind === kind);
    const draft = ofKind(trouble.link) ?? ofKind(trouble.subject.kind);
    marks.set(draft, needsAction(trouble) ? 'Broken' : 'Waiting');
  }
  return drafts.map((draft) => ({ ...draft, state: marks.get(draft) ?? draft.state ?? 'Sound' }));
}

function draftsOf(strand: Strand, atFault: string | undefined, snapshot: StorageSnapshot): Draft[] {
  const { pod, claim: ref, volumeName } = strand;
  const { claims, classes, volumes, nodes } = snapshot.seen;
  const claim = ref && claims.get(keyOf(ref));
  const name = volumeName ?? claim?.spec?.volumeName;
  const volume = volumes.get(name);
  const className = claim ? classNameOf(claim) : strand.className;
  const attachments = name ? snapshot.attachmentsOf(name) : [];
  const podNode = pod?.spec?.nodeName;
  // An attachment to another node belongs in the chain only if it is in the way.
  const attachment =
    snapshot.seen.attachments.get(atFault) ??
    attachments.find(({ spec }) => spec.nodeName === (podNode ?? spec.nodeName));
  const nodeNames = [attachment?.spec.nodeName, podNode].flatMap((it) => it ?? []);
  const inline = ref ? undefined : pod?.spec?.volumes?.find(({ csi }) => csi)?.csi?.driver;
  const driver = volume
    ? csiDriverOf(volume)
    : claim
      ? provisionerOf(claim, snapshot)
      : (inline ?? classes.get(className)?.provisioner);
  return [
    pod && { ...refOf('Pod', pod), ...podNote(pod) },
    ref && lookUp('PersistentVolumeClaim', ref, claims, claimNote),
    className && !volume && lookUp('StorageClass', { name: className }, classes, classNote),
    name && lookUp('PersistentVolume', { name }, volumes, volumeNote),
    attachment && { ...refOf('VolumeAttachment', attachment), note: attachmentNote(attachment) },
    ...[...new Set(nodeNames)].map((it) => lookUp('Node', { name: it }, nodes, nodeNote)),
    driver && driverDraft(driver, podNode ?? attachment?.spec.nodeName, snapshot),
  ].filter((draft) => typeof draft === 'object');
}

function refOf(
  kind: Link['kind'],
  { metadata }: kinds.Pod | kinds.VolumeAttachment,
): Omit<Draft, 'note'> {
  return { kind, namespace: metadata.namespace, name: metadata.name };
}

function lookUp<T>(
  kind: Link['kind'],
  ref: NonNullable<Strand['claim']>,
  objects: Seen<T>,
  noteOf: (object: T) => string,
): Draft {
  const { namespace, name } = ref;
  const object = objects.get(keyOf(ref));
  if (object) return { kind, namespace, name, note: noteOf(object) };
  const note = objects.covers(namespace) ? 'does not exist' : 'could not be read';
  return { kind, namespace, name, note, state: 'Unknown' };
}

function podNote({ metadata, spec, status }: kinds.Pod): Pick<Draft, 'note' | 'state'> {
  const phase = metadata.deletionTimestamp ? 'Terminating' : (status?.phase ?? 'Pending');
  const note = spec?.nodeName ? `${phase} on ${spec.nodeName}` : `${phase}, on no node`;
  return phase === 'Pending' ? { note, state: 'Waiting' } : { note };
}

function claimNote({ metadata, spec, status }: kinds.PersistentVolumeClaim): string {
  const phase = metadata.deletionTimestamp ? 'Terminating' : (status?.phase ?? 'Pending');
  const size = status?.capacity?.storage ?? spec?.resources?.requests?.storage;
  return listed(phase, size, ...(spec?.accessModes ?? []));
}

function classNote({ volumeBindingMode }: kinds.StorageClass): string {
  return volumeBindingMode === 'WaitForFirstConsumer' ? 'binds on first use' : 'binds at once';
}

function volumeNote({ metadata, spec, status }: kinds.PersistentVolume): string {
  const places = (spec?.nodeAffinity?.required?.nodeSelectorTerms ?? [])
    .flatMap(({ matchExpressions = [] }) => matchExpressions)
    .flatMap(({ operator, values = [] }) => (operator === 'In' ? values : []));
  return listed(
    metadata.deletionTimestamp ? 'Terminating' : status?.phase,
    spec?.storageClassName && `class ${spec.storageClassName}`,
    places.length > 0 && `in ${someOf([...new Set(places)])}`,
  );
}

function attachmentNote({ metadata, spec, status }: kinds.VolumeAttachment): string {
  if (metadata.deletionTimestamp) return `detaching from ${spec.nodeName}`;
  return `${status?.attached ? 'attached' : 'not attached'} to ${spec.nodeName}`;
}

function nodeNote(node: kinds.Node): string {
  const { metadata, spec } = node;
  const zone = metadata.labels?.['topology.kubernetes.io/zone'];
  return listed(
    readySince(node) === undefined ? 'NotReady' : 'Ready',
    spec?.unschedulable && 'cordoned',
    zone && `in ${zone}`,
  );
}

function driverDraft(name: string, nodeName: string | undefined, { seen }: StorageSnapshot): Draft {
  const link = { kind: 'Driver', name } as const;
  if (nodeName === undefined) {
    if (seen.csiDrivers.get(name)) return { ...link, note: 'has a CSIDriver' };
    if (seen.csiDrivers.covers()) return { ...link, note: 'has no CSIDriver' };
  } else if (seen.csiNodes.covers()) {
    const isListed = driversOn(seen.csiNodes.get(nodeName)).includes(name);
    return { ...link, note: `${isListed ? 'registered' : 'not registered'} on ${nodeName}` };
  }
  return { ...link, note: 'could not be read', state: 'Unknown' };
}

function listed(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(', ');
}
