import { conditionOf } from '../../../claims/claim.js';
import { resizerLeaseName } from '../../../expansion/lease-name.js';
import { classFieldsOf, MODIFY_ERROR, MODIFYING } from '../../../expansion/modify/fields.js';
import type * as kinds from '../../../kube/resources.js';
import { classChangeOf } from '../../claim/class-change.js';
import { step, type Step } from '../../claim/finding.js';
import * as resizer from '../../claim/resizer.js';
import type { AttributesClassChangeView } from '../../views.js';
import { csiDriverOf } from '../driver-name.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';
import { patchStep } from './steps.js';

/** A backend that takes longer than one call gives these answers while all is well. */
const STILL_AT_WORK = ['DeadlineExceeded', 'Aborted'];

const LIST_CLASSES = step(
  'See which classes there are, and for which drivers',
  ...['kubectl', 'get', 'volumeattributesclasses'],
);

interface Change extends AttributesClassChangeView, resizer.ResizerFacts {
  readonly claim: kinds.PersistentVolumeClaim;
  readonly driver: string;
  readonly ageMs: number;
  /** Such as `change of the claim data to the VolumeAttributesClass fast`. */
  readonly what: string;
}

/** A change of VolumeAttributesClass that has failed, waits, or is under way. */
export function attributesClassProblem(
  claim: kinds.PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const view = classChangeOf(claim);
  if (!view) return undefined;
  const volume = snapshot.volumeOf(claim);
  const driver = volume && csiDriverOf(volume);
  const leases = driver ? snapshot.leasesNamed(resizerLeaseName(driver)) : undefined;
  const problem = problemOf({
    ...view,
    claim,
    driver: driver ?? 'its driver',
    leases: leases ?? (driver && snapshot.seen.leases.covers() ? [] : undefined),
    nowMs: snapshot.nowMs,
    ageMs: snapshot.ageMs(view.since),
    what: `change of the claim ${claim.metadata.name} to the VolumeAttributesClass ${view.to}`,
  });
  return { ...problem, link: 'PersistentVolumeClaim' };
}

function problemOf(change: Change): Problem {
  const { phase, what, driver, claim, ageMs } = change;
  if (phase === 'Pending') {
    return {
      reason: 'AttributesClassMissing',
      severity: 'Warning',
      summary: `The ${what} waits, because that class does not exist or is not for ${driver}.`,
      details: ['The volume is unchanged. The change goes on once there is such a class.'],
      next: [LIST_CLASSES, wayBack(change)],
    };
  }
  if (phase === 'Infeasible') {
    return {
      reason: 'AttributesClassRefused',
      severity: 'Warning',
      summary: `The ${what} was refused by ${driver}.`,
      details: [...driversWords(claim), 'A class’s parameters cannot be edited, so name another.'],
      next: [LIST_CLASSES, wayBack(change)],
    };
  }
  const isLeft = resizer.hasResizerLeft(change) && ageMs > resizer.PICK_UP_MS;
  if (isLeft || (phase === 'Requested' && ageMs > resizer.QUEUE_MS)) return notPickedUp(change);
  if (phase !== 'Requested') return begun(change);
  return {
    reason: 'AttributesClassRequested',
    severity: 'Info',
    summary: `The ${what} is requested, and no resizer has begun it yet.`,
    details: [resizer.resizerNote(change)],
  };
}

function notPickedUp(change: Change): Problem {
  return {
    reason: 'AttributesClassNotPickedUp',
    severity: 'Warning',
    summary: `The ${change.what} waits, because no resizer works on it.`,
    details: [
      resizer.resizerNote(change),
      'It takes a CSI driver that can modify volumes, and a resizer that has VolumeAttributesClass turned on and may list the classes.',
    ],
    next: [resizer.resizerStep(change, 'Find the resizer, and read its log'), wayBack(change)],
  };
}

function begun(change: Change): Problem {
  const { phase, what, driver, claim, to, ageMs } = change;
  const { wanted } = classFieldsOf(claim);
  const details = [
    ...(phase === 'Failing' ? driversWords(claim) : []),
    ...(wanted === to
      ? []
      : [
          `The claim now names ${wanted ?? 'no class'}, but a change that has begun must end first.`,
        ]),
  ];
  const readLog = resizer.resizerStep(change, 'Find the driver’s controller, and read its log');
  const code = conditionOf(claim, MODIFY_ERROR)?.reason ?? '';
  if (phase === 'Failing' && !STILL_AT_WORK.includes(code)) {
    const summary = `The ${what} fails in ${driver}, and is tried again and again.`;
    const next = [readLog, ...(wanted === to ? [wayBack(change)] : [])];
    return { reason: 'AttributesClassFailing', severity: 'Warning', summary, details, next };
  }
  if (ageMs <= resizer.PATIENCE_MS) {
    const summary = `The ${what} is under way.`;
    return { reason: 'AttributesClassChanging', severity: 'Info', summary, details };
  }
  const summary = `The ${what} is taking ${driver} far longer than usual.`;
  return { reason: 'AttributesClassSlow', severity: 'Warning', summary, details, next: [readLog] };
}

/** external-resizer 1 records a refusal only in the other condition. */
function driversWords(claim: kinds.PersistentVolumeClaim): string[] {
  const { reason, message } =
    conditionOf(claim, MODIFY_ERROR) ?? conditionOf(claim, MODIFYING) ?? {};
  return message ? [`The driver answered${reason ? ` ${reason}` : ''}: ${message}`] : [];
}

/** The API server lets a claim drop its class only while the volume has none. */
function wayBack({ claim, from, phase }: Change): Step {
  const goal = from
    ? `Or go back to the class ${from}`
    : 'Or withdraw the change (before Kubernetes 1.34, name another class instead)';
  const isBegun = phase === 'Modifying' || phase === 'Failing';
  const why = isBegun ? `${goal}; the resizer may first have to end this one` : goal;
  return patchStep(why, 'pvc', claim, { volumeAttributesClassName: from ?? null });
}
