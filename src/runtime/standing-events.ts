import { messageOf } from '../base/errors.js';
import { hashOf } from '../base/json.js';
import { isConflict, isForbidden } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { events } from '../kube/resources.js';
import { eventAbout, type EventReport } from './events.js';
import type { Runtime } from './runtime.js';

/**
 * Tells of a lasting state that nothing else in the cluster records, unless its Event is still
 * there. The Event is named after its content, so a restart or another replica finds it. There is
 * no cap, so the message must hold no figures that move. It never throws.
 */
export async function ensureEvent(
  { client, clock, log }: Runtime,
  object: KubeObject,
  { type, reason, message, component = client.fieldManager }: EventReport,
  signal: AbortSignal | undefined,
): Promise<void> {
  const suffix = hashOf([object.metadata.uid, reason, message]).slice(0, 16);
  const event = eventAbout(object, { type, reason, message, component }, suffix, clock.now());
  const { namespace, name } = event.metadata;
  try {
    // A list, because external-resizer's rights have no `get`.
    const found = await client
      .list(events, { namespace, fieldSelector: `metadata.name=${name}`, signal })
      .catch((error: unknown) => {
        // Without the right to look, the taken name keeps it from being repeated.
        if (!isForbidden(error)) throw error;
      });
    if (!found?.items.length) await client.create(events, event, { signal });
  } catch (error) {
    if (isConflict(error) || signal?.aborted) return;
    log.warn({ error: messageOf(error) }, 'could not record an Event');
  }
}
