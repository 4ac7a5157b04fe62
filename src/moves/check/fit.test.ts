import fc from 'fast-check';
import { expect, test } from 'vitest';
import { usageOf } from '../../../test/support/growth-facts.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import { estimateFit, proposeSize } from './estimate.js';
import { whyNoRoom } from './fit.js';
import { DEFAULT_LIMITS as limits } from './limits.js';

const MI = 2 ** 20;
const bytesOf = (text) => Number(parseQuantity(text));
const disk = (size, free = size, more = {}) => ({
  capacityBytes: bytesOf(size),
  availableBytes: bytesOf(free),
  ...more,
});
const inodes = (all, inodesFree = all) => ({ inodes: all, inodesFree });

/** Empty file systems, by the size of their volume. */
const formats = {
  xfs(bytes) {
    const capacityBytes = bytes - 64 * MI;
    const availableBytes = capacityBytes * 0.98 - 14 * MI;
    return { capacityBytes, availableBytes, ...inodes(Math.floor(bytes / 2048)) };
  },
  ext4(bytes) {
    const capacityBytes = bytes * 0.95;
    const availableBytes = capacityBytes - 16 * MI;
    return { capacityBytes, availableBytes, ...inodes(Math.floor(bytes / 16384)) };
  },
};

// prettier-ignore
test.each([
  ['at the limit', '800Mi', 1, '1Gi', disk('1000Mi'), undefined],
  ['above it', '801Mi', 1, '1Gi', disk('1000Mi'), 'DoesNotFit'],
  ['beside what an empty one uses', '200Mi', 1, '320Mi', disk('256Mi', '238Mi'), 'DoesNotFit'],
  ['with few files', '1Mi', 700, '1Gi', disk('1Gi', '1Gi', inodes(1000, 990)), undefined],
  ['with many', '1Mi', 795, '1Gi', disk('1Gi', '1Gi', inodes(1000, 990)), 'TooFewInodes'],
  ['where inodes are only counted', '1Mi', 795, '1Gi', disk('1Gi', '1Gi', inodes(5, 0)), undefined],
  ['on a shared disk that others fill', '900Mi', 1, '1Gi', disk('1Ti', '50Gi'), undefined],
  ['on a shared disk, above the request', '2Gi', 1, '1Gi', disk('1Ti'), 'DoesNotFit'],
  ['on a shared disk that is full', '900Mi', 1, '1Gi', disk('1Ti', '1Gi'), 'DoesNotFit'],
])('data %s', (_, bytes, files, size, fileSystem, reason) => {
  const data = { bytes: bytesOf(bytes), inodes: files };
  expect(whyNoRoom({ data, fileSystem, size, limits })?.reason).toBe(reason);
});

const scenes = fc.record({
  format: fc.constantFrom(formats.xfs, formats.ext4),
  mebibytes: fc.integer({ min: 1, max: 500_000 }),
  files: fc.integer({ min: 1, max: 5_000_000 }),
  percent: fc.integer({ min: 30, max: 90 }),
});

function stage({ format, mebibytes, files, percent }) {
  const facts = {
    data: { bytes: mebibytes * MI, inodes: files },
    limits: { usedPercent: percent, inodesUsedPercent: percent },
  };
  const tryOn = (size) => whyNoRoom({ ...facts, size, fileSystem: format(bytesOf(size)) });
  const old = format(bytesOf('1Ti'));
  const availableBytes = BigInt(Math.floor(old.availableBytes - facts.data.bytes));
  const usage = {
    capacityBytes: BigInt(Math.floor(old.capacityBytes)),
    availableBytes,
    ...inodes(BigInt(old.inodes), BigInt(old.inodes - files)),
  };
  return { tryOn, known: { usage, claimBytes: parseQuantity('1Ti'), limits: facts.limits } };
}

test('the size that a refusal advises is then accepted', () => {
  fc.assert(
    fc.property(scenes, fc.constantFrom('320Mi', '1Gi', '20Gi'), (scene, size) => {
      const { tryOn } = stage(scene);
      const refusal = tryOn(size);
      fc.pre(refusal !== undefined);
      expect(tryOn(/Move to (\S+) or more/.exec(refusal.advice)[1])).toBeUndefined();
    }),
  );
});

test('a proposed size is accepted, and a certain estimate is never wrong', () => {
  fc.assert(
    fc.property(scenes, fc.constantFrom('320Mi', '1Gi', '20Gi', '400Gi'), (scene, size) => {
      const { tryOn, known } = stage(scene);
      const proposed = formatQuantity(proposeSize(known));
      expect([tryOn(proposed), estimateFit(known, proposed)]).toEqual([undefined, undefined]);
      const estimate = estimateFit(known, size);
      if (estimate?.isCertain !== false) expect(Boolean(tryOn(size))).toBe(Boolean(estimate));
    }),
  );
});

test.each([
  ['1Gi', usageOf('10Gi', '5Gi'), 'DoesNotFit'],
  ['6500Mi', usageOf('10Gi', '5Gi'), 'MayNotFit'],
  ['8Gi', usageOf('10Gi', '5Gi'), undefined],
  ['320Mi', usageOf('10Gi', '10020Mi'), 'MayNotFit'],
  ['1Gi', usageOf('1Ti', '5Gi'), undefined],
])('the estimate for %s, case %#', (size, usage, reason) => {
  const known = { usage, claimBytes: parseQuantity('10Gi'), limits };
  expect(estimateFit(known, size)?.finding.reason).toBe(reason);
});
