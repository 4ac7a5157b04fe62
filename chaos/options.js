import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import { FEWEST_FAULTS } from './faults.js';
import { guards } from './guards.js';
import { PATIENCE_MS } from './wait.js';

const FORMS = {
  long: {
    resizes: 10_000,
    faults: 200,
    gapMs: 2000,
    editsPerSecond: 50,
    quietMs: 70_000,
    movesEach: Infinity,
  },
  // Stowage gives a silent connection up to 40 s, which the short form cannot wait for.
  short: {
    resizes: 200,
    faults: FEWEST_FAULTS,
    gapMs: 1000,
    editsPerSecond: 30,
    quietMs: 4000,
    movesEach: 1,
    breaksSilence: true,
  },
};

export function parseOptions(args) {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }];
  const { values } = parseArgs({
    args,
    options: {
      seed: text,
      resizes: text,
      faults: text,
      without: text,
      source: text,
      short: flag,
      keep: flag,
    },
  });
  const { without, source, short, keep } = values;
  const form = short ? FORMS.short : FORMS.long;
  const count = (name, fallback, least) => {
    const given = values[name] ?? String(fallback);
    if (/^\d{1,9}$/.test(given) && given >= least) return Number(given);
    throw new Error(`--${name} must be a whole number from ${least} to 999999999, not "${given}"`);
  };
  if (without !== undefined && !Object.hasOwn(guards, without)) {
    throw new Error(
      `There is no guard "${without}"; choose from ${Object.keys(guards).join(', ')}`,
    );
  }
  if (source !== undefined && !['agent', 'kubelet'].includes(source)) {
    throw new Error(`--source must be agent or kubelet, not "${source}"`);
  }
  const counts = {
    seed: count('seed', randomInt(1e9), 0),
    resizes: count('resizes', form.resizes, 1),
    faults: count('faults', form.faults, FEWEST_FAULTS),
  };
  const repeat = Object.entries({ ...counts, source, without })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--${name} ${value}`);
  return {
    ...form,
    ...counts,
    without,
    keep,
    usageSource: source ?? 'agent',
    patienceMs: without ? 60_000 : PATIENCE_MS,
    command: `npm run chaos -- ${short ? '--short ' : ''}${repeat.join(' ')}`,
  };
}
