import { jsonEqual } from '../../base/json.js';
import { conflict } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { isForced } from './state.js';

/**
 * Reads a driver's resource live before anything is deleted, since the cache may not have seen yet
 * that the wish to delete was taken back.
 *
 * @throws ApiError, a conflict, if the resource no longer asks for the same.
 */
export async function confirmUnchanged(
  client: Client,
  resource: Resource,
  instance: KubeObject,
  signal: AbortSignal,
): Promise<void> {
  const live = await client.find(resource, instance.metadata, { signal });
  const wish = (of: KubeObject): unknown => [of.metadata.uid, of.metadata.generation, isForced(of)];
  if (live && jsonEqual(wish(live), wish(instance))) return;
  throw conflict(`${resource.kind} "${instance.metadata.name}" was changed meanwhile`);
}
