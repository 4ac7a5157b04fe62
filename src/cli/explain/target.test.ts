import { expect, test } from 'vitest';
import { parseDriverTarget, parseTarget } from './target.js';

test.each([
  ['pvc/data', 'PersistentVolumeClaim'],
  ['pvc data', 'PersistentVolumeClaim'],
  ['PersistentVolumeClaim/data', 'PersistentVolumeClaim'],
  ['persistentvolumeclaims.v1./data', 'PersistentVolumeClaim'],
  ['storagedrivers.stowage.dev/data', 'StorageDriver'],
  ['ebscsidriver/data', 'EBSCSIDriver'],
  ['drivers.csi.ceph.io/data', 'Driver'],
  ['driver/data', undefined],
  ['GrowthPolicy data', 'GrowthPolicy'],
  ['growthpolicies/data', 'GrowthPolicy'],
  ['growthpolicy.stowage.dev/data', 'GrowthPolicy'],
  ['volumemove/data', 'VolumeMove'],
  ['move/data', 'VolumeMove'],
])('%s', (text, kind) => {
  const [first = '', second] = text.split(' ');
  expect(parseTarget(first, second)).toEqual({ kind, name: 'data' });
});

test.each([
  ['data', 'such as pvc/data'],
  ['pvc/', 'such as pvc/data'],
  ['pvc/shop/data', 'a namespace goes after -n'],
  ['pvc/a pvc/b', 'give one kind and name'],
  ['pvcc/data', 'did you mean pvc?'],
  ['secret/data', 'give pod, pvc, pv, sts, deploy, storageclass, growthpolicy, volumemove'],
  ['growthpolcy/data', 'did you mean growthpolicy?'],
  ['pvc/a,b', 'is not a name'],
])('%s is refused', (text, message) => {
  const [first = '', second] = text.split(' ');
  expect(() => parseTarget(first, second)).toThrow(message);
});

test('where only a driver can be meant, its name is enough, and a claim is refused', () => {
  expect(parseDriverTarget('disk')).toEqual({ kind: undefined, name: 'disk' });
  expect(parseDriverTarget('ebscsidriver', 'cluster').kind).toBe('EBSCSIDriver');
  expect(() => parseDriverTarget('pvc/data')).toThrow('cannot roll out the kind pvc; give storage');
});
