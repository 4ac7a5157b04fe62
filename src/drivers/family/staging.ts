import { unlessMalformed } from '../../base/errors.js';
import type { KubeObject } from '../../kube/object.js';
import { kindOf } from '../manifests/kinds.js';
import type { RenderedDocument } from '../manifests/render.js';
import type { ObjectKeeper } from '../sync/keeper.js';
import type { Finish } from '../sync/plan-sync.js';
import type { SyncState } from '../sync/state.js';
import { titleOf } from '../sync/steps.js';

// What a staged rollout needs to know of a driver that is made of manifests.

/** The objects without anything that is read from the driver's own, which a rollback changes. */
export function versionOf(documents: readonly RenderedDocument[], finish: Finish): KubeObject[] {
  return documents.map(
    (document) => (unlessMalformed(() => finish(document, new Map())) ?? document).object,
  );
}

/** The driver's objects, and those that it is about to adopt. */
export async function readLive(
  keeper: ObjectKeeper,
  documents: readonly RenderedDocument[],
  { owner, adopt, instance }: SyncState & { readonly instance: KubeObject },
  signal: AbortSignal,
): Promise<KubeObject[]> {
  const target = keeper.target({ owner, subject: instance }, signal);
  const live = new Map(target.owned.map((it) => [titleOf(it), it.object]));
  for (const document of adopt ? documents : []) {
    const wanted = { kind: kindOf(document), object: document.object };
    const found = live.get(titleOf(wanted)) ?? (await target.find(wanted)).object;
    if (found) live.set(titleOf(wanted), found);
  }
  return [...live.values()];
}
