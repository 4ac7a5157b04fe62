import fc from 'fast-check';
import { expect, it } from 'vitest';
import { factsOf, policyOf } from '../../../test/support/growth-facts.js';
import { member } from '../../base/json.js';
import { byPrecedence, policyFor, PolicyIndex } from './match.js';
import { growthPolicyKind } from './policy.js';
import { policyRules } from './rules.js';

it.each(['limit', 'usedAbove', 'inodesUsedAbove', 'increase', 'roundTo', 'lookahead'])(
  'reads every %s that the CRD admits',
  (field) => {
    const [version] = member(growthPolicyKind.crd.spec, 'versions') as unknown[];
    const path = [
      'schema',
      'openAPIV3Schema',
      'properties',
      'spec',
      'properties',
      field,
      'pattern',
    ];
    const texts = fc.stringMatching(new RegExp(path.reduce(member, version) as string));
    fc.assert(
      fc.property(texts, (text) => {
        expect(() => policyRules(policyOf({ [field]: text }))).not.toThrow();
      }),
      { seed: 7 },
    );
  },
);

it('ranks overlapping policies the same in any order', () => {
  const labels = { matchLabels: { app: 'postgres' } };
  const ranked = [
    policyOf({ selector: labels }, 'claims'),
    policyOf({ namespaceSelector: labels, storageClassNames: ['fast'] }, 'namespaces'),
    policyOf({ storageClassNames: ['fast'] }, 'classes'),
    policyOf({ mode: 'Recommend' }, 'recommends'),
    policyOf({ limit: '1Gi' }, 'low'),
    policyOf({}, 'a'),
    policyOf({ selector: {} }, 'b'),
  ];
  fc.assert(
    fc.property(fc.shuffledSubarray(ranked, { minLength: ranked.length }), (policies) => {
      expect(byPrecedence(policies)).toEqual(ranked);
    }),
    { seed: 7 },
  );
  const { claim } = factsOf();
  expect(policyFor(ranked, claim, labels.matchLabels)?.metadata.name).toBe('namespaces');
  expect(policyFor(ranked, claim, {})?.metadata.name).toBe('classes');
  expect(policyFor(ranked, { ...claim, spec: {} }, labels.matchLabels)?.metadata.name).toBe(
    'recommends',
  );
});

it('the index matches each claim as a search through all policies does', () => {
  const word = fc.constantFrom('a', 'b', 'c');
  const labels = fc.dictionary(word, fc.constantFrom('a', 'b', 'c', 'd', ''));
  const term = fc.oneof(
    fc.record({
      key: word,
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.array(word, { minLength: 1 }),
    }),
    fc.record({ key: word, operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  );
  const optional = { requiredKeys: [] };
  const selector = fc.record(
    {
      matchLabels: fc.dictionary(word, word, { maxKeys: 1 }),
      matchExpressions: fc.array(term, { maxLength: 1 }),
    },
    optional,
  );
  const spec = fc.record(
    {
      selector,
      namespaceSelector: selector,
      storageClassNames: fc.array(word, { minLength: 1 }),
      ceiling: fc.boolean(),
    },
    optional,
  );
  const claims = fc.array(fc.tuple(labels, labels, word), { minLength: 20, maxLength: 40 });
  const property = fc.property(fc.array(spec, { maxLength: 4 }), claims, (specs, drawn) => {
    const policies = specs.map((it, at) => policyOf(it, `p${at}`));
    const [index, ordered] = [new PolicyIndex(policies), byPrecedence(policies)];
    for (const [own, ofNamespace, storageClassName] of drawn) {
      const claim = { metadata: { labels: own }, spec: { storageClassName } };
      expect(index.match(claim, ofNamespace)).toEqual({
        policy: policyFor(ordered, claim, ofNamespace),
        ceilings: ordered.filter((it) => it.spec.ceiling && policyFor([it], claim, ofNamespace)),
      });
    }
  });
  fc.assert(property, { seed: 16, numRuns: 100 });
});
