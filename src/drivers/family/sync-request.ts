import type { KubeObject } from '../../kube/object.js';
import type { Finish } from '../sync/plan-sync.js';
import { acceptsLosses, isForced, type SyncState } from '../sync/state.js';
import { titleOf } from '../sync/steps.js';
import { kindOf } from '../manifests/kinds.js';
import type { Workload } from '../workloads/pod-changes.js';
import { titleOfReference } from '../workloads/references.js';
import { finishDocument, type DriverInputs } from './documents.js';
import type { DriverObject } from './spec.js';

// How a driver's resource becomes the input of a sync, for the operator and for `diff` alike.

export function syncStateOf(kind: string, instance: DriverObject): SyncState {
  const { metadata, spec, status } = instance;
  const { managementState = 'Managed', storageClassState, adopt } = spec;
  // Deletion is a wish for removal, unless the driver is not to be touched.
  const isDeleted = metadata.deletionTimestamp && managementState === 'Managed';
  return {
    owner: { kind, name: metadata.name },
    managementState: isDeleted ? 'Removed' : managementState,
    storageClassState,
    adopt,
    acceptsLosses: acceptsLosses(instance),
    isForced: isForced(instance),
    knownUids: status?.rollouts?.map(({ uid }) => uid),
  };
}

/** @param watched The objects of `watchedBy`, by title. The driver's own, as written, come first. */
export function finishWith(
  inputs: DriverInputs,
  watched: ReadonlyMap<string, KubeObject | undefined>,
): Finish {
  return (document, owned) =>
    finishDocument(document, {
      ...inputs,
      find: (it) => owned.get(titleOfReference(it))?.object ?? watched.get(titleOfReference(it)),
      liveOf: (it) =>
        owned.get(titleOf({ kind: kindOf(it), object: it.object }))?.object as Workload | undefined,
    });
}

/** Reads none of the driver's own objects, so that a rollback does not change what it gives. */
export function finishAloneWith(
  inputs: DriverInputs,
  watched: ReadonlyMap<string, KubeObject | undefined>,
): Finish {
  const provided = new Set(inputs.plan.documents.map((it) => titleOf({ ...it, kind: kindOf(it) })));
  return finishWith(inputs, new Map([...watched].filter(([title]) => !provided.has(title))));
}

/** The names whose use holds a removal back: the known ones, and those of the CSIDrivers. */
export function driverNamesOf(
  known: readonly string[],
  parts: readonly { readonly object: KubeObject }[],
): string[] {
  const declared = parts
    .filter(({ object }) => object.kind === 'CSIDriver')
    .map(({ object }) => object.metadata.name);
  return [...new Set([...known, ...declared])].sort();
}
