import { z } from 'zod';
import { parseJson } from '../base/json.js';
import type { Client } from '../kube/client.js';
import { objectPath } from '../kube/resource.js';
import { pods, type Pod } from '../kube/resources.js';
import type { MoverProgress } from '../mover/contract.js';
import { MOVER_CONTAINER } from './mover-pod.js';

const count = z.int().min(0);
const progressLine = z.object({ bytes: count, totalBytes: count, bytesPerSecond: count });

/** From the end of the mover's log, so that the mover needs no token. No decision rests on it. */
export async function progressOf(
  client: Client,
  { metadata }: Pod,
  signal: AbortSignal,
): Promise<MoverProgress | undefined> {
  const log = await client.text({
    path: objectPath(pods, metadata, 'log'),
    query: { container: MOVER_CONTAINER, tailLines: 5, limitBytes: 16_384 },
    timeoutMs: 2000,
    signal,
  });
  return log
    .split('\n')
    .flatMap((line) => progressLine.safeParse(parseJson(line)).data ?? [])
    .at(-1);
}
