import { isWorkload, type DriverKind } from '../manifests/kinds.js';
import type { OperatorObject } from './operator-types.js';

export type Part = DriverKind['part'];

const WORKLOAD_FINALIZERS = 'workloads.stowage.dev/';
const OTHER_FINALIZERS = 'resources.stowage.dev/';

/** Each controller has its own. The prefix tells the others, in any process, that workloads remain. */
export function finalizerOf(part: Part, name: string): string {
  return (isWorkload({ part }) ? WORKLOAD_FINALIZERS : OTHER_FINALIZERS) + name;
}

export interface Intent {
  readonly objects: 'apply' | 'delete' | 'leave';
  /** It is added before the objects are touched, and dropped after. */
  readonly finalizer: 'hold' | 'drop' | 'leave';
}

/** What an instance's states ask of one controller. Pure. */
export function intentOf(
  { metadata, spec }: OperatorObject,
  { part, removable }: { readonly part: Part; readonly removable: boolean },
): Intent {
  const state = stateOf(spec?.managementState);
  const ownState = part === 'class' ? stateOf(spec?.storageClassState) : 'Managed';
  const isDeleted = Boolean(metadata.deletionTimestamp);
  if (state === 'Unmanaged') return { objects: 'leave', finalizer: isDeleted ? 'drop' : 'leave' };
  if (state === 'Managed' && !isDeleted) {
    const objects = ({ Managed: 'apply', Removed: 'delete', Unmanaged: 'leave' } as const)[
      ownState
    ];
    return { objects, finalizer: removable ? 'hold' : 'drop' };
  }
  if (!removable || ownState === 'Unmanaged') return { objects: 'leave', finalizer: 'drop' };
  // Pods need their accounts and roles to the end.
  const workloadsRemain = metadata.finalizers?.some((it) => it.startsWith(WORKLOAD_FINALIZERS));
  return workloadsRemain && !isWorkload({ part })
    ? { objects: 'leave', finalizer: 'leave' }
    : { objects: 'delete', finalizer: 'drop' };
}

/** An author's CRD may allow other words, and none of those may delete anything. */
function stateOf(written: string | undefined): 'Managed' | 'Unmanaged' | 'Removed' {
  if (!written || written === 'Managed') return 'Managed';
  return written === 'Removed' ? written : 'Unmanaged';
}
