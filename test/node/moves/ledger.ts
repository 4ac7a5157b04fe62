// A workload that numbers the lines of a file, and tells a client outside the cluster of each that is on disk.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { expect } from 'vitest';
import { BRIDGE_IP } from '../cluster.js';
import { startWorkload, until } from './workload.js';

/** Its first line is the number of lines that it has found. */
const scriptOf = (port, between) => `trap exit TERM
{
  touch /data/ledger; line=$(wc -l </data/ledger); echo $line
  while line=$((line + 1)); echo $line >>/data/ledger && sync -d /data/ledger; do
    echo $line; ${between}
  done
} | nc ${BRIDGE_IP} ${port} &
wait`;

/**
 * `between` is what it does between two lines. `runs` has, for each start of its container, the lines
 * that it `found`, the last that it `acknowledged`, and the times of its first and last.
 */
export async function startLedger(cluster, namespace, { between = 'sleep 0.5', ...options } = {}) {
  const runs = [];
  const server = createServer((socket) => {
    let run;
    const lines = createInterface(socket).on('error', () => undefined);
    lines.on('line', (line) => {
      if (!run) return void runs.push((run = { found: Number(line) }));
      run.acknowledged = Number(line);
      run.lastAtMs = Date.now();
      run.firstAtMs ??= run.lastAtMs;
    });
  });
  await once(server.listen(0, BRIDGE_IP).unref(), 'listening');
  const script = scriptOf(server.address().port, between);
  const workload = await startWorkload(cluster, namespace, { script, ...options });
  /** Until it writes, after this many starts. */
  const untilRun = (count, timeout = undefined) =>
    until(() => expect(runs[count - 1]?.acknowledged).toBeGreaterThan(0), timeout);
  await untilRun(1);
  return { ...workload, runs, untilRun };
}
