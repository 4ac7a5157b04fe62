import { conditionOf } from '../claims/claim.js';
import { classFieldsOf, MODIFY_ERROR, MODIFYING } from '../expansion/modify/fields.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Goal } from './plan.js';
import {
  hasFailed,
  progressOf,
  waitingForResizer,
  type Circumstances,
  type Progress,
} from './progress.js';

/** How far `claim` is on its way to the goal's size and class. A failure of either comes first. */
export function progressTowards(
  { bytes, attributesClass, raisedBy }: Goal,
  claim: PersistentVolumeClaim,
  circumstances: Circumstances = {},
): Progress {
  const ofSize = progressOf(claim, bytes, { ...circumstances, raisedBy });
  if (attributesClass === undefined) return ofSize;
  const ofClass = classProgressOf(claim, attributesClass, circumstances.isOverdue === true);
  if (bytes === 0n) return ofClass;
  const open = [ofSize, ofClass].filter(({ phase }) => phase !== 'Done');
  const done: Progress = {
    phase: 'Done',
    message: `${ofSize.message} and the class ${attributesClass}`,
  };
  return open.find(hasFailed) ?? open.find(({ phase }) => phase === 'Retrying') ?? open[0] ?? done;
}

function classProgressOf(claim: PersistentVolumeClaim, name: string, isOverdue: boolean): Progress {
  const { wanted, current, target, state } = classFieldsOf(claim);
  if (wanted !== name) {
    return { phase: 'Abandoned', message: `someone else set the class to ${wanted ?? 'none'}` };
  }
  // A change that was refused or never began has left the volume as it was.
  if (current === name && state !== 'InProgress') {
    return { phase: 'Done', message: `has the class ${name}` };
  }
  if (state === 'Infeasible' && target === name) {
    const why = conditionOf(claim, MODIFY_ERROR)?.message ?? 'no reason is recorded';
    return { phase: 'Refused', message: `the backend refused the class ${name}: ${why}` };
  }
  if (state === 'InProgress') {
    const earlier = target === name ? '' : 'earlier ';
    return progressOfAttempt(claim, `the ${earlier}change to the class ${target ?? name}`);
  }
  if (state === 'Pending') {
    const message = `waits for the resizer to find a class ${name} of its driver`;
    return { phase: 'Requested', message };
  }
  const waiting = waitingForResizer(isOverdue);
  return isOverdue
    ? { ...waiting, message: `${waiting.message}, and that the driver can modify volumes` }
    : waiting;
}

function progressOfAttempt(claim: PersistentVolumeClaim, change: string): Progress {
  const error = conditionOf(claim, MODIFY_ERROR);
  const message = `the backend is making ${change}`;
  if (!error) return { phase: 'Modifying', message };
  const { message: why = 'no reason is recorded', lastProbeTime: failedAt } = error;
  // The condition outlasts its attempt, and is not written again if the next fails in the same way.
  const isOlder = failedAt && failedAt < (conditionOf(claim, MODIFYING)?.lastProbeTime ?? '');
  return isOlder
    ? {
        phase: 'Modifying',
        message: `${message}; its last error, perhaps of another change: ${why}`,
      }
    : { phase: 'Retrying', message: `${change} failed, and is tried again: ${why}` };
}
