import fc from 'fast-check';
import { expect, test } from 'vitest';
import { judge } from '../../../test/support/growth-judge.js';
import { quirks, scenarios } from '../../../test/support/growth-scenarios.js';

const numRuns = Number(process.env.STOWAGE_SIMULATIONS ?? 12);
const timeout = numRuns * 10_000;

/** Judges scenarios on such backends, and gives what happened in them all together. */
function judgeAll(backends) {
  const all = { resizes: 0, reasons: new Set() };
  const holds = (scenario) => {
    const { resizes, reasons } = judge(scenario);
    all.resizes += resizes;
    for (const reason of reasons) all.reasons.add(reason);
  };
  fc.assert(fc.property(scenarios(backends), holds), {
    seed: 7,
    numRuns,
    endOnFailure: true,
    includeErrorInReport: true,
  });
  return all;
}

test.for([
  ['rounds up', 'roundTo'],
  ['reserves blocks', 'reservedPercent'],
  ['enforces a quota on a small disk', 'backing', 'UsageInDoubt'],
  ['shares a disk', 'shared', 'SharedFileSystem'],
  ['never grows the file system', 'neverGrows', 'UsageInDoubt'],
  ['reports a size that moves', 'drift'],
  ['has odd inodes', 'inodes', 'InodesFixed'],
  ['lags', 'lagMinutes'],
  ['was restored larger', 'restoredTimes'],
  ['is slow to resize', 'resizeMinutes', 'ResizeStuck'],
])(
  'growth neither stalls nor runs away on a backend that %s',
  { timeout },
  ([, quirk, ...reasons]) => {
    const seen = judgeAll(fc.record({ [quirk]: quirks[quirk] }));
    expect(seen.resizes).toBeGreaterThan(0);
    expect([...seen.reasons]).toEqual(expect.arrayContaining(reasons));
  },
);

test(
  'growth neither stalls nor runs away on a backend that does several of these',
  { timeout },
  () => {
    const several = fc
      .subarray(Object.entries(quirks), { minLength: 2, maxLength: 4 })
      .chain((entries) => fc.record(Object.fromEntries(entries)));
    expect(judgeAll(several).resizes).toBeGreaterThan(0);
  },
);
