import type { Client } from '../../kube/client.js';
import { persistentVolumes, type PersistentVolume } from '../../kube/resources.js';

/** Drivers whose node plugin itself serves each mount, through FUSE. */
const FUSE_DRIVERS = ['seaweedfs-csi-driver', 'kadalu', 'ru.yandex.s3.csi'];

/** What serves the volume's mounts, if that is known to die with the node plugin. Pure. */
export function fragileMounterOf({ spec }: PersistentVolume): string | undefined {
  const { driver = '', volumeAttributes: { mounter } = {} } = spec?.csi ?? {};
  if (mounter === 'rbd-nbd') return mounter;
  if (mounter === 'fuse' && driver.endsWith('cephfs.csi.ceph.com')) return 'ceph-fuse';
  return FUSE_DRIVERS.includes(driver) ? 'FUSE' : undefined;
}

/** A warning that names the first such volume of the driver. It reads a page at a time. */
export async function warnOfFragileVolumes(
  client: Client,
  driverNames: readonly string[],
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  for await (const { items } of client.pages(persistentVolumes, { signal })) {
    for (const volume of items.filter(({ spec }) =>
      driverNames.includes(spec?.csi?.driver ?? ''),
    )) {
      const mounter = fragileMounterOf(volume);
      if (mounter)
        return `PersistentVolume ${volume.metadata.name} is mounted with ${mounter}, so restarting the node plugin interrupts the pods that use it; use a staged rollout with drain: true`;
    }
  }
  return undefined;
}
