import { defineResource } from 'stowage';
import type { OperatorObject, OperatorSpec, OperatorStatus } from 'stowage/drivers';

/** The fields that this operator uses. OpenShift installs the CRD. */
export interface ClusterCsiDriver extends OperatorObject {
  spec: OperatorSpec & { driverConfig?: { aws?: { kmsKeyARN?: string } } };
  status?: OperatorStatus & { version?: string };
}

export const clusterCsiDrivers = defineResource<ClusterCsiDriver>({
  group: 'operator.openshift.io',
  version: 'v1',
  kind: 'ClusterCSIDriver',
  plural: 'clustercsidrivers',
  namespaced: false,
});
