import { conditionOf } from '../claims/claim.js';
import { classFieldsOf, MODIFY_ERROR } from '../expansion/modify/fields.js';
import { modifyPhaseOf } from '../expansion/modify/phase.js';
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
  const { wanted, current, target = name } = classFieldsOf(claim);
  if (wanted !== name) {
    return { phase: 'Abandoned', message: `someone else set the class to ${wanted ?? 'none'}` };
  }
  const error = conditionOf(claim, MODIFY_ERROR);
  const why = error?.message ?? 'no reason is recorded';
  const change = `the ${target === name ? '' : 'earlier '}change to the class ${target}`;
  // A claim that is not bound has no phase, and no class yet.
  switch (modifyPhaseOf(claim) ?? (current === name ? 'Done' : 'Requested')) {
    case 'Done':
      return { phase: 'Done', message: `has the class ${name}` };
    case 'Infeasible':
      return { phase: 'Refused', message: `the backend refused the class ${name}: ${why}` };
    case 'Failing':
      return { phase: 'Retrying', message: `${change} failed, and is tried again: ${why}` };
    case 'Modifying': {
      const note = error ? `; its last error, perhaps of another change: ${why}` : '';
      return { phase: 'Modifying', message: `the backend is making ${change}${note}` };
    }
    case 'Pending': {
      const message = `waits for the resizer to find a class ${name} of its driver`;
      return { phase: 'Requested', message };
    }
    case 'Requested': {
      const waiting = waitingForResizer(isOverdue);
      return isOverdue
        ? { ...waiting, message: `${waiting.message}, and that the driver can modify volumes` }
        : waiting;
    }
  }
}
