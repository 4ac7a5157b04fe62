import { expect, test, vi } from 'vitest';
import { ManualClock } from '../testing/manual-clock.js';
import { Answers } from './answers.js';

function setUp(read) {
  const clock = new ManualClock();
  const answers = new Answers(clock, new AbortController().signal);
  return {
    clock,
    ask: (version = '1') => answers.ask({ key: 'a', version, maxAgeMs: 9000, read }),
  };
}

test('all who ask share one read, until the version changes or the answer is old', async () => {
  const read = vi.fn(async () => read.mock.calls.length);
  const { clock, ask } = setUp(read);
  await Promise.all([ask(), ask()]);
  expect(await ask()).toEqual({ state: 'Found', value: 1 });
  expect(await ask('2')).toEqual({ state: 'Found', value: 2 });
  await clock.advance(9000);
  expect(await ask('2')).toEqual({ state: 'Found', value: 3 });
});

test('a read that hangs holds no request, and fails at its deadline', async () => {
  const { clock, ask } = setUp(
    (signal) => new Promise((_, reject) => signal.addEventListener('abort', reject)),
  );
  const first = ask();
  await clock.advance(400);
  expect([await first, await ask()]).toEqual([{ state: 'Loading' }, { state: 'Loading' }]);
  await clock.advance(30_000);
  expect(await ask()).toEqual({ state: 'Failed', why: 'no whole answer within 30 s' });
});
