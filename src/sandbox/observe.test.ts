import { expect, test } from 'vitest';
import { ManualClock } from '../testing/manual-clock.js';
import { observe } from './observe.js';

async function outcomeOf(read, signal = new AbortController().signal) {
  const clock = new ManualClock();
  const outcome = observe({ what: 'the size', read, expected: '5Gi' }, signal, clock).then(
    () => 'observed',
    (error) => error.message,
  );
  await clock.advance(60_000);
  return outcome;
}

test('waits through other values and failed reads', async () => {
  const reads = [() => '1Gi', () => Promise.reject(new Error('not found')), () => '5Gi'];
  expect(await outcomeOf(() => reads.shift()())).toBe('observed');
});

test.each([
  [() => '1Gi', 'is 1Gi'],
  [() => undefined, 'is not set'],
  [() => Promise.reject(new Error('not found')), 'cannot be read (not found)'],
])('fails at the deadline with what it last saw (%#)', async (read, found) => {
  expect(await outcomeOf(read)).toBe(
    `The sandbox failed: after 60 s the size ${found}, but should be 5Gi.`,
  );
});

test('an interrupt is never taken for success', async () => {
  expect(await outcomeOf(() => '5Gi', AbortSignal.abort(new Error('stop')))).toBe('stop');
});
