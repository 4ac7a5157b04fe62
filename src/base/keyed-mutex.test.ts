import { expect, test } from 'vitest';
import { KeyedTurns } from './keyed-mutex.js';

test('a job waits for the earlier ones of its key, failed or not, and for no other', async () => {
  const turns = new KeyedTurns();
  const started = [];
  const job =
    (name, outcome = undefined) =>
    async () => {
      started.push(name);
      await outcome;
    };
  let fail, finish;
  const first = turns.take('a', job('first', new Promise((_, reject) => (fail = reject))));
  void turns.take('a', job('second', new Promise((resolve) => (finish = resolve))));
  await turns.take('b', job('other'));
  expect(started).toEqual(['first', 'other']);

  fail(new Error('refused'));
  await expect(first).rejects.toThrow('refused');
  const third = turns.take('a', job('third'));
  await turns.take('b', job('another'));
  expect(started).toEqual(['first', 'other', 'second', 'another']);

  finish();
  await third;
  expect(started.at(-1)).toBe('third');
});
