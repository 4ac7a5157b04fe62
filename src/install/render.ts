import { crdsOf } from '../features.js';
import type { KubeObject } from '../kube/object.js';
import { renderGrant } from '../kube/rbac.js';
import { leaseRules } from '../leases/rbac.js';
import { NAME, SELECTOR, type InstallOptions, type RoleGrant } from './options.js';
import { ownRunFlags, renderBudget, renderDeployment } from './workload.js';

export interface Installation {
  /** What drivers and volumes depend on, which an uninstall must leave. */
  readonly lasting: KubeObject[];
  /** The operator itself. */
  readonly removable: KubeObject[];
  /** The flags of `stowage run` that follow from the choices. */
  readonly runFlags: string[];
}

/** The objects that the chart in deploy/chart also gives, and the namespace. */
export async function renderInstallation(options: InstallOptions): Promise<Installation> {
  const { namespace, features } = options;
  const parts = await Promise.all(
    features.map(async (feature) => ({
      feature,
      role: { name: `${NAME}-${feature.name}`, rules: await feature.rules() },
      ...(await feature.installation?.(options)),
    })),
  );
  const grants = [
    { name: `${NAME}-leases`, rules: leaseRules, namespace },
    ...parts.map(({ role }) => role),
    ...parts.flatMap(({ grants = [] }) => grants),
  ];
  const runFlags = [...ownRunFlags(options), ...parts.flatMap(({ runFlags = [] }) => runFlags)];
  const env = parts.flatMap(({ env = [] }) => env);
  return {
    lasting: [
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
      ...(await crdsOf(parts.filter((part) => !part.omitsCrds).map(({ feature }) => feature))),
      ...parts.flatMap(({ lasting = [] }) => lasting),
    ],
    removable: [
      ...renderAccess(namespace, grants),
      renderDeployment(options, { runFlags, env }),
      renderBudget(options),
    ],
    runFlags,
  };
}

/** The accounts, and a role with its binding for each grant. */
function renderAccess(home: string, grants: readonly RoleGrant[]): KubeObject[] {
  const accounts = new Set(grants.map(({ account = NAME }) => account));
  return [
    ...[...accounts].map((name) => ({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name, namespace: home, labels: SELECTOR },
    })),
    ...grants.flatMap(({ name, rules, namespace, account = NAME }) =>
      renderGrant({
        account: { name: account, namespace: home },
        rules,
        role: { name, namespace, labels: SELECTOR },
      }),
    ),
  ];
}
