import { expect, test } from 'vitest';
import { KeyedMutex } from './keyed-mutex.js';

test('a job waits for the earlier ones of its key, failed or not, and for no other', async () => {
  const mutex = new KeyedMutex();
  const started = [];
  const job =
    (name, outcome = undefined) =>
    async () => {
      started.push(name);
      await outcome;
    };
  let fail, finish;
  const first = mutex.run('a', job('first', new Promise((_, reject) => (fail = reject))));
  void mutex.run('a', job('second', new Promise((resolve) => (finish = resolve))));
  await mutex.run('b', job('other'));
  expect(started).toEqual(['first', 'other']);

  fail(new Error('refused'));
  await expect(first).rejects.toThrow('refused');
  const third = mutex.run('a', job('third'));
  await mutex.run('b', job('another'));
  expect(started).toEqual(['first', 'other', 'second', 'another']);

  finish();
  await third;
  expect(started.at(-1)).toBe('third');
});
