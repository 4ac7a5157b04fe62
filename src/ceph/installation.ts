import type { FeatureInstallation, InstallOptions } from '../install/options.js';
import { leaseRules } from '../leases/rbac.js';
import { renderCephDriverAccess } from './rbac/drivers.js';

export function cephInstallation({ ceph }: InstallOptions): FeatureInstallation {
  const { namespace, accountPrefix: prefix } = ceph;
  return {
    omitsCrds: !ceph.crds,
    // Without the namespace: applying one drops the labels that an earlier apply gave it.
    lasting: ceph.accounts ? renderCephDriverAccess({ namespace, prefix }) : [],
    grants: [{ name: 'stowage-ceph-lease', rules: leaseRules, namespace }],
    env: [
      { name: 'OPERATOR_NAMESPACE', value: namespace },
      ...(prefix === undefined ? [] : [{ name: 'CSI_SERVICE_ACCOUNT_PREFIX', value: prefix }]),
    ],
  };
}
