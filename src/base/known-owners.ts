// Who else may own a driver's objects. Every driver controller must respect these, also in a program
// that does not load the feature in question, so they cannot come from the features themselves.

/** Stowage's own driver kinds. Whether any other owner still exists cannot be told. */
export const driverOwnerKinds = [
  { kind: 'StorageDriver', plural: 'storagedrivers' },
  { kind: 'EBSCSIDriver', plural: 'ebscsidrivers' },
];

/** Annotations that stand for a controller's owner reference, each with the holder that it means. */
export const holderByAnnotation = new Map([['csi.ceph.io/ownerref', 'a Ceph Driver']]);

/** Field managers that show who installed an object. */
export const installerByManager = new Map([['eks', 'an EKS add-on']]);
