import { z } from 'zod';
import { messageOf } from '../base/errors.js';
import { parseJson } from '../base/json.js';
import type { Client } from '../kube/client.js';
import { objectPath } from '../kube/resource.js';
import { pods, type Pod } from '../kube/resources.js';
import type { ReconcileRequest } from '../runtime/controller.js';
import type { MoveStatus } from './kind.js';
import { MOVER_CONTAINER } from './mover-pod.js';
import type { StatusChange } from './plan/steps.js';

const READ_INTERVAL_MS = 2000;
/** A mover writes a line each second, also while it has no progress to report. */
const LONGEST_SILENCE_MS = 5 * 60_000;

const count = z.int().min(0);
const progressLine = z.object({ bytes: count, totalBytes: count, bytesPerSecond: count });

/** Follows one move's movers by the end of their logs, so that they need no token. */
export class ProgressReader {
  readonly #client: Client;
  #readAtMs = -Infinity;
  #silence: { readonly uid: string | undefined; readonly sinceMs: number } | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  /** A log that cannot be read proves nothing, so it never counts as silence. */
  async read(
    mover: Pod,
    { progress, run }: MoveStatus,
    { signal, log }: Pick<ReconcileRequest, 'signal' | 'log'>,
  ): Promise<StatusChange> {
    const { clock } = this.#client;
    if (clock.monotonic() - this.#readAtMs < READ_INTERVAL_MS) return { progress };
    const text = await this.#recentLogOf(mover, signal).catch((error: unknown) => {
      log.debug({ error: messageOf(error) }, "cannot read the mover's progress");
    });
    this.#readAtMs = clock.monotonic();
    if (text !== '') {
      this.#silence = undefined;
      const lines = (text ?? '').split('\n');
      const latest = lines.flatMap((it) => progressLine.safeParse(parseJson(it)).data ?? []).at(-1);
      return { progress: latest ?? progress };
    }
    const { uid } = mover.metadata;
    if (!this.#silence || this.#silence.uid !== uid)
      this.#silence = { uid, sinceMs: this.#readAtMs };
    const hasHung = this.#readAtMs - this.#silence.sinceMs > LONGEST_SILENCE_MS;
    return hasHung ? { progress, hungRun: run } : { progress };
  }

  #recentLogOf({ metadata }: Pod, signal: AbortSignal): Promise<string> {
    return this.#client.text({
      path: objectPath(pods, metadata, 'log'),
      query: { container: MOVER_CONTAINER, sinceSeconds: 30, tailLines: 5, limitBytes: 16_384 },
      timeoutMs: 2000,
      signal,
    });
  }
}
