import { poll } from '#testing/poll';

/** Only a run that has failed waits this long. */
export const PATIENCE_MS = 300_000;

/** Resolves to whether `holds` came true in time. */
export function eventually(holds, { everyMs = 100, patienceMs = PATIENCE_MS } = {}) {
  return poll(holds, { intervalMs: everyMs, timeoutMs: patienceMs });
}

/** For what the run cannot go on without. */
export async function until(what, holds) {
  if (!(await eventually(holds))) throw new Error(`Gave up waiting until ${what}.`);
}
