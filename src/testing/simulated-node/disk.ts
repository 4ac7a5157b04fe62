import { CsiError } from '../../csi/errors.js';
import { capacityOf, requestOf, volumeSizeOf } from '../../claims/claim.js';
import type { Client } from '../../kube/client.js';
import { persistentVolumes, type PersistentVolumeClaim } from '../../kube/resources.js';
import type { DriverSocket } from './expansion.js';
import type { Disk } from './volumes.js';

interface DiskSources {
  readonly client: Client;
  readonly drivers: readonly DriverSocket[];
  readonly signal: AbortSignal;
}

/** What a node would find under a claim. A backend may hold more than the claim says. */
export async function diskOf(
  claim: PersistentVolumeClaim,
  { client, drivers, signal }: DiskSources,
): Promise<Disk> {
  const claimBytes = capacityOf(claim).bytes;
  const name = claim.spec?.volumeName;
  const volume = name ? await client.find(persistentVolumes, { name }, { signal }) : undefined;
  if (!volume) return { bytes: claimBytes };
  const { driver: driverName, volumeHandle = '' } = volume.spec?.csi ?? {};
  const driver = drivers.find((it) => it.name === driverName);
  const traits = driver?.traitsOf?.(volumeHandle);
  // In mid-resize the volume is ahead of its file system.
  if (requestOf(claim).bytes > claimBytes) return { bytes: claimBytes, traits };
  const bytes = sizeIn(driver, volumeHandle) ?? volumeSizeOf(volume).bytes;
  return { bytes: bytes > claimBytes ? bytes : claimBytes, traits };
}

/** A test need not create a volume that it never expands. */
function sizeIn(driver: DriverSocket | undefined, volumeId: string): bigint | undefined {
  try {
    return driver?.sizeOf?.(volumeId);
  } catch (error) {
    if (error instanceof CsiError) return undefined;
    throw error;
  }
}
