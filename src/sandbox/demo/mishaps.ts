import * as kinds from '../../kube/resources.js';
import { failWith } from '../../testing/csi-driver/script.js';
import { requestPatch, SIMULATED } from '../objects.js';
import type { Stage } from '../stage.js';
import type { Caches } from '../caches.js';
import { cronJobs } from './manifests.js';

const GRAFANA = { namespace: 'monitoring', name: 'grafana' };
const KAFKA = { namespace: 'streaming', name: 'kafka' };
const REFUSED_CLAIM = { namespace: 'payments', name: 'audit-log-data' };
const TERMINATING_CLAIM = { namespace: 'analytics', name: 'import-data' };
const LEDGER_CLAIM = { namespace: 'payments', name: 'data-ledger-0' };
const RETIRED_JOB = { namespace: 'analytics', name: 'old-reports' };

/** What people do to a sound cluster. Kubernetes' own controllers make the troubles of it. */
export async function causeMishaps(stage: Stage, caches: Caches): Promise<void> {
  const { client } = stage.plane;

  const containers = [{ name: GRAFANA.name, image: 'registry.example.com/grafana:11.5' }];
  const upgrade = { spec: { template: { spec: { containers } } } };
  await client.patch(kinds.deployments, GRAFANA, upgrade, { type: 'strategic' });

  await client.patch(kinds.statefulSets, KAFKA, { spec: { replicas: 3 } });
  await client.delete(kinds.persistentVolumeClaims, TERMINATING_CLAIM);
  await client.delete(cronJobs, RETIRED_JOB);
  await client.delete(kinds.persistentVolumeClaims, { ...RETIRED_JOB, name: 'old-reports-data' });

  const refusal = failWith('OutOfRange', 'a disk of the type balanced can have at most 2048 GiB');
  const volumeId = caches.claims.get(REFUSED_CLAIM)?.spec?.volumeName;
  stage.driver.script(
    'ControllerExpandVolume',
    ({ capacityRange }, proceed) =>
      (capacityRange?.requiredBytes ?? 0n) > 2n ** 41n ? refusal() : proceed(),
    { volumeId },
  );
  await client.patch(kinds.persistentVolumeClaims, REFUSED_CLAIM, requestPatch('5Ti'));
  if (await hasAttributesClasses(stage)) await askForTooManyIops(stage);
}

export function hasAttributesClasses({ plane, signal }: Stage): Promise<boolean> {
  return plane.client.serves(kinds.volumeAttributesClasses, { signal });
}

async function askForTooManyIops({ plane: { client }, driver }: Stage): Promise<void> {
  const [name, iops] = ['iops-64k', '64000'];
  const refusal = failWith('InvalidArgument', 'a disk can have at most 500 IOPS for each GiB');
  driver.script('ControllerModifyVolume', ({ mutableParameters }, proceed) =>
    mutableParameters.iops === iops ? refusal() : proceed(),
  );
  await client.create(kinds.volumeAttributesClasses, {
    metadata: { name, labels: SIMULATED },
    driverName: driver.name,
    parameters: { iops },
  });
  const spec = { volumeAttributesClassName: name };
  await client.patch(kinds.persistentVolumeClaims, LEDGER_CLAIM, { spec });
}
