import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { allow } from '../../kube/rbac.js';
import type { DriverType } from '../driver-type.js';
import { READ } from './operator.js';

const STORAGE = 'storage.k8s.io';
const SNAPSHOT = 'snapshot.storage.k8s.io';
const REPLICATION = 'replication.storage.openshift.io';
const LEASES = 'coordination.k8s.io';

/** What one account of the driver pods may do. */
export interface Rights {
  readonly everywhere: readonly PolicyRule[];
  readonly inNamespace: readonly PolicyRule[];
}

const groupSnapshots = (group: string): PolicyRule[] => [
  allow(group, ['volumegroupsnapshotclasses'], READ),
  allow(group, ['volumegroupsnapshotcontents'], [...READ, 'update', 'patch']),
  allow(group, ['volumegroupsnapshotcontents/status'], ['update', 'patch']),
];
const openShiftGroupSnapshots = groupSnapshots('groupsnapshot.storage.openshift.io');

/** Provisioner, attacher, resizer and snapshotter, which every type runs. */
const sidecars = [
  allow('', ['nodes'], READ),
  allow('', ['persistentvolumeclaims'], [...READ, 'update']),
  allow('', ['persistentvolumeclaims/status'], ['patch']),
  allow('', ['persistentvolumes'], [...READ, 'create', 'update', 'patch', 'delete']),
  allow(STORAGE, ['csinodes', 'storageclasses', 'volumeattributesclasses'], READ),
  allow(STORAGE, ['volumeattachments'], [...READ, 'patch']),
  allow(STORAGE, ['volumeattachments/status'], ['patch']),
  allow(SNAPSHOT, ['volumesnapshotclasses', 'volumesnapshots'], READ),
  allow(SNAPSHOT, ['volumesnapshotcontents'], [...READ, 'update', 'patch']),
  allow(SNAPSHOT, ['volumesnapshotcontents/status'], ['update', 'patch']),
  ...groupSnapshots('groupsnapshot.storage.k8s.io'),
];

const patchClaims = allow('', ['persistentvolumeclaims'], ['patch']);
const readSecrets = allow('', ['secrets'], READ);
const reviewAccess = allow('authorization.k8s.io', ['subjectaccessreviews'], ['create']);
const getNodes = allow('', ['nodes'], ['get']);

/** Both plugins of every type but nfs. */
const plugin = [
  allow('', ['configmaps', 'serviceaccounts'], ['get']),
  allow('', ['events'], ['list', 'watch', 'create', 'update', 'patch']),
  allow('', ['serviceaccounts/token'], ['create']),
  allow('authentication.k8s.io', ['tokenreviews'], ['create']),
];

/** The csi-addons sidecar announces itself with an object that its workload owns. */
const addons = [
  allow('', ['pods'], ['get']),
  allow('apps', ['replicasets'], ['get']),
  allow('apps', ['daemonsets/finalizers', 'deployments/finalizers'], ['update']),
  allow('csiaddons.openshift.io', ['csiaddonsnodes'], [...READ, 'create', 'update', 'delete']),
];

const controller = (...own: PolicyRule[]): Rights => ({
  everywhere: [...sidecars, ...plugin, readSecrets, ...own],
  inNamespace: [...addons, allow(LEASES, ['leases'], [...READ, 'create', 'update', 'delete'])],
});

const node = (...own: PolicyRule[]): Rights => ({
  everywhere: [...plugin, getNodes, allow('', ['persistentvolumeclaims'], ['get']), ...own],
  inNamespace: addons,
});

const findBlockVolumes = [
  allow('', ['persistentvolumes'], ['get', 'list']),
  allow(STORAGE, ['volumeattachments'], ['get', 'list']),
];

export const driverRights: Record<DriverType, Record<'ctrlplugin' | 'nodeplugin', Rights>> = {
  rbd: {
    ctrlplugin: controller(
      reviewAccess,
      allow('cbt.storage.k8s.io', ['snapshotmetadataservices'], ['get', 'list']),
      ...openShiftGroupSnapshots,
      allow(REPLICATION, ['volumegroupreplicationclasses', 'volumegroupreplicationcontents'], READ),
    ),
    nodeplugin: node(readSecrets, ...findBlockVolumes),
  },
  cephfs: {
    ctrlplugin: controller(
      patchClaims,
      ...openShiftGroupSnapshots,
      allow(REPLICATION, ['volumegroupreplicationclasses'], ['get']),
      allow(REPLICATION, ['volumegroupreplicationcontents'], READ),
    ),
    nodeplugin: node(readSecrets, allow('', ['persistentvolumes'], ['get'])),
  },
  nfs: {
    ctrlplugin: {
      everywhere: [
        ...sidecars,
        patchClaims,
        allow('', ['secrets'], ['get']),
        allow('', ['events'], [...READ, 'create', 'update', 'patch']),
        allow(LEASES, ['leases'], [...READ, 'create', 'update', 'patch']),
      ],
      inNamespace: [],
    },
    nodeplugin: { everywhere: [getNodes], inNamespace: [] },
  },
  nvmeof: {
    ctrlplugin: controller(reviewAccess),
    nodeplugin: node(allow('', ['secrets'], ['get', 'list']), ...findBlockVolumes),
  },
};
