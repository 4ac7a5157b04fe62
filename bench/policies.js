import { persistentVolumeClaims } from 'stowage';
import { growthPolicies, growthPolicyKind } from 'stowage/growth';
import { installCrds } from 'stowage/testing';
import { namespace, withClaims } from './claims.js';
import { compare, forEach, names, own } from './harness.js';
import { Kubelets } from './kubelets.js';
import { measurePasses } from './usage.js';

const TEAMS = names('team-', 200);
const CAPS = { limit: '1Ti', totalLimit: '1Pi' };

/** A team's policy. They select in different ways, and every tenth is a ceiling. */
function policyOf(team, at) {
  const selector = [
    { matchLabels: { team } },
    { matchExpressions: [{ key: 'team', operator: 'In', values: [team, `${team}-old`] }] },
    { matchLabels: { team }, matchExpressions: [{ key: team, operator: 'DoesNotExist' }] },
  ][at % 3];
  const namespaceSelector = { matchExpressions: [{ key: 'frozen', operator: 'DoesNotExist' }] };
  const spec = { ...CAPS, selector, namespaceSelector, ceiling: at % 10 === 0 };
  return { metadata: { name: team }, spec };
}

/** The same claims under 200 policies, and under one. */
export function policies({ runs = 3, count = 10_000 }) {
  return withClaims({ count }, async ({ plane, kubeconfig, claims }) => {
    const { client } = plane;
    await installCrds(client, [growthPolicyKind.crd]);
    await forEach([...claims.names.entries()], ([at, name]) => {
      const labels = { team: TEAMS[at % TEAMS.length], instance: name };
      return client.patch(persistentVolumeClaims, { namespace, name }, { metadata: { labels } });
    });
    const kubelets = new Kubelets(plane);
    const stowage = [...own('stowage'), 'run', `--kubeconfig=${kubeconfig}`, '--leader-election'];
    const contenders = {
      stowage: TEAMS.map(policyOf),
      'one policy': [{ metadata: { name: 'all' }, spec: CAPS }],
    };
    try {
      await kubelets.addFor(claims);
      const title = `A usage pass, ${count} claims under ${TEAMS.length} policies`;
      await compare(title, contenders, runs, async (applied) => {
        await forEach(applied, (policy) => client.create(growthPolicies, policy));
        const figures = await measurePasses(stowage, kubelets, count);
        await forEach(applied, ({ metadata }) => client.delete(growthPolicies, metadata));
        return figures;
      });
    } finally {
      kubelets.close();
    }
  });
}
