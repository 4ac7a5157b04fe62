import { messageOf } from '../../base/errors.js';
import { member } from '../../base/json.js';
import type { Client } from '../../kube/client.js';
import { inTreeDrivers } from '../../claims/in-tree.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { hasEnded } from '../../claims/pods.js';
import type { Resource } from '../../kube/resource.js';
import { persistentVolumes, pods, volumeAttachments } from '../../kube/resources.js';
import type { PersistentVolume, Pod, VolumeAttachment } from '../../kube/resources.js';

/** Volumes and pods are not watched, so a removal that waits asks again after this long. */
export const USE_RECHECK_MS = 3_000;

/** Why a driver must stay. */
export interface Use {
  /** Such as `the driver is in use by PersistentVolume data`. */
  readonly message: string;
  /** What was found; nothing if a read failed. */
  readonly user?: { readonly resource: Resource; readonly ref: ObjectRef };
}

export interface UseQuery {
  readonly driverNames: readonly string[];
  /** The previous answer. While it holds, one small read is enough. */
  readonly previous?: Use | undefined;
  readonly signal: AbortSignal;
}

function driversOfSource(source: unknown): unknown[] {
  const inTree = Object.entries(inTreeDrivers).filter(([field]) => member(source, field));
  return [member(member(source, 'csi'), 'driver'), ...inTree.map(([, driver]) => driver)];
}

export function driversOfVolume({ metadata, spec }: PersistentVolume): unknown[] {
  return [...driversOfSource(spec), metadata.annotations?.['pv.kubernetes.io/migrated-to']];
}

export function driversOfPod(pod: Pod): unknown[] {
  // A finished pod's volumes are unmounted. One that is being deleted may be waiting for that.
  if (hasEnded(pod) && !pod.metadata.deletionTimestamp) return [];
  return (pod.spec?.volumes ?? []).flatMap(driversOfSource);
}

const driversByResource = new Map<Resource, (object: KubeObject) => unknown[]>([
  [persistentVolumes, (object) => driversOfVolume(object as PersistentVolume)],
  [volumeAttachments, (object) => [(object as VolumeAttachment).spec.attacher]],
  [pods, (object) => driversOfPod(object as Pod)],
]);

/**
 * The first volume, attachment or pod's inline volume that needs one of these drivers. It reads
 * live, a page at a time, and a read that fails counts as a use.
 */
export async function findUse(client: Client, query: UseQuery): Promise<Use | undefined> {
  const { previous, signal } = query;
  const searches = [
    ...(previous?.user ? [previous.user] : []),
    ...[...driversByResource.keys()].map((resource) => ({ resource, ref: undefined })),
  ];
  for (const { resource, ref } of searches) {
    try {
      const use = await search(client, resource, ref, query);
      if (use) return use;
    } catch (error) {
      signal.throwIfAborted();
      const cause = `${resource.plural} cannot be listed (${messageOf(error)})`;
      return { message: `the driver counts as in use, since ${cause}` };
    }
  }
  return undefined;
}

async function search(
  client: Client,
  resource: Resource,
  only: ObjectRef | undefined,
  { driverNames, signal }: UseQuery,
): Promise<Use | undefined> {
  const wanted = new Set<unknown>(driverNames);
  const selection = only && {
    namespace: only.namespace,
    fieldSelector: `metadata.name=${only.name}`,
  };
  for await (const { items } of client.pages(resource, { ...selection, signal })) {
    const found = items.find((item) =>
      driversByResource
        .get(resource)?.(item)
        .some((name) => wanted.has(name)),
    );
    if (!found) continue;
    const ref = { namespace: found.metadata.namespace, name: found.metadata.name };
    const message = `the driver is in use by ${resource.kind} ${keyOf(ref)}`;
    return { message, user: { resource, ref } };
  }
  return undefined;
}
