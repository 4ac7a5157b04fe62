import { renderCephDriverAccess } from '../ceph/rbac/drivers.js';
import type { KubeObject } from '../kube/object.js';
import { controllerSets } from '../cli/controllers.js';
import { renderAccess } from './access.js';
import type { InstallOptions } from './options.js';
import { checkRunFlags } from '../cli/install/run-flags.js';
import { ownRunFlags, renderBudget, renderDeployment } from './workload.js';

export interface Installation {
  /** What drivers and volumes depend on, which an uninstall must leave. */
  readonly lasting: KubeObject[];
  /** The operator itself. */
  readonly removable: KubeObject[];
}

/** The objects that the chart in deploy/chart also gives, and the namespace. */
export async function renderInstallation(options: InstallOptions): Promise<Installation> {
  checkRunFlags(ownRunFlags(options), options.extraArgs);
  const { controllers, ceph } = options;
  const hasCeph = controllers.includes('ceph');
  const withCrds = controllers.filter((name) => name !== 'ceph' || ceph.crds);
  const crds = await Promise.all(withCrds.map((name) => controllerSets[name].crds()));
  const driverAccess = { namespace: ceph.namespace, prefix: ceph.accountPrefix };
  return {
    lasting: [
      // Not Ceph's too: applying a namespace drops the labels that an earlier apply gave it.
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: options.namespace } },
      ...crds.flat(),
      ...(hasCeph && ceph.accounts ? renderCephDriverAccess(driverAccess) : []),
    ],
    removable: [...renderAccess(options), renderDeployment(options), renderBudget(options)],
  };
}
