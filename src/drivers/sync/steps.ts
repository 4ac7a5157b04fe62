import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { DriverKind } from '../manifests/kinds.js';
import type { RenderedDocument } from '../manifests/render.js';
import type { Loss } from './losses/loss.js';
import type { ObjectPlan } from './plan-object.js';
import type { HoldReason, RefusalReason } from './reasons.js';

export interface OwnedObject {
  readonly kind: DriverKind;
  readonly object: KubeObject;
}

/** Such as `DaemonSet kube-system/node`. It identifies the object. */
export function titleOf({ kind: { resource }, object: { metadata } }: OwnedObject): string {
  return `${resource.kind} ${resource.namespaced ? keyOf(metadata) : metadata.name}`;
}

/** Writes `desired`. An update sends nothing if `live` is as it should be. */
export interface WriteStep extends OwnedObject, ObjectPlan {
  readonly action: 'create' | 'update' | 'adopt' | 'recreate';
  /** The kind in the version that the cluster serves. */
  readonly resource: Resource;
  readonly document: RenderedDocument;
  readonly live: KubeObject | undefined;
  /** Classes that are about to be pruned, and so keep no new one from being the default. */
  readonly outgoingClasses: readonly string[];
  /** For someone else's object: the settings that it loses. */
  readonly losses?: readonly Loss[] | undefined;
}

/** Deletes an object that is no longer wanted, or holds its deletion back. */
export type RemovalStep = OwnedObject & {
  /** Whether a use of the driver would hold it back. */
  readonly isGuarded: boolean;
} & ({ readonly action: 'prune' } | { readonly action: 'hold'; readonly reason: HoldReason });

/** Leaves an object as it is, which is a failure. */
export interface RefuseStep extends OwnedObject {
  readonly action: 'refuse';
  readonly reason: RefusalReason;
  /** Absent if it was a deletion that failed. */
  readonly document?: RenderedDocument | undefined;
}

/** The cluster lacks the kind, someone else's namespace or CRD is used as it is, or its turn has not come. */
export interface SkipStep extends OwnedObject {
  readonly action: 'skip';
  readonly reason: 'KindMissing' | 'Shared' | 'Staged' | 'AdoptionWaits';
}

/** What is done about one object. In a write step, `object` is the object as it will be. */
export type Step = WriteStep | RemovalStep | RefuseStep | SkipStep;

export const isWrite = (step: Step): step is WriteStep => 'desired' in step;
export const isRemoval = (step: Step): step is RemovalStep => 'isGuarded' in step;

/** The owner's objects by title, once these steps have been carried out. */
export function ownedAfter(
  owned: readonly OwnedObject[],
  steps: readonly Step[],
): Map<string, OwnedObject> {
  const after = new Map(owned.map((each) => [titleOf(each), each]));
  for (const step of steps) {
    if (isWrite(step)) after.set(titleOf(step), step);
    if (step.action === 'prune') after.delete(titleOf(step));
  }
  return after;
}
