import { truncate } from '../../../../base/text.js';
import { keyOf } from '../../../../kube/object.js';
import type * as kinds from '../../../../kube/resources.js';
import { isLive } from '../../../../leases/liveness.js';
import { step } from '../../../claim/finding.js';
import { findControllerStep, latestLease, leaseNamesOf } from '../../../driver/controller.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { ORDINARY_WAIT_MS } from './attachments.js';

type Attachment = kinds.VolumeAttachment;

/** A new leader takes over well within this. */
const TAKE_OVER_MS = 30_000;
/** Some clouds take minutes over one disk. */
const SLOW_BACKEND_MS = 300_000;
const MESSAGE_LENGTH = 500;

/** The call outlasted the attacher's patience, and the backend is likely still at work on it. */
const STILL_AT_WORK = /code = (Aborted|DeadlineExceeded) desc = (context deadline|.*operation)/i;

/** The first that matches counts. Drivers often give the code `Internal`, so their words count too. */
const CAUSES: readonly (readonly [RegExp, string])[] = [
  [
    /Unauthenticated|PermissionDenied|unauthori[sz]ed|not authori[sz]ed|AuthorizationFailed|access ?denied|forbidden|credential|secret/i,
    'That points to credentials: check the driver’s cloud role, and the Secret that the volume’s controllerPublishSecretRef names.',
  ],
  [
    /rate ?limit|RequestLimit|throttl|too many requests/i,
    'The backend is throttling the driver. That passes once fewer requests are made of it.',
  ],
  [
    /ResourceExhausted|AttachmentLimit|limit (is |was )?(exceeded|reached)|maximum number|too many (volumes|disks)/i,
    'That points to a limit, most often on the disks of one machine: move a pod with volumes to another node, and lower the limit that the driver reports.',
  ],
  [
    /VolumeInUse|already (attached|published|being used)|in use by|attached to (another|a different)/i,
    'The backend has the disk on another machine. Find that one there, and do not detach the disk until nothing on it writes to the disk.',
  ],
  [
    /code = Unavailable|connection (refused|reset)|no route to host|no such host|unreachable|i\/o timeout|dial tcp/i,
    'That points to the network: check that the driver’s controller pod can resolve and reach the backend.',
  ],
  [
    /\b(csinode|node|instance)(ID)?\b[^:]*(not ?found|does not (exist|contain))|InvalidInstanceID/i,
    'The node is unknown to the driver or its backend: check that the machine exists, and that the driver’s node pod runs on it.',
  ],
  [
    /not ?found|does not exist/i,
    'The backend does not find the volume: look there for the volume’s handle, in the driver’s account and region. If the disk was deleted, restore it from a snapshot or a backup.',
  ],
];

interface Operation {
  readonly verb: 'attach' | 'detach';
  readonly since: string | undefined;
  readonly error: { readonly message?: string } | undefined;
  readonly reasons: { readonly waits: string; readonly failed: string; readonly stuck: string };
}

function operationOf({ metadata, status }: Attachment): Operation {
  return metadata.deletionTimestamp
    ? {
        verb: 'detach',
        since: metadata.deletionTimestamp,
        error: status?.detachError,
        reasons: { waits: 'Detaching', failed: 'DetachFailed', stuck: 'DetachStuck' },
      }
    : {
        verb: 'attach',
        since: metadata.creationTimestamp,
        error: status?.attachError,
        reasons: { waits: 'Attaching', failed: 'AttachFailed', stuck: 'AttachStuck' },
      };
}

/**
 * How the attacher fares with an attachment that is being made or, once deleted, undone.
 *
 * @param what The volume, such as `the volume of the claim data`.
 */
export function attacherProblem(
  attachment: Attachment,
  what: string,
  snapshot: StorageSnapshot,
): Problem {
  const { attacher: driver, nodeName } = attachment.spec;
  const { verb, since, error, reasons } = operationOf(attachment);
  const task = `${verb} ${what} ${verb === 'attach' ? 'to' : 'from'} the node ${nodeName}`;
  const ageMs = snapshot.ageMs(since);
  const lease = latestLease(snapshot.leasesNamed(leaseNamesOf(driver).attacher), snapshot.nowMs);
  const hasLeft = lease !== undefined && !isLive(lease, snapshot.nowMs);
  const { name, finalizers = [] } = attachment.metadata;
  const next = [
    step('Read the attachment’s status', 'kubectl', 'describe', 'volumeattachment', name),
    findControllerStep(
      'Find the driver’s controller pod, and read the logs of its attacher and its plugin',
      lease?.metadata.namespace,
    ),
  ];
  const broken = {
    severity: 'Critical',
    link: 'VolumeAttachment',
    attachment: name,
    next,
  } as const;
  const message = truncate(error?.message?.trim() ?? '', MESSAGE_LENGTH);
  const said = message ? [`The attacher recorded: ${message}`] : [];
  const lapsed = hasLeft ? [`Nobody renews the attacher’s Lease ${keyOf(lease)}.`] : [];
  const caution =
    verb === 'detach'
      ? [
          'Leave the attachment’s finalizer in place: without it Kubernetes takes the disk for free while the backend still has it on that machine.',
        ]
      : [];

  if (error && !(STILL_AT_WORK.test(message) && ageMs <= ORDINARY_WAIT_MS)) {
    const advice = CAUSES.find(([pattern]) => pattern.test(message))?.[1];
    return {
      ...broken,
      reason: reasons.failed,
      summary: `The driver ${driver} fails to ${task}.`,
      details: [...said, ...(advice ? [advice] : []), ...lapsed, ...caution],
    };
  }
  // An attacher adds its finalizer before it calls the driver.
  const isUntouched = verb === 'attach' && finalizers.length === 0 && !lease;
  if (hasLeft ? ageMs > TAKE_OVER_MS : isUntouched && ageMs > ORDINARY_WAIT_MS) {
    const { csiDrivers } = snapshot.seen;
    const need =
      csiDrivers.covers() && !csiDrivers.get(driver)
        ? 'The driver has no CSIDriver, so Kubernetes assumes that it attaches. If it does not, it needs a CSIDriver with attachRequired: false.'
        : 'The driver’s controller pod needs a running csi-attacher container.';
    return {
      ...broken,
      reason: 'NoAttacher',
      link: 'Driver',
      summary: `No attacher of the driver ${driver} is at work to ${task}.`,
      details: [...lapsed, need, ...caution],
    };
  }
  if (ageMs > SLOW_BACKEND_MS) {
    return {
      ...broken,
      reason: reasons.stuck,
      summary: `The driver ${driver} was asked to ${task}, and has neither done so nor reported an error.`,
      details: caution,
    };
  }
  return {
    reason: reasons.waits,
    severity: 'Info',
    link: 'VolumeAttachment',
    attachment: name,
    summary: `The driver ${driver} has been asked to ${task}.`,
    details: said,
  };
}
