import { keyOf, type KubeObject } from '../../kube/object.js';
import type { DriverPlan } from '../family/family.js';
import { FORCE_REMOVAL, type DriverSpec } from '../family/spec.js';
import type { Use } from './in-use.js';
import type { OwnedObject } from './keeper.js';
import { driverKinds, isWorkload, kindOf, type DriverKind } from '../manifests/kinds.js';
import type { RenderedDocument } from '../manifests/render.js';

// What is applied and what is deleted, and in which order. All of it is pure.

const rankOf = (kind: DriverKind): number => driverKinds.indexOf(kind);

/** Such as `DaemonSet kube-system/node`. It identifies the object. */
export function titleOf({ kind: { resource }, object: { metadata } }: OwnedObject): string {
  return `${resource.kind} ${resource.namespaced ? keyOf(metadata) : metadata.name}`;
}

export function partOf(document: RenderedDocument): OwnedObject {
  return { kind: kindOf(document), object: document.object };
}

const isStorageClass = ({ part }: DriverKind): boolean => part === 'class';

/** The documents that `storageClassState` lets through, in the order of applying. */
export function toApply(
  documents: readonly RenderedDocument[],
  { storageClassState = 'Managed' }: DriverSpec,
): RenderedDocument[] {
  return documents
    .filter((document) => storageClassState === 'Managed' || !isStorageClass(kindOf(document)))
    .sort((a, b) => rankOf(kindOf(a)) - rankOf(kindOf(b)));
}

/** What is owned, not wanted and may be deleted: workloads first, then the reverse of applying. */
export function toRemove(
  owned: readonly OwnedObject[],
  wanted: readonly RenderedDocument[],
  { storageClassState }: DriverSpec,
): OwnedObject[] {
  const titles = new Set(wanted.map((document) => titleOf(partOf(document))));
  return owned
    .filter(({ kind, object }) => !kind.isNeverDeleted && !object.metadata.deletionTimestamp)
    .filter(({ kind }) => storageClassState !== 'Unmanaged' || !isStorageClass(kind))
    .filter((part) => !titles.has(titleOf(part)))
    .sort(
      (a, b) =>
        Number(isWorkload(b.kind)) - Number(isWorkload(a.kind)) ||
        rankOf(b.kind) - rankOf(a.kind) ||
        (titleOf(a) < titleOf(b) ? -1 : 1),
    );
}

/**
 * Why nothing may be applied or pruned, if that is so. A failed `helm template` leaves an empty
 * file, which looks as if its objects had been dropped on purpose. One that loses nothing is let be.
 */
export function whySuspended(
  { documents, emptySources: [empty] = [] }: DriverPlan,
  owned: readonly OwnedObject[],
  spec: DriverSpec,
): string | undefined {
  if (empty === undefined) return undefined;
  // Classes that the user wants removed are no loss.
  const stale = toRemove(owned, documents, spec).filter(
    ({ kind }) => spec.storageClassState !== 'Removed' || !isStorageClass(kind),
  );
  if (stale.length === 0) return undefined;
  return `a key of the manifests holds no objects (${empty}), so nothing is applied or pruned; fill it, or remove the key to prune ${listParts(stale)}`;
}

/** The first few titles, for a message. */
export function listParts(parts: readonly OwnedObject[]): string {
  const shown = parts.slice(0, 5).map(titleOf).join(', ');
  return parts.length > 5 ? `${shown} and more` : shown;
}

/** The disruption budgets beside a workload that stays: they may protect its pods. */
export function budgetsOf(
  staying: readonly OwnedObject[],
  stale: readonly OwnedObject[],
): OwnedObject[] {
  const namespaces = new Set(
    staying.filter(({ kind }) => isWorkload(kind)).map(({ object }) => object.metadata.namespace),
  );
  return stale.filter(
    ({ kind, object }) =>
      kind.resource.kind === 'PodDisruptionBudget' && namespaces.has(object.metadata.namespace),
  );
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

export function isForced({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[FORCE_REMOVAL] === 'true';
}

export function describeWait(what: string, use: Use): string {
  const cure = use.user ? 'remove all that uses it' : 'mend that';
  return `Removal of ${what} waits: ${use.message}; ${cure}, or set the annotation ${FORCE_REMOVAL}: "true"`;
}
