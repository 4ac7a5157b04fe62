import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { systemClock } from '../../base/clock.js';
import { RenewingCredentials } from './credentials.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp() {
  let serial = 0;
  const issue = vi.fn(async () => ({
    credentials: { key: `key ${++serial}` },
    freshForMs: 50_000,
    validForMs: 60_000,
  }));
  return { issue, source: new RenewingCredentials(systemClock, issue) };
}

test('callers share one run, and a late rejection of replaced credentials does nothing', async () => {
  const { issue, source } = setUp();
  const [first, same] = await Promise.all([source.get(), source.get()]);
  expect(same).toBe(first);
  source.reject(first);
  const second = await source.get();
  expect(second.key).toBe('key 2');
  source.reject(first);
  expect(await source.get()).toBe(second);
  expect(issue).toHaveBeenCalledTimes(2);
});

test('renews ahead of expiry without making a request wait', async () => {
  const { source } = setUp();
  const first = await source.get();
  vi.advanceTimersByTime(50_000);
  expect(await source.get()).toBe(first);
  await vi.advanceTimersByTimeAsync(0);
  expect((await source.get()).key).toBe('key 2');
});

test('a failing issuer is noticed only at expiry, and is not run for every request', async () => {
  const { issue, source } = setUp();
  const first = await source.get();
  issue.mockRejectedValueOnce(new Error('early')).mockRejectedValueOnce(new Error('late'));
  vi.advanceTimersByTime(55_000);
  expect(await source.get()).toBe(first);
  await vi.advanceTimersByTimeAsync(5000);
  await expect(source.get()).rejects.toThrow('late');
  await expect(source.get()).rejects.toThrow('late');
  vi.advanceTimersByTime(1000);
  expect((await source.get()).key).toBe('key 2');
});

test('credentials expire while the machine sleeps', async () => {
  const { source } = setUp();
  await source.get();
  vi.setSystemTime(Date.now() + 3_600_000);
  expect((await source.get()).key).toBe('key 2');
});
