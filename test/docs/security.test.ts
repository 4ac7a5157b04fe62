import { expect, test } from 'vitest';
import { agentRules } from '../../src/agent/installation.js';
import { rolloutRules } from '../../src/drivers/rollout/rbac.js';
import { features } from '../../src/features.js';
import { expansionRules, expansionSecretRules } from '../../src/expansion/rbac.js';
import * as usage from '../../src/growth/usage/rbac.js';
import { leaseRules } from '../../src/leases/rbac.js';
import { moveLeaseRules } from '../../src/moves/election.js';
import { wakeGuardRules, wakePodRules, wakeRules } from '../../src/wake/installation.js';
import { code, read } from './markdown.js';

const rulesByHeading = [
  ...(await Promise.all(
    features.map(async (it) => ({
      heading: code(it.name),
      rules: (await it.rules()).filter((rule) => !rolloutRules.includes(rule)),
    })),
  )),
  { heading: 'Staged rollouts', rules: rolloutRules },
  { heading: 'Every replica', rules: leaseRules },
  { heading: 'The election of moves', rules: moveLeaseRules },
  { heading: 'The agents', rules: agentRules },
  { heading: 'Waking kubelet', rules: [...wakeRules, ...wakePodRules, ...wakeGuardRules] },
  { heading: 'Expansion', rules: [...expansionRules, ...expansionSecretRules] },
  {
    heading: 'Reading usage',
    rules: Object.values(usage).flatMap((it) => (typeof it === 'function' ? it('reader') : it)),
  },
];

/** Each `resource verb` of a section's table, in which the verbs follow the resources. */
function permissionsIn(section) {
  return section.split('\n').flatMap((line) => {
    const [resources = '', verbs = ''] = line.split('|').slice(-4, -2);
    const names = [...resources.split(', only of')[0].matchAll(/`(.+?)`/g)].map(([, name]) => name);
    return names.flatMap((name) => verbs.split(',').map((verb) => `${name} ${verb.trim()}`));
  });
}

test.each(rulesByHeading)('the section $heading lists exactly its rules', ({ heading, rules }) => {
  const sections = read('docs/security.md').split(/^#+ /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const granted = rules.flatMap(({ resources = [], verbs }) =>
    resources.flatMap((name) => verbs.map((verb) => `${name} ${verb}`)),
  );
  expect(granted.length).toBeGreaterThan(0);
  expect(new Set(permissionsIn(section))).toEqual(new Set(granted));
});
