import { setTimeout as sleep } from 'node:timers/promises';
import { capacityOf } from './check/history.js';
import { faultInjector, scheduleFaults } from './faults.js';
import { keepEditing } from './users/edits.js';
import { eventually } from './wait.js';

const MOST_AT_ONCE = 4;
/** Resizes by which the faults may be ahead, so that one can begin while another stops the work. */
const HEAD_START = 100;
const SCRAPE_MS = 10_000;

/** Counts the times that a claim's capacity has risen since this call. */
export function resizeCounter({ changes }) {
  const capacities = new Map();
  let read = 0;
  let count = 0;
  const update = () => {
    for (; read < changes.length; read++) {
      const { object } = changes[read];
      if (object.kind !== 'PersistentVolumeClaim') continue;
      const before = capacities.get(object.metadata.uid);
      if (before > 0 && capacityOf(object) > before) count++;
      capacities.set(object.metadata.uid, capacityOf(object));
    }
    return count;
  };
  const earlier = update();
  return () => update() - earlier;
}

/**
 * Edits and faults, until both counts are reached. Each fault waits for its share of the resizes,
 * so that they spread over the work on any machine. Resolves to false if the work came to a halt.
 */
export async function storm({ cluster, fleet, users, resized, tally }, options) {
  const { resizes, faults, gapMs, random, patienceMs, enough } = options;
  const say = (text) => options.say(`${text} (after ${resized()} resizes)`);
  const inject = faultInjector({ ...options, cluster, fleet, say });
  const reaches = (count) => eventually(() => enough.aborted || resized() >= count, { patienceMs });
  const ending = new AbortController();
  const scraper = { edit: fleet.scrape, pauseMs: SCRAPE_MS };
  const editing = [...users, scraper].map((user) => keepEditing(user, ending.signal));
  const underWay = new Set();
  try {
    for (const [index, fault] of scheduleFaults(random('faults'), faults).entries()) {
      await sleep(gapMs);
      if (!(await reaches((resizes * index) / faults - HEAD_START))) return false;
      if (enough.aborted) break;
      tally.faults = index + 1;
      if (underWay.size >= MOST_AT_ONCE) await Promise.race(underWay);
      const done = inject(fault).then(() => underWay.delete(done));
      underWay.add(done);
      if (fault.isAlone) await done;
    }
    return await reaches(resizes);
  } finally {
    await Promise.all(underWay);
    ending.abort();
    await Promise.all(editing);
  }
}
