import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { vi } from 'vitest';

/** /proc has only the processes of this test's own cluster. */
function processesOf({ metadata }) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const read = (file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
    try {
      if (!read('cgroup').includes(metadata.uid)) return [];
      return { pid: Number(pid), program: basename(read('cmdline').split('\0')[0]) };
    } catch {
      return []; // It has just ended.
    }
  });
}

/** As soon as the program `sign` runs in the pod, this kills the pod's processes of the program `victim`. */
export function killIn(pod, { sign, victim }) {
  function attempt() {
    const processes = processesOf(pod);
    if (!processes.some(({ program }) => program === sign)) {
      throw new Error(`No ${sign} was seen in ${pod.metadata.name}.`);
    }
    const { pid } = processes.find(({ program }) => program === victim);
    process.kill(pid, 'SIGKILL');
  }
  return vi.waitFor(attempt, { timeout: 120_000, interval: 20 });
}
