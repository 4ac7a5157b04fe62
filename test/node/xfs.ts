import { cp, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { importImage, rootWith } from './images.js';
import { RESIZER_IMAGE } from './stowage.js';
import { disksIn } from './xfs/disks.js';
import { driverManifests } from './xfs/manifests.js';
import { DRIVER } from './xfs/names.js';

export { DRIVER };
export const DRIVER_IMAGE = 'localhost/xfs-driver:test';

/** The real program, where its path is given. Otherwise a stand-in runs. */
const SIDECARS = {
  'csi-provisioner': process.env.STOWAGE_PEER_PROVISIONER,
  'csi-attacher': process.env.STOWAGE_PEER_ATTACHER,
};

export async function importDriverImage(cluster) {
  const tools = ['blkid', 'losetup', 'mount', 'umount', 'mkfs.xfs', 'xfs_growfs'];
  const peers = Object.entries(SIDECARS).filter(([, path]) => path);
  const root = await rootWith([['node', process.execPath], ...tools, ...peers]);
  const outfile = join(root, 'driver/main.cjs');
  const entryPoints = ['test/node/xfs/main.js'];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', logLevel: 'error' });
  for (const file of ['csi.proto', 'registration.proto']) {
    await cp(`test/node/xfs/${file}`, join(root, 'driver', file));
  }
  for (const name of Object.keys(SIDECARS).filter((name) => !SIDECARS[name])) {
    const script = `#!/bin/sh\nexec node /driver/main.cjs ${name}\n`;
    await writeFile(join(root, 'usr/local/bin', name), script, { mode: 0o755 });
  }
  await importImage(cluster, DRIVER_IMAGE, root, { Entrypoint: ['node', '/driver/main.cjs'] });
}

/**
 * Has Stowage's `drivers` controller run, in kube-system, a CSI driver that provisions, attaches,
 * stages and expands XFS volumes of 300Mi or more. Its class `xfs` gives the size that is asked for,
 * and `xfs-rounded` rounds it up to a GiB, as RBD and EBS do. Gives the disks behind the volumes.
 */
export async function installDriver(cluster, manifests = driverManifests(), moreValues = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'disks-'));
  const data = { 'all.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: manifests }) };
  const values = { DRIVER_IMAGE, RESIZER_IMAGE, DISKS_FOLDER: folder, ...moreValues };
  await cluster.apply(
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'stowage', name: 'xfs' }, data },
    {
      apiVersion: 'stowage.dev/v1alpha1',
      kind: 'StorageDriver',
      metadata: { name: DRIVER },
      spec: { manifests: { configMap: 'xfs' }, namespace: 'kube-system', values },
    },
  );
  const wait = ['wait', '--for=condition=Available', '--timeout=120s'];
  await cluster.kubectl([...wait, `storagedriver/${DRIVER}`]);
  return disksIn(folder);
}
