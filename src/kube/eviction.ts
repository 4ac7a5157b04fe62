import type { CallOptions, Client } from './client.js';
import { objectPath } from './resource.js';
import { pods, type Pod } from './resources.js';

/** Evicts only the pod with this UID. A disruption budget that has no room answers with 429. */
export async function evictPod(
  client: Client,
  { metadata }: Pod,
  { dryRun, ...call }: CallOptions & { readonly dryRun?: boolean } = {},
): Promise<void> {
  const { namespace, name, uid } = metadata;
  const body = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { namespace, name },
    deleteOptions: { preconditions: { uid }, dryRun: dryRun ? ['All'] : undefined },
  };
  await client.text({
    ...call,
    method: 'POST',
    path: objectPath(pods, metadata, 'eviction'),
    body,
  });
}
