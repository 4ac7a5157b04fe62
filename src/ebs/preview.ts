import { volumeSnapshotClasses } from '../drivers/manifests/kinds.js';
import { previewDrivers } from '../drivers/preview.js';
import type { ClusterSnapshot } from '../preview/cluster-snapshot.js';
import type { Intent } from '../preview/intent.js';
import { ebsDrivers } from './ebs-driver.js';
import { COUNTED_NODES, DEFAULT_NAMESPACE, DRIVER_NAME } from './names.js';
import { planEbsDriver } from './plan.js';

export function previewEbsDrivers(snapshot: ClusterSnapshot): Promise<Intent[]> {
  return previewDrivers(snapshot, ebsDrivers, ({ spec }) => ({
    driverName: DRIVER_NAME,
    namespace: spec.namespace ?? DEFAULT_NAMESPACE,
    plan: async () =>
      planEbsDriver({
        spec,
        nodeCount: await snapshot.nodeCount(COUNTED_NODES),
        hasSnapshots: (await snapshot.served(volumeSnapshotClasses)) !== undefined,
      }),
  }));
}
