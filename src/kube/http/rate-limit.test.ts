import { expect, test } from 'vitest';
import { ManualClock } from '../../testing/manual-clock.js';
import { RateLimiter } from './rate-limit.js';

test('lets a burst through, then keeps the rate, and saves up no more than one burst', async () => {
  const clock = new ManualClock();
  const limiter = new RateLimiter({ qps: 5, burst: 2 }, clock);
  const timesOfFour = async () => {
    const start = clock.monotonic();
    const wait = () =>
      limiter.wait(new AbortController().signal).then(() => clock.monotonic() - start);
    const times = Promise.all([wait(), wait(), wait(), wait()]);
    await clock.advance(60_000);
    return times;
  };
  expect(await timesOfFour()).toEqual([0, 0, 200, 400]);
  expect(await timesOfFour()).toEqual([0, 0, 200, 400]);
});
