// What can keep a claim from growing, and what to tell its owner.
import { timestamp } from '../../base/clock.js';
import { formatDuration } from '../../base/duration.js';
import { MOVE, moveNameOf } from '../../claims/moving.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim, StorageClass } from '../../kube/resources.js';
import type { Blockage } from './blockage.js';
import { STUCK_AFTER_MS } from './in-flight.js';
import type { GrowthRecord } from './record.js';
import { AUTORESIZER, type Budget, type Caps } from '../policy/rules.js';

/** How a refusal begins, also where a member of the group quotes it. */
export const CANNOT_RAISE = 'Cannot raise the request to ';

export const RESIZE_STUCK: Blockage = {
  reason: 'ResizeStuck',
  message: `The resize has not ended after ${formatDuration(STUCK_AFTER_MS)}, and the claim grows no further until it has. See its conditions, and check that a resizer runs for its driver.`,
};

export const NO_ROOM: Blockage = {
  reason: 'UsageInDoubt',
  message:
    'The last resize brought no lasting room: the file system has not grown with its claim. The driver may not have grown it, which restarting its pod can mend; or the disk under it is shared or full; or snapshots take the room; or the volume had that size already. Growth goes on once the room shows, also after a resize by hand.',
};

export const INODES_FIXED: Blockage = {
  reason: 'InodesFixed',
  message:
    'The volume reports too few free inodes, and their number does not follow its size. If it is real, delete files. If the driver only counts files, as older CephFS drivers do, set inodesUsedAbove to 100%.',
};

export const NO_INCREASE: Blockage = {
  reason: 'BadSetting',
  message: 'The increase comes to nothing; raise it.',
};

export function sharedFileSystem({ metadata }: PersistentVolumeClaim, cureBytes: bigint): Blockage {
  return {
    reason: 'SharedFileSystem',
    message:
      'The file system is filling, and is far larger than the claim. Either it is a shared disk, where a larger claim brings no room, or the volume is larger than the claim says, as after a restore. In that case, run: ',
    detail: `stowage grow pvc/${metadata.name} ${formatQuantity(cureBytes)} -n ${metadata.namespace ?? ''}`,
  };
}

export function atLimit({ limitBytes, limitPolicy }: Caps, isFilling = true): Blockage {
  const limit = formatQuantity(limitBytes);
  const message = isFilling
    ? `The volume is filling, and has reached its limit of ${limit}. Raise the limit, or free space.`
    : `The volume may not pass its limit of ${limit}. Raise the limit.`;
  const source = limitPolicy
    ? `the GrowthPolicy ${limitPolicy}`
    : `the annotation ${AUTORESIZER}storage_limit`;
  return { reason: 'AtLimit', message, detail: ` The limit is that of ${source}.` };
}

/** A move gives up when its claim's request changes, since the new volume has its size already. */
export function whileMoving(claim: PersistentVolumeClaim): Blockage | undefined {
  const name = moveNameOf(claim);
  if (name === undefined) return undefined;
  const message = `The VolumeMove ${name} is at work on the claim, which grows again once that has cut over. If it cannot wait, delete the move. If there is no such move, take the annotation ${MOVE} off the claim.`;
  return { reason: 'Moving', message };
}

export function classForbids(storageClass: StorageClass | undefined): Blockage | undefined {
  if (storageClass?.allowVolumeExpansion) return undefined;
  const message = storageClass
    ? `The StorageClass ${storageClass.metadata.name} does not allow expansion. Set its allowVolumeExpansion to true, if its driver can expand.`
    : 'The claim has no StorageClass that exists, so Kubernetes lets nobody raise its request.';
  return { reason: 'ClassForbids', message };
}

export function budgetSpent(
  { budgets }: Caps,
  { resizes }: GrowthRecord,
  nowMs: number,
): Blockage | undefined {
  const times = resizes.map(({ atMs }) => atMs).sort((a, b) => b - a);
  const freeAtOf = ({ resizes, perMs }: Budget): number =>
    (times[resizes - 1] ?? -Infinity) + perMs;
  const [budget] = [...budgets].sort((a, b) => freeAtOf(b) - freeAtOf(a) || 0);
  const freeAtMs = budget ? freeAtOf(budget) : -Infinity;
  if (!budget || nowMs >= freeAtMs) return undefined;
  const message = `The budget of ${budget.resizes} resizes per ${formatDuration(budget.perMs)} is spent until ${timestamp(freeAtMs)}. A larger increase makes it last.`;
  const detail = budget.policy && ` The budget is that of the GrowthPolicy ${budget.policy}.`;
  return { reason: 'BudgetSpent', message, ...(detail && { detail }) };
}
