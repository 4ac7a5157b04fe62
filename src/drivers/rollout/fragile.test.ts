import { expect, test } from 'vitest';
import { fragileMounterOf } from './fragile.js';

test.for([
  ['rook-ceph.cephfs.csi.ceph.com', 'fuse', 'ceph-fuse'],
  ['cephfs.csi.ceph.com', 'kernel', undefined],
  ['rbd.csi.ceph.com', 'rbd-nbd', 'rbd-nbd'],
  ['rbd.csi.ceph.com', undefined, undefined],
  ['seaweedfs-csi-driver', undefined, 'FUSE'],
  ['ebs.csi.aws.com', undefined, undefined],
])('a volume of %s with the mounter %s depends on %s', ([driver, mounter, expected]) => {
  const volume = { spec: { csi: { driver, volumeAttributes: { mounter } } } };
  expect(fragileMounterOf(volume)).toBe(expected);
});
