import type { ObjectRef } from '../../kube/object.js';
import * as kinds from '../../kube/resources.js';
import { failWith } from '../../testing/csi-driver/script.js';
import { requestPatch } from '../objects.js';
import type { Stage } from '../stage.js';
import type { Caches } from './caches.js';
import { cronJobs } from './manifests.js';

export const GRAFANA = { namespace: 'monitoring', name: 'grafana' };
export const KAFKA = { namespace: 'streaming', name: 'kafka' };
export const REFUSED_CLAIM = { namespace: 'payments', name: 'audit-log-data' };
export const TERMINATING_CLAIM = { namespace: 'analytics', name: 'import-data' };
const RETIRED_JOB = { namespace: 'analytics', name: 'old-reports' };

/** What people do to a sound cluster. Kubernetes' own controllers make the troubles of it. */
export async function causeMishaps({ plane, driver }: Stage, caches: Caches): Promise<void> {
  const { client } = plane;
  const volumeOf = (claim: ObjectRef): string => caches.claims.get(claim)?.spec?.volumeName ?? '';

  const containers = [{ name: GRAFANA.name, image: 'registry.example.com/grafana:11.5' }];
  const upgrade = { spec: { template: { spec: { containers } } } };
  await client.patch(kinds.deployments, GRAFANA, upgrade, { type: 'strategic' });

  await client.patch(kinds.statefulSets, KAFKA, { spec: { replicas: 3 } });
  await client.delete(kinds.persistentVolumeClaims, TERMINATING_CLAIM);
  await client.delete(cronJobs, RETIRED_JOB);
  await client.delete(kinds.persistentVolumeClaims, { ...RETIRED_JOB, name: 'old-reports-data' });

  const refusal = failWith('OutOfRange', 'a disk of the type balanced can have at most 2048 GiB');
  const volumeId = volumeOf(REFUSED_CLAIM);
  driver.script(
    'ControllerExpandVolume',
    ({ capacityRange }, proceed) =>
      (capacityRange?.requiredBytes ?? 0n) > 2n ** 41n ? refusal() : proceed(),
    { volumeId },
  );
  await client.patch(kinds.persistentVolumeClaims, REFUSED_CLAIM, requestPatch('6000Gi'));
}
