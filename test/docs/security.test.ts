import { expect, test } from 'vitest';
import { controllerRules } from '../../src/install/access.js';
import { expansionRules, expansionSecretRules } from '../../src/expansion/rbac.js';
import * as usage from '../../src/growth/usage/rbac.js';
import { leaseRules } from '../../src/leases/rbac.js';
import { code, read } from './markdown.js';

const rulesByHeading = [
  ...Object.entries(controllerRules).map(([name, rules]) => ({ heading: code(name), rules })),
  { heading: 'Every replica', rules: leaseRules },
  { heading: 'Expansion', rules: [...expansionRules, ...expansionSecretRules] },
  {
    heading: 'Reading usage',
    rules: Object.values(usage).flatMap((it) => (typeof it === 'function' ? it('reader') : it)),
  },
];

test.each(rulesByHeading)('the section $heading names each resource', ({ heading, rules }) => {
  const sections = read('docs/security.md').split(/^#+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const resources = new Set(rules.flatMap((rule) => rule.resources ?? []));
  expect(resources.size).toBeGreaterThan(0);
  expect([...resources].filter((name) => !section.includes(code(name)))).toEqual([]);
});
