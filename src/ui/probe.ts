import { withDeadline } from '../base/deadline.js';
import { messageOf } from '../base/errors.js';
import { isForbidden } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import { collectionPath } from '../kube/resource.js';
import { persistentVolumeClaims } from '../kube/resources.js';

const DEADLINE_MS = 6000;

/**
 * Why the API server does not answer, or `undefined` if it does. A quiet watch looks like a hung
 * one, so this asks. It reads one claim, since `/version` is also answered while etcd hangs.
 */
export async function probe(
  client: Client,
  namespace: string | undefined,
  stop: AbortSignal,
): Promise<string | undefined> {
  const path = collectionPath(persistentVolumeClaims, namespace ?? client.connection.namespace);
  try {
    await withDeadline({ clock: client.clock, timeoutMs: DEADLINE_MS, signal: stop }, (signal) =>
      client.text({ path, query: { limit: 1 }, signal }),
    );
    return undefined;
  } catch (error) {
    return isForbidden(error) ? undefined : messageOf(error);
  }
}
