import { expect, test } from 'vitest';
import { factsOf, NOW, usageOf } from '../../../test/support/growth-facts.js';
import { timestamp } from '../../base/clock.js';
import { Observations } from './observations.js';

const MINUTE = 60_000;
const { claim } = factsOf();

/** What is known after these passes, which are a minute apart. */
function after(passes, measured = claim) {
  let nowMs = NOW;
  const observations = new Observations({ now: () => nowMs, monotonic: () => nowMs }, 3 * MINUTE);
  for (const [pass, reports] of passes.entries()) {
    nowMs += MINUTE;
    for (const usage of reports) observations.note(measured, usage, { pass });
  }
  return observations.of(measured);
}

test.each([
  ['XFS, as it fills and is cleaned', 0, [900n, 800n], [700n, 600n], [500n, 400n], [900n, 800n]],
  ['a count of files', 2, [100n, 0n], [110n, 0n], [105n, 0n], [120n, 0n]],
  ['a count of files, with a fixed number free', 2, [100n, 5n], [110n, 5n], [120n, 5n]],
])('the total of inodes of %s has risen with the files %i times', (_, changes, ...figures) => {
  const passes = figures.map(([inodes, inodesFree]) => [
    usageOf('100Gi', '50Gi', { inodes, inodesFree }),
  ]);
  expect(after(passes).inodeHistory.changes).toBe(changes);
});

test.each([
  ['a little', '104857472Ki', 5n << 30n],
  ['by a resize', '80Gi', 50n << 30n],
])('of two nodes whose sizes differ %s, the right one counts', (_, size, availableBytes) => {
  const fuller = usageOf(size, '5Gi', { measuredAtMs: NOW - MINUTE });
  expect(after([[fuller, usageOf('100Gi', '50Gi')]]).usage).toMatchObject({ availableBytes });
});

test('a resize in flight is timed from when it was first seen', () => {
  const passes = Array.from({ length: 3 }, () => [usageOf('100Gi', '0')]);
  expect(after(passes).inFlightSinceMs).toBeUndefined();
  expect(after(passes, factsOf({ request: '110Gi' }).claim).inFlightSinceMs).toBe(NOW + MINUTE);
});

test('a figure that says when it expires counts until then, and no longer', () => {
  const lasting = (minutes) => [usageOf('100Gi', '0', { expiresAtMs: NOW + minutes * MINUTE })];
  expect(after([lasting(6), [], [], [], [], []]).usage).toBeDefined();
  expect(after([lasting(1.5), lasting(1.5)]).usage).toBeUndefined();
});

test('a class’s resizes are timed, and one that was stuck does not count', () => {
  let nowMs = NOW;
  const observations = new Observations({ now: () => nowMs, monotonic: () => nowMs }, 99 * MINUTE);
  observations.note(claim, usageOf('100Gi', '0'), { pass: 0 });
  const typical = [60 * MINUTE, 2000, 4000].map((tookMs, index) => {
    const [size, request] = [`${100 + index}Gi`, `${101 + index}Gi`];
    observations.of(factsOf({ size, request }).claim);
    nowMs += tookMs;
    return observations.of(factsOf({ size: request }).claim).resizeMs;
  });
  expect(typical).toEqual([10_000, 10_000, 4000]);
});

test('a burst lasts from its first rate, and ends with a figure that has none', () => {
  const at = (seconds, bytesPerSecond) => [
    usageOf('100Gi', '50Gi', { measuredAtMs: NOW + 1000 * seconds, bytesPerSecond }),
  ];
  expect(after([at(0, 0), at(1, 9), at(8, 9)]).burstMs).toBe(7000);
  expect(after([at(0, 9), at(1, 0), at(8, 9)]).burstMs).toBe(0);
});

test('a claim that comes back under its name has no history of its old volume', () => {
  let nowMs = NOW;
  const observations = new Observations({ now: () => nowMs, monotonic: () => nowMs }, 3 * MINUTE);
  const note = (measured, size, free, measuredAtMs = (nowMs += MINUTE)) => {
    const usage = usageOf(size, free, { measuredAtMs });
    observations.note(measured, usage, { pass: nowMs, lookaheadMs: 60 * MINUTE });
  };
  for (const free of ['99Gi', '98Gi', '97Gi', '96Gi']) note(claim, '100Gi', free);
  expect(observations.of(claim).bytesPerSecond).toBeGreaterThan(0);

  const { claim: moved } = factsOf({ size: '10Gi' });
  const lastOldMs = nowMs;
  Object.assign(moved.metadata, { uid: 'new', creationTimestamp: timestamp(nowMs + 1000) });
  expect(observations.of(moved)).toEqual({});
  note(moved, '100Gi', '96Gi', lastOldMs);
  for (let pass = 0; pass < 3; pass++) note(moved, '10Gi', '5Gi');
  note(moved, '100Gi', '96Gi', lastOldMs);
  const own = { capacityBytes: 10n << 30n };
  expect(observations.of(moved)).toMatchObject({
    usage: own,
    roomiestUsage: own,
    bytesPerSecond: undefined,
  });
});
