import { expect, it } from 'vitest';
import { MANIFESTS_OF, MANIFESTS_VERSION } from './manifests/imported.js';
import { planHistory, REVISION } from './storage-driver-history.js';

const DAY_MS = 24 * 3_600_000;
const NOW_MS = 100 * DAY_MS;

const version = (hash, revision, { daysOld = 0, immutable = true, ...metadata } = {}) => ({
  immutable,
  metadata: {
    name: `disk-${hash}`,
    labels: { [MANIFESTS_OF]: 'disk', [MANIFESTS_VERSION]: hash },
    annotations: revision ? { [REVISION]: String(revision) } : {},
    creationTimestamp: new Date(NOW_MS - daysOld * DAY_MS).toISOString(),
    ...metadata,
  },
});
const recent = [version('b', 2), version('c', 3), version('d', 4), version('e', 5, { daysOld: 2 })];

function plan(more, { current = 'disk-e', others = [] } = {}) {
  const named = new Set([current, ...others]);
  const configMaps = [...recent, ...more];
  const { mark, obsolete } = planHistory({
    driver: 'disk',
    current,
    named,
    configMaps,
    nowMs: NOW_MS,
  });
  return { revision: mark?.revision, obsolete: obsolete.map(({ metadata }) => metadata.name) };
}

it('deletes the version that was used longest ago, its first ConfigMap last', () => {
  expect(plan([version('a', 1), version('a', 0, { name: 'disk-a-2' })])).toEqual({
    obsolete: ['disk-a-2', 'disk-a'],
  });
});

it('deletes a version that was never used, once a later one has overtaken it', () => {
  expect(plan([version('a', 0, { daysOld: 3 })]).obsolete).toEqual(['disk-a']);
});

it('makes the version that the spec went back to the latest', () => {
  expect(plan([version('a', 1)], { current: 'disk-a' })).toEqual({
    revision: 6,
    obsolete: ['disk-b'],
  });
});

it.each([
  ['one that came ahead of its spec', version('a', 0), {}],
  ['one that has waited for its spec for long', version('a', 0, { daysOld: 1.5 }), {}],
  ['one that another driver names', version('a', 1), { others: ['disk-a'] }],
  ['a copy', version('a', 1, { name: 'disk-a-backup' }), {}],
  ['one without the labels', version('a', 1, { labels: {} }), {}],
  ['a mutable one', version('a', 1, { immutable: false }), {}],
  ['all while the current one is missing', version('a', 1), { current: 'disk-f' }],
])('keeps %s', (_, configMap, options) => {
  expect(plan([configMap], options).obsolete).toEqual([]);
});
