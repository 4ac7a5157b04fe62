import type { VolumeAttachment } from '../../kube/resources.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import { subjectOf } from '../chain/trouble.js';
import { step } from '../claim/finding.js';
import type { WasteView } from './views.js';

/** An attachment whose node or volume is gone. Its bytes are its volume's, so it has none. */
export function staleAttachment(
  attachment: VolumeAttachment,
  { seen: { nodes, volumes } }: StorageSnapshot,
): WasteView | undefined {
  const { name, deletionTimestamp } = attachment.metadata;
  const { nodeName, attacher, source } = attachment.spec;
  const volumeName = source.persistentVolumeName;
  const gone = [
    nodes.covers() && !nodes.get(nodeName) && `the node ${nodeName}`,
    volumeName && volumes.covers() && !volumes.get(volumeName) && `the volume ${volumeName}`,
  ].filter((it) => typeof it === 'string');
  if (gone.length === 0) return undefined;
  const { attached, detachError } = attachment.status ?? {};
  const look = step('Read what its driver says', 'kubectl', 'describe', 'volumeattachment', name);
  const why = `Only if the backend shows that the disk is detached from ${nodeName}, or that this machine is off or no longer uses it: delete the attachment. ${attacher} then detaches the disk, and the data stays.`;
  return {
    ...subjectOf('VolumeAttachment', attachment),
    reason: 'StaleAttachment',
    bytes: 0,
    summary: `The attachment of ${volumeName ?? 'an inline volume'} to ${nodeName} has outlived ${gone.join(' and ')}.`,
    evidence: [
      `Kubernetes no longer has ${gone.join(' or ')}. The backend was not asked, and may still have the disk attached.`,
      `Its status says that it is ${attached ? 'attached' : 'not attached'}.`,
      ...(deletionTimestamp ? [`It is being deleted, and waits for ${attacher} to detach.`] : []),
      ...(detachError?.message ? [`Detaching fails: ${detachError.message}`] : []),
    ],
    next: deletionTimestamp
      ? [look]
      : [look, step(why, 'kubectl', 'delete', 'volumeattachment', name)],
  };
}
