import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { factsOf, NOW, usageOf, type Scene } from '../../../test/support/growth-facts.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import { textOf, type Blockage } from './blockage.js';
import { raisePatch } from '../../claims/raise.js';
import { planGrowth, raiseOf } from './plan.js';
import { GROWTH_RECORD, recordWith } from './record.js';
import { claimStatusOf } from '../policy/tally.js';

const GI = 1n << 30n;
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const { claim, storageClass } = factsOf();
const classWith = (more: object) => ({ storageClass: { ...storageClass!, ...more } });
const ebs = classWith({ provisioner: 'ebs.csi.aws.com' });
const annotated = (values: Record<string, string>) => ({
  annotations: Object.fromEntries(
    Object.entries(values).map(([name, text]) => [`resize.topolvm.io/${name}`, text]),
  ),
});
const alone = (values = {}) => ({
  policy: undefined,
  ...annotated({ storage_limit: '1Ti', ...values }),
});
const inodes = (total?: bigint, inodesFree?: bigint) => ({
  usage: usageOf('100Gi', '50Gi', { inodes: total, inodesFree }),
});
const stored = (record: unknown) => ({ annotations: { [GROWTH_RECORD]: JSON.stringify(record) } });
const resizedAgo = (...agesMs: number[]) =>
  stored({
    resizes: agesMs.map((age) => ({ at: new Date(NOW - age).toISOString(), to: '100Gi' })),
  });
/** The claim was raised from 80Gi a minute ago. */
const grown = (free: string, more = {}, toBytes = 100n * GI, atMs = NOW - MINUTE) => ({
  annotations: {
    [GROWTH_RECORD]: recordWith(
      { resizes: [] },
      { atMs, toBytes },
      { ...usageOf('80Gi', free, { measuredAtMs: atMs }), volumeBytes: 80n * GI, ...more },
    ),
  },
});
const measured = (...args: Parameters<typeof usageOf>) => ({ usage: usageOf(...args) });
const burst = (free: string, gibibytesASecond: number) =>
  measured('100Gi', free, { bytesPerSecond: gibibytesASecond * 2 ** 30 });
const volumeOf = (storage: string) => ({
  volume: { metadata: { name: 'pv' }, spec: { capacity: { storage } } },
});
/** This replica saw the claim go from 90Gi to 100Gi, and no measurement has shown that yet. */
const seenResizeAgo = (ageMs: number) => ({
  resizedAtMs: NOW - ageMs,
  seenResize: { before: usageOf('90Gi', '0'), boughtBytes: 10n * GI },
});
const midResize = (size: string, afterEndMs: number) => ({
  ...grown('5Gi'),
  ...measured(size, '10Gi', { measuredAtMs: NOW + afterEndMs }),
  resizedAtMs: NOW,
});
const longAgo = (free: string, more = {}) => grown(free, more, 100n * GI, NOW - 2 * HOUR);
/** The claim went from 80Gi to 90Gi, and then with its group to 100Gi. */
const followed = {
  annotations: {
    [GROWTH_RECORD]: recordWith(
      { resizes: [{ atMs: NOW - 2 * MINUTE, fromBytes: 80n * GI, toBytes: 90n * GI }] },
      { atMs: NOW - MINUTE, fromBytes: 90n * GI, toBytes: 100n * GI },
      { ...usageOf('80Gi', '0', { measuredAtMs: NOW - 2 * MINUTE }), volumeBytes: 80n * GI },
    ),
  },
};
/** It followed its group from 80Gi to 100Gi while nobody measured it. */
const followedUnmeasured = {
  annotations: {
    [GROWTH_RECORD]: recordWith(
      { resizes: [] },
      { atMs: NOW - MINUTE, fromBytes: 80n * GI, toBytes: 100n * GI },
      undefined,
    ),
  },
};
const noUsed = { usedBytes: undefined };

function outcome(scene: Scene) {
  const plan = planGrowth(factsOf(scene));
  return 'targetBytes' in plan ? `${plan.action} ${formatQuantity(plan.targetBytes)}` : plan.reason;
}

const tables: Record<string, [string, Scene, string][]> = {
  'a policy': [
    ['exactly at the threshold', { free: '20Gi' }, 'EnoughRoom'],
    ['a byte past it', { free: String(20n * GI - 1n) }, 'grow 120Gi'],
    ['exactly at the inode threshold', inodes(1000n, 100n), 'EnoughRoom'],
    ['an inode past it', inodes(1000n, 99n), 'grow 120Gi'],
    ['zero inodes', inodes(0n, 0n), 'EnoughRoom'],
    ['no figure for free inodes', inodes(1000n), 'EnoughRoom'],
    ['-1 free inodes', inodes(1000n, -1n), 'EnoughRoom'],
    ['a limit that is no multiple', { spec: { limit: '102500Mi' } }, 'grow 102500Mi'],
    ['at the limit', { spec: { limit: '100Gi' } }, 'AtLimit'],
    ['past the limit', { spec: { limit: '50Gi' } }, 'AtLimit'],
    ['at the limit with room', { free: '50Gi', spec: { limit: '100Gi' } }, 'EnoughRoom'],
    [
      'fine rounding',
      { size: '50Mi', free: '0', spec: { increase: '20Mi', roundTo: '1Mi' } },
      'grow 70Mi',
    ],
    ['a capacity above the request', { request: '1Gi' }, 'grow 120Gi'],
    ['a resize in flight', { request: '101Gi' }, 'ResizeInFlight'],
    ['Recommend', { spec: { mode: 'Recommend' } }, 'recommend 120Gi'],
    ['a class that forbids', classWith({ allowVolumeExpansion: false }), 'ClassForbids'],
    ['no class', { storageClass: undefined }, 'ClassForbids'],
    ['Pending', { claim: { ...claim, status: { phase: 'Pending' } } }, 'NotBound'],
    ['Block', { claim: { ...claim, spec: { volumeMode: 'Block' } } }, 'BlockVolume'],
  ],
  annotations: [
    ['exactly 10% free', { ...alone(), free: '10Gi' }, 'EnoughRoom'],
    ['their defaults', alone(), 'grow 110Gi'],
    ['rounding to a GiB', alone({ increase: '0.5%' }), 'grow 101Gi'],
    ['a threshold as a size', { ...alone({ threshold: '31Gi' }), free: '30Gi' }, 'grow 110Gi'],
    ['no limit', alone({ storage_limit: '' }), 'NotManaged'],
    [
      'a class not enabled',
      { ...alone(), ...classWith({ metadata: { name: 'fast' } }) },
      'NotManaged',
    ],
    ['a step of nothing', alone({ increase: '0%' }), 'BadSetting'],
    ['a step above 100%', alone({ increase: '101%' }), 'BadSetting'],
    ['inodes as a number', alone({ 'inodes-threshold': '5' }), 'BadSetting'],
    ['a negative limit', alone({ storage_limit: '-1Gi' }), 'BadSetting'],
    [
      'a resize by pvc-autoresizer that does not show',
      { ...alone({ pre_capacity_bytes: String(90n * GI) }), ...measured('90Gi', '0') },
      'UsageInDoubt',
    ],
    [
      'a resize by pvc-autoresizer that bought nothing',
      alone({ pre_capacity_bytes: String(100n * GI) }),
      'grow 110Gi',
    ],
    ['opting out of a policy', annotated({ storage_limit: '0' }), 'OptedOut'],
    ['a step over a policy', annotated({ increase: '50Gi' }), 'grow 150Gi'],
    ['a threshold over a policy', annotated({ threshold: '1%' }), 'EnoughRoom'],
    ['a lower limit', annotated({ storage_limit: '105Gi' }), 'grow 105Gi'],
    [
      'a higher limit',
      { ...annotated({ storage_limit: '1Ti' }), spec: { limit: '105Gi' } },
      'grow 105Gi',
    ],
    [
      'under Recommend',
      { ...annotated({ storage_limit: '1Ti' }), spec: { mode: 'Recommend' } },
      'recommend 120Gi',
    ],
  ],
  'the budget': [
    ['one left on EBS', { ...ebs, ...resizedAgo(3, 2, 1) }, 'grow 120Gi'],
    ['a moment before it ends', { ...ebs, ...resizedAgo(24 * HOUR - 1, 3, 2, 1) }, 'BudgetSpent'],
    ['as it ends', { ...ebs, ...resizedAgo(24 * HOUR, 3, 2, 1) }, 'grow 120Gi'],
    ['none elsewhere', resizedAgo(4, 3, 2, 1), 'grow 120Gi'],
    ['a record that is no object', stored(null), 'BadSetting'],
    ['a time that is a number', stored({ resizes: [{ at: 5, to: '1Gi' }] }), 'BadSetting'],
    [
      'a cause of size zero',
      stored({ resizes: [], cause: { at: '2026-02-01T00:00:00Z', capacity: '0', available: '0' } }),
      'BadSetting',
    ],
  ],
  'the lookahead': [
    ['flat use', { free: '50Gi', spec: { lookahead: '1024s' }, bytesPerSecond: 0 }, 'EnoughRoom'],
    [
      'shrinking use',
      { free: '50Gi', spec: { lookahead: '1024s' }, bytesPerSecond: -1e9 },
      'EnoughRoom',
    ],
    [
      'an exact fit',
      { free: '50Gi', spec: { lookahead: '1024s' }, bytesPerSecond: 50 * 2 ** 20 },
      'EnoughRoom',
    ],
    [
      '30Gi short',
      { free: '50Gi', spec: { lookahead: '1024s' }, bytesPerSecond: 80 * 2 ** 20 },
      'grow 150Gi',
    ],
    ['not asked for', { free: '50Gi', bytesPerSecond: 1e12 }, 'EnoughRoom'],
  ],
  'a burst': [
    ['that the room outlasts', burst('30Gi', 2), 'EnoughRoom'],
    ['that fills it within 15 s', burst('29Gi', 2), 'grow 151Gi'],
    ['where resizes are quick', { ...burst('29Gi', 2), resizeMs: 1000 }, 'EnoughRoom'],
    [
      'where they are slow',
      { ...burst('50Gi', 1), resizeMs: 55_000, burstMs: 11_000 },
      'grow 190Gi',
    ],
    [
      'that has only begun there',
      { ...burst('50Gi', 1), resizeMs: 55_000, burstMs: 3000 },
      'EnoughRoom',
    ],
    [
      'where they take days',
      { ...burst('50Gi', 0.25), resizeMs: 99 * HOUR, burstMs: HOUR },
      'EnoughRoom',
    ],
    ['past the threshold', burst('5Gi', 1), 'grow 145Gi'],
    ['up to the limit', { ...burst('29Gi', 2), spec: { limit: '110Gi' } }, 'grow 110Gi'],
    ['with no threshold', { ...burst('29Gi', 2), spec: { usedAbove: '100%' } }, 'EnoughRoom'],
  ],
  measurements: [
    ['none', { usage: undefined }, 'NoUsage'],
    ['an old one', measured('100Gi', '0', { measuredAtMs: NOW - HOUR }), 'NoUsage'],
    ['a size of zero', measured('0', '0'), 'NoUsage'],
    ['figures from two clusters', measured('100Gi', '0', { conflict: 'Two.' }), 'UsageConflict'],
    ['a part of the new size, from before the end', midResize('92Gi', -500), 'AwaitingUsage'],
    ['the same, from after the end', midResize('92Gi', 0), 'grow 120Gi'],
    ['all of it, from before the end', midResize('99Gi', -500), 'grow 120Gi'],
    ['the old size', { ...grown('5Gi'), ...measured('80Gi', '1Gi') }, 'AwaitingUsage'],
    [
      'the old size, after a lowered request',
      { ...grown('5Gi', {}, 200n * GI), ...measured('80Gi', '1Gi') },
      'AwaitingUsage',
    ],
    [
      'a record copied by a restore',
      { ...grown('5Gi', {}, 200n * GI, 1e12), ...measured('80Gi', '1Gi') },
      'grow 120Gi',
    ],
    [
      'the old size for hours',
      { ...grown('5Gi', {}, 100n * GI, NOW - 2 * HOUR), ...measured('80Gi', '1Gi') },
      'UsageInDoubt',
    ],
    ['the old free bytes', grown('5Gi'), 'AwaitingUsage'],
    [
      'figures that do not add up',
      { ...grown('5Gi'), ...measured('100Gi', '4Gi', { usedBytes: 76n * GI }) },
      'AwaitingUsage',
    ],
    ['a writer that used the new room', { ...grown('5Gi'), free: '4Gi' }, 'grow 120Gi'],
    [
      'the old size, after a further request by hand',
      { ...grown('0', {}, 90n * GI), ...measured('90Gi', '0'), ...seenResizeAgo(MINUTE) },
      'AwaitingUsage',
    ],
    ['really full again', { ...grown('0'), free: '0' }, 'grow 120Gi'],
    [
      'still the old full',
      { ...grown('0'), ...measured('100Gi', '0', { usedBytes: 80n * GI }) },
      'AwaitingUsage',
    ],
    [
      'full again, with no used bytes',
      { ...grown('0', noUsed), ...measured('100Gi', '0', noUsed) },
      'AwaitingUsage',
    ],
    [
      'the same, later',
      { ...grown('0', noUsed, 100n * GI, NOW - HOUR), ...measured('100Gi', '0', noUsed) },
      'grow 120Gi',
    ],
    [
      'a cause from a clock that ran ahead',
      grown('6Gi', { measuredAtMs: NOW + 99 * HOUR }),
      'grow 120Gi',
    ],
    [
      'the old free inodes',
      { ...grown('30Gi', { inodes: 800n, inodesFree: 9n }), ...inodes(1000n, 9n) },
      'AwaitingUsage',
    ],
    [
      'inodes that do not grow',
      { ...grown('30Gi', { inodes: 800n }), ...inodes(800n, 9n) },
      'InodesFixed',
    ],
  ],
  'a volume that is larger than its claim': [
    [
      'rounded up, as its file system shows',
      { size: '1500Mi', ...measured('1984Mi', '0') },
      'grow 3Gi',
    ],
    [
      'rounded up, as its PersistentVolume says',
      { size: '1100Mi', ...volumeOf('2Gi'), ...measured('1984Mi', '0') },
      'grow 3Gi',
    ],
    [
      'rounded up, after an earlier release asked for what it had',
      {
        size: '2Gi',
        ...measured('1984Mi', '0'),
        ...stored({
          resizes: [{ at: '2026-03-01T11:59:00Z', to: '2Gi' }],
          cause: { at: '2026-03-01T11:58:30Z', capacity: String(1984n << 20n), available: '0' },
        }),
      },
      'grow 3Gi',
    ],
    ['restored at 12Gi', { size: '10Gi', ...measured('12Gi', '0') }, 'grow 16Gi'],
    ['restored at 15Gi', { size: '10Gi', ...measured('15Gi', '0') }, 'grow 20Gi'],
    ['restored at 22Gi', { size: '10Gi', ...measured('22Gi', '0') }, 'grow 29Gi'],
    [
      'restored close to the limit',
      { size: '10Gi', spec: { limit: '25Gi' }, ...measured('22Gi', '0') },
      'grow 25Gi',
    ],
    [
      'restored past the limit',
      { size: '10Gi', spec: { limit: '20Gi' }, ...measured('22Gi', '0') },
      'AtLimit',
    ],
    ['far larger', { size: '10Gi', ...measured('31Gi', '0') }, 'SharedFileSystem'],
    ['far larger, with room', { size: '10Gi', ...measured('1Ti', '500Gi') }, 'EnoughRoom'],
  ],
  'a member that was raised twice on one measurement': [
    ['a figure from between the two', { ...followed, ...measured('90Gi', '0') }, 'AwaitingUsage'],
    ['a figure from after both', { ...followed, ...measured('100Gi', '0') }, 'grow 120Gi'],
  ],
  'a member that was raised without a measurement': [
    [
      'a figure of the old size',
      { ...followedUnmeasured, ...measured('79Gi', '0') },
      'AwaitingUsage',
    ],
    ['a figure of the new size', { ...followedUnmeasured, ...measured('98Gi', '0') }, 'grow 120Gi'],
  ],
  'a resize that brought no room': [
    ['a size that crept', { ...longAgo('0'), ...measured('83886208Ki', '0') }, 'UsageInDoubt'],
    ['well under half of it', { ...longAgo('0'), ...measured('87Gi', '0') }, 'UsageInDoubt'],
    [
      'half of what overhead cannot hide',
      { ...longAgo('0'), ...measured('88Gi', '0') },
      'grow 120Gi',
    ],
    [
      'an empty quota on a small disk',
      { ...longAgo('9Gi', { usedBytes: 0n }), ...measured('100Gi', '9Gi', { usedBytes: 0n }) },
      'UsageInDoubt',
    ],
    [
      'a gain that fell short twice',
      {
        ...measured('88Gi', '0'),
        ...stored({
          resizes: ['90Gi', '100Gi'].map((to) => ({ at: '2026-03-01T10:00:00Z', to })),
          cause: {
            at: '2026-03-01T09:00:00Z',
            capacity: String(80n * GI),
            available: '0',
            volume: String(80n * GI),
          },
        }),
      },
      'UsageInDoubt',
    ],
    [
      'one that a new replica has just met',
      { ...longAgo('0'), ...measured('80Gi', '0'), firstSeenAtMs: NOW - MINUTE },
      'AwaitingUsage',
    ],
    [
      'crumbs on a full disk',
      { ...longAgo('0'), ...measured('100Gi', '4Ki', { usedBytes: 80n * GI }) },
      'UsageInDoubt',
    ],
    [
      'room, less the reserve that root had filled',
      { ...longAgo('0'), ...measured('100Gi', '6Gi', { usedBytes: 80n * GI }) },
      'grow 120Gi',
    ],
    [
      'a small gain on a record without the volume’s size',
      { ...longAgo('0', { volumeBytes: undefined }), ...measured('84Gi', '0') },
      'grow 120Gi',
    ],
    [
      'no gain on such a record',
      { ...longAgo('0', { volumeBytes: undefined }), ...measured('80Gi', '0') },
      'UsageInDoubt',
    ],
    ['half of it', { ...longAgo('0'), ...measured('90Gi', '0') }, 'grow 120Gi'],
    [
      'a quota on a full disk',
      { ...longAgo('0'), ...measured('100Gi', '0', { usedBytes: 80n * GI }) },
      'UsageInDoubt',
    ],
    [
      'under half the claim, and just seen',
      { ...measured('49Gi', '0'), firstSeenAtMs: NOW - MINUTE },
      'AwaitingUsage',
    ],
    [
      'under half the claim, and untried',
      { ...measured('49Gi', '0'), firstSeenAtMs: NOW - HOUR },
      'grow 120Gi',
    ],
    [
      'used bytes that the driver leaves out',
      { ...longAgo('5Gi', { usedBytes: 0n }), ...measured('100Gi', '1Gi', { usedBytes: 0n }) },
      'grow 120Gi',
    ],
    [
      'one that was shown, and then taken by a snapshot',
      { ...longAgo('0'), ...measured('80Gi', '0'), roomiestUsage: usageOf('100Gi', '20Gi') },
      'grow 120Gi',
    ],
    [
      'one by hand, which is no ground to block',
      { ...measured('90Gi', '0'), ...seenResizeAgo(HOUR) },
      'grow 120Gi',
    ],
    [
      'one that has not ended for an hour',
      { ...longAgo('0'), size: '80Gi', request: '100Gi' },
      'ResizeStuck',
    ],
    [
      'one by hand that no resizer takes up',
      { request: '110Gi', inFlightSinceMs: NOW - HOUR },
      'ResizeStuck',
    ],
    [
      'one by hand, under a record that a restore copied',
      { ...grown('0', {}, 200n * GI, 1e12), request: '110Gi' },
      'ResizeInFlight',
    ],
    [
      'one that has not ended, with room',
      { ...longAgo('0'), size: '80Gi', request: '100Gi', free: '40Gi' },
      'ResizeInFlight',
    ],
    [
      'one that admission undid, keeping its record',
      { ...longAgo('0'), size: '80Gi', ...measured('80Gi', '0') },
      'grow 96Gi',
    ],
  ],
  'inodes that come in groups': [
    [
      'a step that added no group',
      {
        size: '1074Mi',
        spec: { increase: '50Mi', roundTo: '1Mi' },
        ...grown(
          '500Mi',
          {
            capacityBytes: 1000n << 20n,
            usedBytes: 500n << 20n,
            volumeBytes: GI,
            inodes: 800n,
            inodesFree: 9n,
          },
          1074n << 20n,
        ),
        ...measured('1050Mi', '550Mi', { inodes: 800n, inodesFree: 9n }),
      },
      'grow 1202Mi',
    ],
  ],
  'inodes that are a count of files': [
    [
      'more files after a resize',
      { ...longAgo('79Gi', { inodes: 800n, inodesFree: 0n }), ...inodes(5000n, 0n) },
      'InodesFixed',
    ],
    [
      'a total that moves by itself',
      { ...inodes(5000n, 0n), inodeHistory: { changes: 2, steadyForMs: 0 } },
      'InodesFixed',
    ],
    [
      'a real total that was used up again',
      {
        ...longAgo('79Gi', { inodes: 800n, inodesFree: 0n }),
        ...inodes(1000n, 0n),
        inodeHistory: { changes: 0, steadyForMs: HOUR },
      },
      'grow 120Gi',
    ],
  ],
};

describe.each(Object.entries(tables))('%s', (_, rows) => {
  it.each(rows)('%s', (_name, scene, expected) => expect(outcome(scene)).toBe(expected));
});

it('names both causes of a file system that is far larger, and the cure for one', () => {
  const plan = planGrowth(factsOf({ size: '10Gi', ...measured('50Gi', '0') }));
  expect(textOf(plan as Blockage)).toMatch(/shared disk.* restore.* stowage grow pvc\/data 64Gi/);
  expect(outcome({ size: '64Gi', ...measured('63Gi', '0') })).toBe('grow 77Gi');
});

it('counts a claim at its limit, but not one that is being deleted', () => {
  expect(claimStatusOf(factsOf({ spec: { limit: '100Gi' } }))).toMatchObject({
    isAtLimit: true,
    isGrowing: false,
  });
  const metadata = { ...claim.metadata, deletionTimestamp: '2026-03-01T00:00:00Z' };
  expect(claimStatusOf(factsOf({ claim: { ...claim, metadata } }))).toBeUndefined();
});

describe('always', () => {
  const seeded = { seed: 7, numRuns: 60 };
  const mebibytes = fc.integer({ min: 1, max: 1 << 20 }).map((count) => `${count}Mi`);
  /** The claim once the plan is carried out and the resize has ended. */
  const carryOut = (scene: Scene): Scene | undefined => {
    const facts = factsOf(scene);
    const plan = planGrowth(facts);
    if (plan.action !== 'grow') return undefined;
    const patch = raisePatch(raiseOf(facts.claim, plan)) as typeof claim;
    return {
      spec: scene.spec,
      size: patch.spec!.resources!.requests!.storage,
      annotations: patch.metadata.annotations,
    };
  };

  it('a full claim grows above its request and capacity, within the limit, if it can', () => {
    const sizes = fc.record({
      size: mebibytes,
      request: mebibytes,
      limit: mebibytes,
      increase: mebibytes,
      roundTo: mebibytes,
    });
    fc.assert(
      fc.property(sizes, ({ size, request, ...spec }) => {
        const [has, asks, limit] = [
          parseQuantity(size),
          parseQuantity(request),
          parseQuantity(spec.limit),
        ];
        const next = carryOut({ size, request, spec, free: '0' });
        expect(next !== undefined).toBe(asks <= has && has < limit);
        if (!next) return;
        expect(parseQuantity(next.size!)).toBeGreaterThan(has);
        expect(parseQuantity(next.size!)).toBeLessThanOrEqual(limit);
      }),
      seeded,
    );
  });

  it('no window holds more resizes than the budget', () => {
    const gaps = fc.array(fc.integer({ min: 1, max: HOUR / 2 }), { minLength: 10, maxLength: 25 });
    fc.assert(
      fc.property(fc.integer({ min: 1, max: 5 }), gaps, (resizes, gapsMs) => {
        let scene: Scene = {
          size: '10Gi',
          spec: { increase: '1Gi', budget: { resizes, per: '1h' } },
        };
        let nowMs = NOW;
        const times: number[] = [];
        for (const gapMs of gapsMs) {
          nowMs += gapMs;
          const next = carryOut({
            ...scene,
            nowMs,
            ...measured(scene.size!, '0', { measuredAtMs: nowMs }),
          });
          if (next) times.push(nowMs);
          scene = next ?? scene;
        }
        expect(times.length).toBeGreaterThanOrEqual(resizes);
        times
          .slice(resizes)
          .forEach((at, index) => expect(at - times[index]!).toBeGreaterThanOrEqual(HOUR));
      }),
      seeded,
    );
  });

  it('a stale or mixed measurement never grows twice', () => {
    fc.assert(
      fc.property(
        mebibytes,
        fc.nat(99_999),
        fc.nat(HOUR),
        fc.boolean(),
        (size, free, laterMs, hasNewSize) => {
          const next = carryOut({ size, free: String(free), spec: { limit: '1Pi' } })!;
          const nowMs = NOW + laterMs;
          const capacityBytes = parseQuantity(hasNewSize ? next.size! : size);
          const usage = usageOf(size, String(free), { capacityBytes, measuredAtMs: nowMs });
          expect(outcome({ ...next, nowMs, usage })).toBe(
            laterMs < 15 * MINUTE ? 'AwaitingUsage' : 'UsageInDoubt',
          );
        },
      ),
      seeded,
    );
  });
});
