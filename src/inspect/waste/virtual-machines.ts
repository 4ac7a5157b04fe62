import { controllerOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { StorageSnapshot } from '../chain/snapshot.js';

/** KubeVirt's importer puts it on the claims that it fills. */
const CONTENT_TYPE = 'cdi.kubevirt.io/storage.contentType';

/** Such a claim has no pod while its machine is off, and holds one sparse image of its own size. */
export function isMachineDisk(claim: PersistentVolumeClaim, snapshot: StorageSnapshot): boolean {
  return (
    claim.metadata.annotations?.[CONTENT_TYPE] === 'kubevirt' ||
    snapshot.podsNaming(claim).some((pod) => controllerOf(pod)?.kind === 'VirtualMachineInstance')
  );
}
