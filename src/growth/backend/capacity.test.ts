import { expect, test } from 'vitest';
import { formatQuantity } from '../../kube/quantity.js';
import { textOf } from '../plan/blockage.js';
import { CapacityIndex, trimCapacity } from './capacity.js';

const CREATED = '2026-01-01T00:00:00Z';
const node = (name, zone, rack = '1') => ({
  metadata: { name, labels: { host: name, zone, rack } },
});
const nodes = [node('a1', 'a'), node('a2', 'a', '2'), node('b1', 'b')];

const stored = (nodeTopology, capacity, { metadata, ...more } = {}) => ({
  metadata: { namespace: 'csi', name: 'csisc', creationTimestamp: CREATED, ...metadata },
  storageClassName: 'lvm',
  nodeTopology,
  capacity,
  ...more,
});
const at = (matchLabels, capacity, more) => stored({ matchLabels }, capacity, more);
const perHost = [
  at({ host: 'a1', zone: 'a' }, '30Gi'),
  at({ host: 'a2', zone: 'a' }, '20Gi'),
  at({ zone: 'b', host: 'b1' }, '10Gi'),
];
const perZone = [at({ zone: 'a' }, '5Gi'), at({ zone: 'b' }, '7Gi')];

const is = (key, operator, ...values) => ({ key, operator, values });
const term = (...matchExpressions) => ({ matchExpressions });
const on = (...hosts) => [term(is('host', 'In', ...hosts))];
const zoneA = [term(is('zone', 'In', 'a'))];

function factsOf(nodeSelectorTerms, selected, storageClassName = 'lvm') {
  const annotations = selected && { 'volume.kubernetes.io/selected-node': selected };
  const nodeAffinity = nodeSelectorTerms && { required: { nodeSelectorTerms } };
  return {
    claim: { metadata: { annotations }, spec: { storageClassName } },
    volume: { spec: { nodeAffinity } },
  };
}

const figureOf = (capacities, terms, { selected, known = nodes } = {}) =>
  new CapacityIndex(capacities.map(trimCapacity), known).figureOf(factsOf(terms, selected));

// prettier-ignore
test.each([
  ['its node', perHost, on('a2'), {}, '20Gi'],
  ['its node’s zone', perZone, on('b1'), {}, '7Gi'],
  ['the tightest node of its zone', perHost, zoneA, {}, '20Gi'],
  ['the selected node in its zone', perHost, zoneA, { selected: 'a1' }, '30Gi'],
  ['a selected node that it has left', perHost, on('a2'), { selected: 'a1' }, '20Gi'],
  ['a selected node that is gone', perHost, zoneA, { selected: 'a9' }, '20Gi'],
  ['a selected node without an object', perHost.slice(1), zoneA, { selected: 'a1' }, '20Gi'],
  ['either of two terms', perHost, [...on('a1'), ...on('a2')], {}, '20Gi'],
  ['both parts of a term', perHost, [term(is('zone', 'In', 'a'), is('host', 'NotIn', 'a2'))], {}, '30Gi'],
  ['a number below', perHost, [term(is('zone', 'In', 'a'), is('rack', 'Lt', '2'))], {}, '30Gi'],
  ['a number above', perHost, [term(is('rack', 'Gt', '1'))], {}, '20Gi'],
  ['a node’s name', perHost, [{ matchFields: [is('metadata.name', 'In', 'a1')] }], {}, '30Gi'],
  ['no affinity', perHost, undefined, {}, '10Gi'],
  ['no affinity and no nodes', perHost, undefined, { known: [] }, '10Gi'],
  ['its own labels', perZone, zoneA, { known: [] }, '5Gi'],
  ['its own labels, with a choice', perZone, [term(is('zone', 'In', 'c', 'b'))], { known: [] }, '7Gi'],
  ['its own labels, which say too little', perHost, on('a1'), { known: [] }, 'CapacityUnknown'],
  ['an expression', [stored(term(is('zone', 'NotIn', 'b')), '3Gi')], on('a1'), {}, '3Gi'],
  ['an expression on its own labels', [stored(term(is('zone', 'In', 'a')), '3Gi')], zoneA, { known: [] }, '3Gi'],
  ['an expression for elsewhere', [stored(term(is('zone', 'NotIn', 'b')), '3Gi')], on('b1'), {}, 'CapacityUnknown'],
  ['an empty topology', [stored({}, '3Gi')], on('gone'), {}, '3Gi'],
  ['no topology', [stored(undefined, '3Gi')], undefined, {}, 'CapacityUnknown'],
  ['another place', perHost.slice(1), on('a1'), {}, 'CapacityUnknown'],
  ['no figure', [stored({})], on('a1'), {}, 'CapacityUnknown'],
  ['a figure beside none', [stored({}), ...perZone], on('a1'), {}, '5Gi'],
  ['a full pool', [stored({}, '0')], on('a1'), {}, '0'],
  ['only a largest size', [stored({}, undefined, { maximumVolumeSize: '2Gi' })], on('a1'), {}, '2Gi'],
])('the room of a volume by %s', (_, capacities, terms, options, expected) => {
  const { freeBytes, blockage } = figureOf(capacities, terms, options);
  expect([blockage.reason, formatQuantity(freeBytes)]).toEqual(
    expected === 'CapacityUnknown' ? [expected, '0'] : ['BackendFull', expected],
  );
});

test('a class without objects is not bounded', () => {
  const index = new CapacityIndex(perHost, nodes);
  expect(index.figureOf(factsOf(on('a1'), undefined, 'rbd'))).toBeUndefined();
});

test.each([
  ['10Gi', '4Gi', 4n << 30n],
  ['10Gi', '10Gi', undefined],
  ['10Gi', '11Gi', undefined],
  [undefined, '4Gi', undefined],
])('with %s free, a maximumVolumeSize of %s bounds a volume at %s', (free, largest, bound) => {
  const capacities = [stored({}, free, { maximumVolumeSize: largest })];
  expect(figureOf(capacities).largestVolumeBytes).toBe(bound);
});

test('of several objects, each bound counts', () => {
  const capacities = [...perZone, stored({}, '9Gi', { maximumVolumeSize: '8Gi' })];
  const { freeBytes, largestVolumeBytes, blockage } = figureOf(capacities, zoneA);
  expect([freeBytes, largestVolumeBytes]).toEqual([5n << 30n, 8n << 30n]);
  expect(textOf(blockage)).toMatch(/lvm.*csi\/csisc gives 5Gi.*larger than 8Gi/);
});

test('volumes of one place share a pool, whatever the object’s name and figure', () => {
  const first = figureOf(perZone, on('a1'));
  const replaced = figureOf([at({ zone: 'a' }, '1Gi', { metadata: { name: 'new' } })], on('a2'));
  expect(replaced.pool).toBe(first.pool);
  expect(replaced.blockage.message).toBe(first.blockage.message);
  expect(figureOf(perZone, on('b1')).pool).not.toBe(first.pool);
});

test('a figure is as old as its last write, which a label is not', () => {
  const wrote = (hour, field) => ({
    time: `2026-01-01T0${hour}:00:00Z`,
    fieldsV1: { [field]: {} },
  });
  const managedFields = [
    wrote(2, 'f:capacity'),
    wrote(3, 'f:metadata'),
    wrote(1, 'f:maximumVolumeSize'),
  ];
  const object = stored({}, '1Gi', { metadata: { managedFields } });
  const timeOf = (it) => new CapacityIndex([it], nodes).figureOf(factsOf()).takenAtMs;
  expect([object, trimCapacity(object), stored({}, '1Gi')].map(timeOf)).toEqual(
    [managedFields[0].time, managedFields[0].time, CREATED].map(Date.parse),
  );
});

test('a volume on each of many nodes costs no look at the other nodes', () => {
  let looks = 0;
  const counted = (labels) => new Proxy(labels, { get: (it, key) => (looks++, it[key]) });
  const hosts = Array.from({ length: 500 }, (_, index) => `n${index}`);
  const index = new CapacityIndex(
    hosts.map((host, bytes) => at(counted({ host, zone: 'a' }), String(bytes))),
    hosts.map((host) => ({ metadata: { name: host, labels: counted({ host, zone: 'a' }) } })),
  );
  const free = hosts.map((host) => index.figureOf(factsOf(on(host))).freeBytes);
  expect(free).toEqual(hosts.map((_, bytes) => BigInt(bytes)));
  expect(looks).toBeLessThan(30 * hosts.length);
});
