import { expect, test } from 'vitest';
import { ManualClock } from '../../testing/manual-clock.js';
import { Turns } from './turns.js';

test('a job gives up its place when it ends or is slow, and only once', async () => {
  const clock = new ManualClock();
  const turns = new Turns(clock, 2, 100);
  const started = [];
  for (let job = 0; job < 9; job++) void turns.take(() => new Promise((end) => started.push(end)));
  await clock.advance(99);
  expect(started).toHaveLength(2);
  await clock.advance(1);
  expect(started).toHaveLength(4);
  started.slice(0, 3).forEach((end) => end());
  await clock.advance(1);
  expect(started).toHaveLength(5);
});
