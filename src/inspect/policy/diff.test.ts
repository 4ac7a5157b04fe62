import { expect, test } from 'vitest';
import { NOW, policyOf, usageOf } from '../../../test/support/growth-facts.js';
import { sightOf } from '../../../test/support/growth-sight.js';
import { growthDiffLines, growthSummary } from '../../cli/preview/policy-text.js';
import { Forecast } from '../planning/forecast.js';
import { compare, withProposal } from './diff.js';
import { Survey } from './survey.js';

const fast = {
  metadata: { name: 'fast', annotations: { 'resize.topolvm.io/enabled': 'true' } },
  provisioner: 'disk.example.com',
  allowVolumeExpansion: true,
};

/** A bound claim of 10Gi. Without `free`, it has no measurement. */
const claim = (name, free = undefined, { spec = {}, ...metadata } = {}) => ({
  metadata: { namespace: 'shop', name, ...metadata },
  spec: { storageClassName: 'fast', resources: { requests: { storage: '10Gi' } }, ...spec },
  status: { phase: 'Bound', capacity: { storage: '10Gi' } },
  usage: free && usageOf('10Gi', free),
});
const annotated = (limit) => ({ annotations: { 'resize.topolvm.io/storage_limit': limit } });
const db = { labels: { app: 'db' } };
const ofDb = { selector: { matchLabels: db.labels } };
const names = (rows) => rows.map(({ name }) => name);

function diff(
  claims,
  live,
  policies,
  { gaps = [], claimOwners = [], headroomOf = undefined } = {},
) {
  const observedOf = ({ usage }) => ({ usage });
  const sight = sightOf({ claims, policies: live, classes: [fast], observedOf, headroomOf });
  const [before, after] = [sight, withProposal(sight, { policies, claimOwners })].map(
    (it) => new Survey(new Forecast(it)),
  );
  const subjects = policies.map(({ metadata }) => metadata.name);
  const found = { ...compare(before, after, subjects, () => undefined), gaps };
  const text = [...growthDiffLines(found), ...growthSummary(found)].join('\n');
  return { ...found, ...found.policies[0], text };
}

test('a new policy says from whom it takes each claim, and which it leaves', () => {
  const claims = [
    claim('free', '9Gi'),
    claim('own', '9Gi', annotated('1Ti')),
    claim('opted-out', '1Mi', annotated('0')),
    claim('raw', undefined, { spec: { volumeMode: 'Block' } }),
    claim('db', '9Gi', db),
  ];
  const { takesOver, outranked, passedOver, text } = diff(
    claims,
    [policyOf(ofDb)],
    [policyOf({}, 'all')],
  );
  expect(takesOver).toMatchObject([
    { name: 'free', from: { kind: 'Nothing' } },
    { name: 'own', from: { kind: 'Annotations' } },
  ]);
  expect(outranked).toEqual([{ policy: 'databases', claims: 1 }]);
  expect(passedOver.map(({ reason }) => reason)).toEqual(['OptedOut', 'BlockVolume']);
  expect(text).toContain('1 from annotations: shop/own');
  expect(text).toContain('Nothing would grow now.');
});

test('a blockage that was recorded under the old spec does not hide what a new one grows', () => {
  const annotations = { 'stowage.dev/growth-blocked': 'TotalReached: No room.' };
  // It cannot check the headroom, so it would otherwise go by what was recorded.
  const headroom = { query: 'free', keepFree: '1Gi' };
  const [old, next] = ['10Gi', '1Ti'].map((totalLimit) => policyOf({ totalLimit, headroom }));
  const found = diff([claim('db', '1Mi', { annotations })], [old], [next]);
  expect(found).toMatchObject({ hasChanges: true, grows: [{ name: 'db', to: '12Gi' }] });
});

test('a narrower policy gives claims up, and their plans change', () => {
  const claims = [claim('db', '9Gi', db), claim('web', '1Gi')];
  const live = [policyOf({ storageClassNames: ['fast'] }), policyOf({ limit: '11Gi' }, 'rest')];
  expect(diff(claims, live, [policyOf(ofDb)])).toMatchObject({
    change: 'Changed',
    takesOver: [],
    givesUp: [{ name: 'web', to: { name: 'rest' } }],
    others: [{ name: 'web', before: { to: '12Gi' }, after: { to: '11Gi' } }],
  });
});

test('a higher threshold says which growth it calls off', () => {
  const { hasChanges, text } = diff(
    [claim('a', '1Gi')],
    [policyOf()],
    [policyOf({ usedAbove: '95%' })],
  );
  expect(hasChanges).toBe(true);
  expect(text).toContain('shop/a  grows to 12Gi -> stays (EnoughRoom)');
});

test.each([
  ['free_byts', { blocked: [{ reason: 'HeadroomUnknown' }], grows: [] }],
  ['free_bytes', { blocked: [], grows: [{ to: '12Gi' }] }],
])('what the operator says of a query holds only for that query: %s', (query, expected) => {
  const annotations = { 'stowage.dev/growth-blocked': 'HeadroomUnknown: No series.' };
  const conditions = [
    { type: 'Ready', status: 'False', reason: 'HeadroomUnknown', message: 'No series.' },
  ];
  const live = {
    ...policyOf({ headroom: { query: 'free_byts', keepFree: '1Gi' } }),
    status: { conditions },
  };
  const proposed = policyOf({ headroom: { query, keepFree: '2Gi' } });
  const headroomOf = () => ({ atMs: NOW, freeBytes: 2n ** 50n });
  expect(
    diff([claim('a', '1Gi', { annotations })], [live], [proposed], { headroomOf }),
  ).toMatchObject(expected);
});

test('a ceiling binds the claims of others, and takes the room from the emptier one', () => {
  const claims = [claim('a', '1Gi', db), claim('b', '1Mi', db)];
  const cap = policyOf({ ceiling: true, totalLimit: '22Gi' }, 'cap');
  const found = diff(claims, [policyOf(ofDb)], [cap]);
  expect(found).toMatchObject({
    matched: 0,
    grows: [{ name: 'b', to: '12Gi', follows: { name: 'databases' } }],
    blocked: [{ name: 'a', reason: 'TotalReached' }],
    others: [{ name: 'a', before: { action: 'grow' }, after: { action: 'block' } }],
  });
  expect(names(found.binds)).toEqual(['a', 'b']);
  expect(found.text).toContain('20Gi now, 22Gi after this growth, of a totalLimit of 22Gi');
  const lifted = diff(claims, [policyOf(ofDb), cap], [policyOf({}, 'cap')]);
  expect(names(lifted.releases)).toEqual(['a', 'b']);
});

test('a policy that recommends writes nothing, and one that is as it was changes nothing', () => {
  const policy = policyOf({ mode: 'Recommend' });
  const found = diff([claim('a', '1Gi')], [policy], [policy]);
  expect(found).toMatchObject({
    change: 'Unchanged',
    hasChanges: false,
    grows: [],
    recommends: [{ name: 'a', to: '12Gi' }],
    total: { added: '0', recommended: '2Gi' },
  });
  expect(found.text).toContain('writes nothing');
});

test('a ClaimOwner alone shows the claims that it would protect', () => {
  const spec = {
    operator: 'Acme',
    resource: { group: 'acme.example', versions: ['v1'], kind: 'Store', plural: 'stores' },
    nameLabel: 'app',
    writes: 'Owner',
    volumes: [{ sizeFields: ['spec.size'] }],
  };
  const claimOwners = [{ metadata: { name: 'acme' }, spec }];
  expect(diff([claim('a', '1Gi', db)], [policyOf()], [], { claimOwners })).toMatchObject({
    hasChanges: true,
    others: [{ name: 'a', after: { reason: 'OwnerWouldBreak' } }],
  });
});

test.each([
  ['No measured claim would grow now.', [claim('a')], []],
  ['Whether anything would grow is unknown', [], [{ what: 'claims', why: 'forbidden' }]],
])('out of ignorance it says "%s"', (words, claims, gaps) => {
  const { text } = diff(claims, [], [policyOf()], { gaps });
  expect(text).toContain(words);
  expect(text).not.toContain('Nothing would grow');
});

test('a size that cannot be read holds up no other claim', () => {
  const odd = claim('odd', '1Gi', { spec: { resources: { requests: { storage: '1e999' } } } });
  const { grows, blocked } = diff([odd, claim('a', '1Gi')], [], [policyOf()]);
  expect([names(grows), names(blocked)]).toEqual([['a'], ['odd']]);
});

test('the text for 10,000 claims fits on a screen, and the data has them all', () => {
  const free = ['9Gi', '1Gi', '1Mi', undefined];
  const claims = Array.from({ length: 10_000 }, (_, at) => claim(`data-${at}`, free[at % 4]));
  const found = diff(claims, [], [policyOf({ totalLimit: '105000Gi' })]);
  const { takesOver, grows, blocked, unmeasured, text } = found;
  expect([takesOver, grows, blocked, unmeasured].map(({ length }) => length)).toEqual([
    10_000, 2500, 2500, 2500,
  ]);
  expect(text.split('\n').length).toBeLessThan(40);
  expect(text).toContain('and 2490 more (-o json lists all)');
});
