import { merged } from '../../base/merged.js';
import { ownerOf } from '../../drivers/sync/ownership.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { controllerOf } from '../../kube/object.js';
import type { StatefulSet } from '../../kube/resources.js';
import { pluginOf } from './plugins.js';

/**
 * A cluster has thousands of workloads, and few are a driver's or Stowage's. Those stay whole. The
 * others keep their counts, and what names their claims.
 *
 * @param ownerKinds The kinds of driver resource.
 */
export function trimWorkload<T extends Workload>(workload: T, ownerKinds: readonly string[]): T {
  if (!workload.spec || isDriversOrOurs(workload, ownerKinds)) return workload;
  const { name, namespace, uid, resourceVersion, generation } = workload.metadata;
  const { creationTimestamp, deletionTimestamp } = workload.metadata;
  const { template, volumeClaimTemplates, replicas, ordinals, selector, podManagementPolicy } =
    workload.spec as NonNullable<StatefulSet['spec']>;
  const owner = controllerOf(workload);
  const volumes = template.spec?.volumes?.filter((it) => it.persistentVolumeClaim);
  return {
    ...workload,
    metadata: {
      name,
      namespace,
      uid,
      resourceVersion,
      generation,
      creationTimestamp,
      deletionTimestamp,
      managedFields: workload.metadata.managedFields?.map(({ time }) => ({ time })),
      ownerReferences: owner && [owner],
    },
    spec: {
      replicas,
      ordinals,
      selector,
      podManagementPolicy,
      template: { spec: { containers: [], volumes } },
      volumeClaimTemplates: volumeClaimTemplates?.map(({ metadata, spec }) => ({ metadata, spec })),
    },
    status: workload.status && merged(workload.status, { conditions: undefined }),
  };
}

function isDriversOrOurs(workload: Workload, ownerKinds: readonly string[]): boolean {
  const { ownerReferences = [], labels } = workload.metadata;
  return (
    labels?.['app.kubernetes.io/name']?.startsWith('stowage') === true ||
    ownerReferences.some(({ kind }) => ownerKinds.includes(kind)) ||
    ownerOf(workload) !== undefined ||
    pluginOf(workload) !== undefined
  );
}
