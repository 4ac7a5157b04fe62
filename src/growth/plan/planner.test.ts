import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NOW, policyOf, usageOf } from '../../../test/support/growth-facts.js';
import { claimMetadata, exampleOf } from '../../../test/support/owners.js';
import { timestamp } from '../../base/clock.js';
import { formatQuantity, parseQuantity } from '../../kube/quantity.js';
import { headroomFigure } from '../backend/headroom.js';
import { textOf } from './blockage.js';
import { listedCluster } from './listed-cluster.js';
import { GrowthPlanner } from './planner.js';

const GI = 2n ** 30n;
const ago = (minutes) => timestamp(NOW - minutes * 60_000);
const inGroup = { labels: { db: 'a' } };
const fresh = { creationTimestamp: ago(1) };
const grouped = { groupBy: 'db' };
const moving = { annotations: { 'stowage.dev/move': 'shrink' } };

/** A bound claim of 10Gi, which is measured if `full`, a percentage, is given. */
function claim(name, { size = '10Gi', request = size, full, phase = 'Bound', ...metadata } = {}) {
  const bytes = parseQuantity(size);
  return {
    metadata: {
      namespace: 'shop',
      name,
      uid: name,
      resourceVersion: '5',
      creationTimestamp: ago(9999),
      ...metadata,
    },
    spec: { storageClassName: 'fast', resources: { requests: { storage: request } } },
    status: { phase, capacity: phase === 'Bound' ? { storage: size } : undefined },
    usage: full && usageOf(size, String((bytes * BigInt(100 - full)) / 100n)),
  };
}

const resized = (minutesAgo, from, to) => ({
  'stowage.dev/growth': JSON.stringify({ resizes: [{ at: ago(minutesAgo), from, to }] }),
});

function plannerOf(claims, policies, { owner = {}, ...listed } = {}) {
  const cluster = listedCluster({
    nowMs: NOW,
    claims,
    policies: [policies].flat().map((it) => (it.spec ? it : policyOf(it))),
    classes: [
      {
        metadata: { name: 'fast', annotations: { 'resize.topolvm.io/enabled': 'true' } },
        allowVolumeExpansion: true,
      },
    ],
    observedOf: ({ usage }) => ({ usage }),
    ...listed,
  });
  const planner = new GrowthPlanner({ ...cluster, ownerStateOf: () => owner });
  const planOf = (name) =>
    planner.planOf(cluster.factsOf(claims.find((it) => it.metadata.name === name)));
  return { planner, cluster, planOf };
}

/** For each claim that is not left alone, its new size or the reason why it has none. */
function outcome(claims, policies, more) {
  const { planOf } = plannerOf(claims, policies, more);
  const entries = claims.map(({ metadata: { name } }) => {
    const plan = planOf(name);
    return [name, plan.targetBytes ? formatQuantity(plan.targetBytes) : plan.reason];
  });
  const quiet = ['EnoughRoom', 'NoUsage', 'NotBound', 'NotManaged', 'OptedOut'];
  return Object.fromEntries(entries.filter(([, it]) => !quiet.includes(it)));
}

const quota = (hard, used) => ({
  quotas: [
    {
      metadata: { namespace: 'shop', name: 'storage' },
      status: { hard: { 'requests.storage': hard }, used: { 'requests.storage': used } },
    },
  ],
});

const scaledTo = (replicas) => ({
  statefulSets: [
    {
      metadata: { namespace: 'shop', name: 'db' },
      spec: { replicas, volumeClaimTemplates: [{ metadata: { name: 'data' } }] },
    },
  ],
});

test.each([
  [{ increase: '10%', minIncrease: '5Gi' }, '15Gi'],
  [{ increase: '80%', minIncrease: '5Gi' }, '18Gi'],
  [{ increase: '10%', minIncrease: '5Gi', limit: '12Gi' }, '12Gi'],
])('under %j a claim of 10Gi grows to %s', (spec, a) => {
  expect(outcome([claim('a', { full: 90 })], spec)).toEqual({ a });
});

describe('a quota', () => {
  const full = [claim('a', { full: 90 })];
  test.each([
    ['18Gi', '18Gi'],
    ['18900Mi', '18Gi'],
    ['50Gi', '20Gi'],
  ])('of %s leaves a step of 10Gi at %s', (hard, a) => {
    expect(outcome(full, { increase: '10Gi', roundTo: '5Gi' }, quota(hard, '10Gi'))).toEqual({ a });
  });

  test('that is spent is left to the API server, and its refusal is foreseen', () => {
    const plan = plannerOf(full, {}, quota('10Gi', '10Gi')).planOf('a');
    expect(plan).toMatchObject({ action: 'grow', refusal: { reason: 'Refused' } });
  });
});

describe('a group', () => {
  const a = claim('a', { full: 90, ...inGroup });
  const member = (name, more) => claim(name, { ...inGroup, ...more });
  const limited = (limit) => ({ annotations: { 'resize.topolvm.io/storage_limit': limit } });

  test.each([
    [
      'grows together',
      [a, member('b', { full: 5 }), member('c')],
      { a: '12Gi', b: '12Gi', c: '12Gi' },
    ],
    ['has one value', [a, claim('b', { labels: { db: 'b' } }), claim('c')], { a: '12Gi' }],
    ['has one namespace', [a, member('b', { namespace: 'other' })], { a: '12Gi' }],
    [
      'waits for a claim to be bound',
      [a, member('b', { phase: 'Pending', request: '50Gi' })],
      { a: '12Gi' },
    ],
    ['leaves out a claim that opts out', [a, member('b', limited('0'))], { a: '12Gi' }],
    [
      'leaves out a claim that is being deleted',
      [a, member('b', { size: '50Gi', deletionTimestamp: ago(1) })],
      { a: '12Gi', b: 'Deleting' },
    ],
    ['raises a new member', [member('a', { size: '20Gi' }), member('b', fresh)], { b: '20Gi' }],
    [
      'raises an old one that is in use',
      [member('a', { size: '20Gi' }), member('b', { full: 1 })],
      { b: '20Gi' },
    ],
    ['leaves an old one alone until it is used', [member('a', { size: '20Gi' }), member('b')], {}],
    [
      'raises it no further than the limit',
      [member('a', { size: '2Ti' }), member('b', fresh)],
      { b: '1Ti' },
    ],
    ['lets a full member catch up in one step', [a, member('b', { size: '20Gi' })], { a: '20Gi' }],
    [
      'follows no request by hand until it is met',
      [member('a', { request: '900Gi' }), member('b')],
      { a: 'ResizeInFlight' },
    ],
    [
      "follows Stowage's own request at once",
      [member('a', { request: '12Gi', annotations: resized(0, '10Gi', '12Gi') }), member('b')],
      { a: 'ResizeInFlight', b: '12Gi' },
    ],
    [
      'does not wait for a member that is being resized',
      [a, member('b', { size: '9Gi', request: '10Gi' })],
      { a: '12Gi', b: 'ResizeInFlight' },
    ],
    ['stops at the lowest limit', [a, member('b', limited('11Gi'))], { a: '11Gi', b: '11Gi' }],
    ['stays if a member is at its limit', [a, member('b', limited('10Gi'))], { a: 'GroupBlocked' }],
    [
      'stays if a member has a bad setting',
      [a, member('b', limited('lots'))],
      { a: 'GroupBlocked', b: 'BadSetting' },
    ],
  ])('%s', (_, claims, expected) => {
    expect(outcome(claims, grouped)).toEqual(expected);
  });

  test("stays if a member's budget is spent, and says whose", () => {
    const claims = [a, member('b', { annotations: resized(60, '8Gi', '10Gi') })];
    const plan = plannerOf(claims, { ...grouped, budget: { resizes: 1, per: '24h' } }).planOf('a');
    expect(plan.reason).toBe('GroupBlocked');
    expect(textOf(plan)).toMatch(/together with b.*budget of 1 resizes.*GrowthPolicy databases/);
  });

  test.each([
    ['23Gi', { a: '11Gi', b: '11Gi' }],
    ['21Gi', { a: 'Refused' }],
  ])('shares a quota of %s evenly', (hard, expected) => {
    expect(outcome([a, member('b')], grouped, quota(hard, '20Gi'))).toEqual(expected);
  });

  test("does not trust a quota's status that lags behind the claims", () => {
    const claims = [a, member('b'), claim('just-raised', { request: '20Gi' })];
    expect(outcome(claims, grouped, quota('42Gi', '30Gi'))).toMatchObject({ a: '11Gi', b: '11Gi' });
  });

  test('neither follows nor raises what a scale-down left behind', () => {
    const claims = [
      member('data-db-0', { full: 90 }),
      member('data-db-1'),
      member('data-db-2', { size: '50Gi' }),
    ];
    expect(outcome(claims, grouped, scaledTo(1))).toEqual({ 'data-db-0': '12Gi' });
    expect(outcome(claims, grouped, scaledTo(3))).toEqual({
      'data-db-0': '50Gi',
      'data-db-1': '50Gi',
    });
  });

  test('takes a deleted StatefulSet for no sign that a claim is in use', () => {
    const claims = [member('data-db-0'), member('other', { size: '50Gi' })];
    const { statefulSets } = scaledTo(1);
    expect(outcome(claims, grouped, { statefulSets })).toEqual({ 'data-db-0': '50Gi' });
    statefulSets[0].metadata.deletionTimestamp = ago(1);
    expect(outcome(claims, grouped, { statefulSets })).toEqual({});
  });

  test("does not give a database's log the size of its data", () => {
    const [data, wal] = ['', 'wal'].map((holds) => exampleOf('cloudnative-pg', holds));
    const claims = [
      claim('db-1', { labels: data.labels, full: 90 }),
      claim('db-2', { labels: data.labels }),
      claim('db-1-wal', { labels: wal.labels, size: '1Gi' }),
    ];
    expect(outcome(claims, { groupBy: 'cnpg.io/cluster' })).toEqual({
      'db-1': '12Gi',
      'db-2': '12Gi',
    });
  });

  test('of more than 500 is refused', () => {
    const claims = [a, ...Array.from({ length: 500 }, (_, at) => member(`m${at}`))];
    expect(plannerOf(claims, grouped).planOf('a').message).toMatch(/More than 500 claims/);
  });
});

describe('a claim that is being moved', () => {
  const member = (name, more) => claim(name, { ...inGroup, ...more });
  const copy = { annotations: { 'stowage.dev/copy-of': 'a' } };

  test.each([
    ['is blocked once it needs room', [claim('a', { full: 90, ...moving })], { a: 'Moving' }],
    ['is not blocked while it has room', [claim('a', { full: 10, ...moving })], {}],
    ['holds up no other member', [member('a', moving), member('b', { full: 90 })], { b: '12Gi' }],
    [
      'does not catch up with its group',
      [member('a', { full: 10, ...moving }), member('b', { size: '20Gi' })],
      { a: 'Moving' },
    ],
    [
      'gives its old size to no other member',
      [member('a', { size: '50Gi', ...moving }), member('b', fresh)],
      {},
    ],
    [
      'has copies that neither grow nor lead a group',
      [member('a', fresh), member('a-old', { size: '50Gi', full: 90, ...copy })],
      { 'a-old': 'CopyOfClaim' },
    ],
  ])('%s', (_, claims, expected) => {
    expect(outcome(claims, grouped)).toEqual(expected);
  });

  test('is not grown by the last figure of its old volume', () => {
    const moved = claim('a', { size: '2Gi', ...fresh });
    moved.usage = usageOf('2Gi', '0', { measuredAtMs: NOW - 120_000 });
    expect(plannerOf([moved], {}).planOf('a').reason).toBe('NoUsage');
  });
});

describe("pvc-autoresizer's initial-resize-group-by", () => {
  const joining = (minutesAgo, limit, more) =>
    claim('new', {
      ...inGroup,
      creationTimestamp: ago(minutesAgo),
      annotations: {
        'resize.topolvm.io/initial-resize-group-by': 'db',
        ...(limit && { 'resize.topolvm.io/storage_limit': limit }),
        ...more,
      },
    });
  const old = (more) => claim('old', { ...inGroup, size: '20Gi', ...more });

  test.each([
    ['raises a new claim', [old(), joining(1, '1Ti')], { new: '20Gi' }],
    ['stops at its limit', [old(), joining(1, '15Gi')], { new: '15Gi' }],
    ['needs a limit', [old(), joining(1)], {}],
    ['leaves an old claim alone', [old(), joining(2000, '1Ti')], {}],
    [
      'does not follow later growth',
      [old({ annotations: resized(5, '10Gi', '20Gi') }), joining(9, '1Ti')],
      {},
    ],
    ['does not follow a later claim', [old({ creationTimestamp: ago(1) }), joining(9, '1Ti')], {}],
    ['raises it once', [old(), joining(9, '1Ti', resized(5, '5Gi', '10Gi'))], {}],
  ])('%s', (_, claims, expected) => {
    expect(outcome(claims, [])).toEqual(expected);
  });
});

describe('a total', () => {
  const claims = [claim('a', { full: 85 }), claim('b', { full: 99 }), claim('c', { full: 90 })];

  test.each([
    ['36Gi', { a: '12Gi', b: '12Gi', c: '12Gi' }],
    ['33Gi', { a: 'TotalReached', b: '12Gi', c: '11Gi' }],
    ['20Gi', { a: 'TotalReached', b: 'TotalReached', c: 'TotalReached' }],
  ])('of %s goes to the fullest first', (totalLimit, expected) => {
    expect(outcome(claims, { totalLimit })).toEqual(expected);
  });

  test.each([
    ['found too little room', '22Gi', claims.slice(0, 2), 'TotalReached'],
    ['did not know the claim', '1Ti', claims.slice(1, 2), 'TotalReached'],
    ['found room for all', '1Ti', claims.slice(0, 2), 'Space'],
  ])('after a recent ranking that %s', (_, totalLimit, known, reason) => {
    const { planner, cluster } = plannerOf(claims.slice(0, 2), { totalLimit: '22Gi' });
    const recent = plannerOf(known, { totalLimit }).planner;
    expect(planner.planInTurn(cluster.factsOf(claims[0]), recent).reason).toBe(reason);
  });

  test('counts claims that cannot grow', () => {
    const all = [claims[1], claim('pending', { phase: 'Pending' })];
    expect(outcome(all, { totalLimit: '21Gi' })).toEqual({ b: '11Gi' });
  });

  test.each([
    ['is open', 'p', '5', { a: '12Gi', b: 'TotalReached' }],
    ['has ended', 'p', '4', { a: 'TotalReached', b: '12Gi' }],
    ['came from a backup', 'other', '5', { a: 'TotalReached', b: '12Gi' }],
  ])('with a reservation that %s', (_, policyUID, resourceVersion, expected) => {
    const reserved = [{ namespace: 'shop', name: 'a', resourceVersion, size: '12Gi' }];
    const policy = {
      metadata: { name: 'p', uid: 'p' },
      spec: { limit: '1Ti', totalLimit: '22Gi' },
      status: { reservations: { policyUID, claims: reserved } },
    };
    expect(outcome(claims.slice(0, 2), policy)).toEqual(expected);
  });

  test('is not held back for a claim that the API server refuses', () => {
    const annotations = { 'stowage.dev/growth-blocked': 'Refused: no' };
    const all = [claims[0], claim('b', { full: 99, annotations })];
    expect(outcome(all, { totalLimit: '22Gi' }).a).toBe('12Gi');
  });

  test('goes to the rest of a group that has begun to grow, before a fuller claim', () => {
    const all = [
      claim('first', { ...inGroup, request: '12Gi', annotations: resized(0, '10Gi', '12Gi') }),
      claim('second', inGroup),
      claims[1],
    ];
    expect(outcome(all, { ...grouped, totalLimit: '34Gi' })).toMatchObject({
      second: '12Gi',
      b: 'TotalReached',
    });
  });
});

describe('a ceiling', () => {
  const narrow = policyOf({ selector: { matchLabels: { db: 'a' } }, increase: '10Gi' }, 'team');
  const a = claim('a', { full: 90, ...inGroup, annotations: resized(60, '8Gi', '10Gi') });

  test.each([
    [{ limit: '15Gi' }, '15Gi', '20Gi'],
    [{ limit: '15Gi', mode: 'Recommend' }, '15Gi', '20Gi'],
    [{ limit: '10Gi' }, 'AtLimit', '20Gi'],
    [{ totalLimit: '23Gi' }, '13Gi', '20Gi'],
    [{ budget: { resizes: 1, per: '24h' } }, 'BudgetSpent', '20Gi'],
  ])('of %j binds a narrower policy, which a default does not', (spec, bound, free) => {
    const claims = [a, claim('b')];
    expect(outcome(claims, [narrow, { ...spec, ceiling: true }])).toEqual({ a: bound });
    expect(outcome(claims, [narrow, spec])).toEqual({ a: free });
  });

  test.each([
    ['1Ti', { limit: '10Gi' }, 'the GrowthPolicy databases'],
    ['10Gi', { limit: '1Ti' }, 'the annotation resize.topolvm.io/storage_limit'],
  ])('beside an annotation of %s, the blockage names what binds', (limit, spec, source) => {
    const annotations = { 'resize.topolvm.io/storage_limit': limit };
    const claims = [claim('a', { full: 90, ...inGroup, annotations })];
    const plan = plannerOf(claims, [narrow, { ...spec, ceiling: true }]).planOf('a');
    expect(textOf(plan)).toContain(`The limit is that of ${source}.`);
  });
});

describe('a backend', () => {
  const headroom = (keepFree) => ({ headroom: { query: 'free', keepFree } });
  const free = (size) => ({
    headroomOf: (policy) =>
      headroomFigure(policy, { atMs: NOW, freeBytes: parseQuantity(size) }, NOW),
  });
  const a = claim('a', { full: 90, ...inGroup });

  test.each([
    ['counts a resize in flight', [a, claim('b', { request: '59Gi' })], '11Gi'],
    [
      'counts a resize that has ended since',
      [a, claim('b', { size: '60Gi', annotations: resized(1, '10Gi', '60Gi') })],
      'LowHeadroom',
    ],
    [
      'does not count an earlier one',
      [a, claim('b', { size: '60Gi', annotations: resized(9, '10Gi', '60Gi') })],
      '12Gi',
    ],
    [
      'counts one that eats into what is kept free',
      [a, claim('b', { request: '100Gi' })],
      'LowHeadroom',
    ],
    ['does not count a request that it cannot meet', [a, claim('b', { request: '900Ti' })], '12Gi'],
    [
      'charges only what a volume lacks',
      [claim('a', { full: 90, size: '100Gi', request: '10Gi' })],
      '120Gi',
    ],
  ])('%s', (_, claims, expected) => {
    expect(outcome(claims, headroom('100Gi'), free('150Gi')).a).toBe(expected);
  });

  test("is kept free by a ceiling's headroom too", () => {
    const narrow = policyOf(
      { selector: { matchLabels: inGroup.labels }, ...headroom('1Gi') },
      'team',
    );
    const policies = [narrow, { ceiling: true, ...headroom('100Gi') }];
    expect(outcome([a], policies, free('101Gi'))).toEqual({ a: '11Gi' });
  });
});

describe('an owner', () => {
  const update = { owners: 'Update' };
  const sized = (size, more) => ({ owner: { sizeBytes: parseQuantity(size), ...more } });
  const asked =
    (size, written, minutesAgo = 1, requested = false) =>
    (uid) => ({
      'stowage.dev/owner-size': JSON.stringify({
        size,
        at: ago(minutesAgo),
        written,
        requested,
        uid,
      }),
    });
  /** Two claims of the row, of which the first is 90% full. */
  const pair = (row, { note, ...first } = {}, second = {}) =>
    [{ full: 90, ...first }, second].map((more, ordinal) => {
      const { name, labels } = claimMetadata(exampleOf(row), { ordinal });
      return claim(name, { labels, annotations: note?.(name), ...more });
    });
  /** The first claim's reason, or else what its plan writes. */
  function writes(claims, spec, more) {
    const { reason, grant } = plannerOf(claims, spec, more).planOf(claims[0].metadata.name);
    if (!grant) return reason;
    const steps = grant.steps.map(({ raisesRequest }) => (raisesRequest ? 'claim' : 'note'));
    return [formatQuantity(grant.targetBytes), ...steps, ...grant.owners.map(() => 'owner')].join(
      ' ',
    );
  }

  test.each(['strimzi', 'cloudnative-pg'])('of %s is not raised over a moving claim', (row) => {
    expect(writes(pair(row, {}, moving), update, sized('10Gi'))).toBe('GroupBlocked');
    expect(writes(pair(row, moving), update, sized('10Gi'))).toBe('Moving');
  });
  const grown = { size: '12Gi', note: asked('12Gi', true) };

  test.each([
    ['strimzi', {}, {}, sized('10Gi'), 'OwnerWouldBreak'],
    ['strimzi', {}, update, sized('10Gi'), '12Gi note note owner'],
    ['strimzi', {}, update, sized('10Gi', { obstacle: 'No right.' }), 'OwnerUnwritable'],
    ['strimzi', {}, update, sized('10Gi', { ordinals: [0] }), '12Gi note owner'],
    ['strimzi', {}, { ...update, totalLimit: '22Gi' }, sized('10Gi'), '11Gi note note owner'],
    ['strimzi', { note: asked('12Gi', false) }, update, sized('10Gi'), '12Gi owner'],
    ['strimzi', { note: asked('12Gi', true) }, update, sized('12Gi'), 'AwaitingOwner'],
    ['strimzi', { note: asked('12Gi', true, 20) }, update, sized('12Gi'), 'OwnerStalled'],
    ['strimzi', { note: asked('12Gi', true) }, update, sized('10Gi'), 'OwnerReverted'],
    ['strimzi', grown, update, sized('10Gi'), 'OwnerReverted'],
    ['strimzi', { size: '12Gi', full: 5 }, update, sized('10Gi'), 'OwnerReverted'],
    ['percona-xtradb', { full: 5 }, update, sized('10G'), 'EnoughRoom'],
    ['cloudnative-pg', {}, {}, sized('10Gi'), '12Gi claim'],
    ['cloudnative-pg', {}, update, sized('10Gi'), '12Gi claim claim owner'],
    ['cloudnative-pg', {}, update, { owner: { obstacle: 'No right.' } }, '12Gi claim claim'],
    ['cloudnative-pg', grown, update, sized('10Gi'), '15Gi claim claim'],
    ['cloudnative-pg', { ...grown, full: 5 }, update, sized('10Gi'), 'OwnerReverted'],
    ['cloudnative-pg', { ...grown, full: 5 }, update, sized('12Gi'), 'EnoughRoom'],
    ['prometheus', {}, update, sized('10Gi'), '12Gi claim'],
    ['percona-mongodb', {}, {}, { owner: { growsItself: 'it is set' } }, 'OwnerGrowsItself'],
    ['percona-mongodb', {}, update, { owner: { growsItself: 'it is set' } }, 'OwnerGrowsItself'],
  ])('%# of %s', (row, first, spec, more, expected) => {
    expect(writes(pair(row, first), spec, more)).toBe(expected);
  });

  test('is respected under annotations', () => {
    const annotations = { 'resize.topolvm.io/storage_limit': '1Ti' };
    expect(writes(pair('strimzi', { full: 95, annotations }), [])).toBe('OwnerWouldBreak');
  });

  test('never gets a size below one of its claims', () => {
    const claims = pair('strimzi', {}, { size: '20Gi' });
    expect(writes(claims, update, sized('10Gi'))).toBe('20Gi note owner');
    expect(writes(claims, { ...update, totalLimit: '35Gi' }, sized('10Gi'))).toBe('TotalReached');
    expect(textOf(plannerOf(claims, {}).planOf(claims[0].metadata.name))).toMatch(
      /size to 20Gi\.$/,
    );
    const safe = pair('cloudnative-pg', {}, { size: '20Gi' });
    expect(writes(safe, { ...update, totalLimit: '35Gi' }, sized('10Gi'))).toBe('15Gi claim');
  });

  test('does not spread a request by hand that has not been met', () => {
    const slip = { request: '900Gi' };
    expect(writes(pair('cloudnative-pg', {}, slip), update, sized('10Gi'))).toBe('12Gi claim');
    expect(writes(pair('strimzi', {}, slip), update, sized('10Gi'))).toBe('GroupBlocked');
  });

  test('gets whole GiB within the limit, since it may round up', () => {
    expect(writes(pair('percona-xtradb'), { ...update, limit: '12G' }, sized('10Gi'))).toBe(
      '11Gi note note owner',
    );
  });

  test("does not follow a broker's claim that a scale-down left behind", () => {
    const spec = { ...update, groupBy: 'strimzi.io/cluster' };
    const claims = pair('strimzi', { full: 5 }, { size: '50Gi' });
    expect(writes(claims, spec, sized('10Gi', { ordinals: [0] }))).toBe('EnoughRoom');
    expect(writes(claims, spec, sized('10Gi', { ordinals: [0, 1] }))).toBe('50Gi note owner');
    expect(writes(claims, { ...spec, owners: 'Respect' })).toBe('EnoughRoom');
  });

  test("does not take the size of another Kafka's pool of the same name", () => {
    const [claim0, claim1] = pair('strimzi');
    const { name, labels } = claim1.metadata;
    const cluster = labels['strimzi.io/cluster'];
    const old = claim(name.replace(cluster, 'old'), {
      size: '500Gi',
      labels: { ...labels, 'strimzi.io/cluster': 'old' },
    });
    expect(writes([claim0, old], update, sized('10Gi'))).toBe('12Gi note owner');
  });

  test('forgets a size that a user has taken back', () => {
    const claims = pair('cloudnative-pg', { full: 5, note: asked('500Gi', true, 1, true) });
    expect(writes(claims, update, sized('10Gi'))).toBe('EnoughRoom');
  });

  test.each([
    ['whose operator now keeps off', true, update, { writes: 'Claims' }, '12Gi claim'],
    ['whose limit is now lower', false, { ...update, limit: '11Gi' }, {}, '11Gi note note owner'],
  ])('is not awaited by a claim %s', (_, written, spec, state, expected) => {
    const claims = pair('percona-xtradb', { note: asked('12Gi', written, 5000) });
    expect(writes(claims, spec, sized('10Gi', state))).toBe(expected);
  });

  test.each([
    [{ ...update, limit: '1Ti' }, '1000Gi'],
    [{ ...update, limit: '100Gi' }, '200Gi'],
    [{}, '20Gi'],
  ])('under %j, what is asked of it makes a total of %s', (spec, total) => {
    const claims = pair('strimzi', { note: asked('500Gi', true) });
    expect(formatQuantity(plannerOf(claims, spec).planner.charges.totalOf('databases'))).toBe(
      total,
    );
  });

  test('stays reverted for a new replica, whether or not that is measured', () => {
    const annotations = { 'stowage.dev/growth-blocked': 'OwnerReverted: so it is' };
    const [first, second] = pair('strimzi', { annotations }, { size: '12Gi' });
    second.metadata.annotations = asked('12Gi', true)(second.metadata.name);
    for (const usage of [first.usage, undefined])
      expect(writes([{ ...first, usage }, second], update, sized('10Gi'))).toBe('OwnerReverted');
  });

  test('is not raised if that would grow a claim that has opted out', () => {
    const annotations = { 'resize.topolvm.io/storage_limit': '0' };
    expect(writes(pair('strimzi', {}, { annotations }), update, sized('10Gi'))).toBe(
      'GroupBlocked',
    );
  });
});

test('no plan passes a total, a limit or a quota, splits a group, or leaves room unused', () => {
  const aClaim = fc.record({
    gib: fc.integer({ min: 1, max: 30 }),
    full: fc.integer({ min: 1, max: 99 }),
    db: fc.constantFrom('a', 'b', undefined),
  });
  const spare = fc.integer({ min: 0, max: 60 });
  const limit = fc.integer({ min: 30, max: 40 });
  const property = fc.property(
    fc.array(aClaim, { minLength: 1, maxLength: 8 }),
    spare,
    spare,
    limit,
    (drawn, spareGib, quotaGib, limitGib) => {
      // A group begins with one size.
      const gibOf = ({ db, gib }) => drawn.find((it) => db && it.db === db)?.gib ?? gib;
      const claims = drawn.map((it, at) =>
        claim(`c${at}`, {
          size: `${gibOf(it)}Gi`,
          full: it.full,
          labels: it.db ? { db: it.db } : {},
        }),
      );
      const before = drawn.reduce((sum, it) => sum + gibOf(it), 0);
      const spec = { ...grouped, limit: `${limitGib}Gi`, totalLimit: `${before + spareGib}Gi` };
      const { planOf } = plannerOf(claims, spec, quota(`${before + quotaGib}Gi`, `${before}Gi`));
      const plans = claims.map(({ metadata }) => planOf(metadata.name));
      const after = plans.map((plan, at) =>
        plan.targetBytes && !plan.refusal ? Number(plan.targetBytes / GI) : gibOf(drawn[at]),
      );
      const left = before + Math.min(spareGib, quotaGib) - after.reduce((a, b) => a + b);
      expect(left).toBeGreaterThanOrEqual(0);
      expect(Math.max(...after)).toBeLessThanOrEqual(limitGib);
      drawn.forEach(({ db, full }, at) => {
        const sizes = after.filter((_, other) => other === at || (db && drawn[other].db === db));
        expect(new Set(sizes).size).toBe(1);
        const isStarved = full > 80 && after[at] === gibOf(drawn[at]) && after[at] < limitGib;
        if (isStarved) expect(left).toBeLessThan(sizes.length);
      });
    },
  );
  fc.assert(property, { seed: 16, numRuns: 300 });
});
