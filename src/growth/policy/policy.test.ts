import fc from 'fast-check';
import { expect, it } from 'vitest';
import { factsOf, policyOf } from '../../../test/support/growth-facts.js';
import { member } from '../../base/json.js';
import { byPrecedence, policyFor } from './match.js';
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
