import { stageOf } from '../../src/claims/stage.js';
import { parseQuantity } from '../../src/kube/quantity.js';
import {
  persistentVolumeClaims,
  persistentVolumes,
  storageClasses,
} from '../../src/kube/resources.js';
import { bindClaim, staticVolume } from '../../src/testing/claims.js';

export const Gi = 1n << 30n;

/**
 * A bound claim and its volume as plain objects. Sizes are quantities; the request and the
 * volume's size default to the capacity.
 */
export function boundPair({
  capacity = '1Gi',
  request = capacity,
  volumeSize = capacity,
  allocated = undefined,
  state = undefined,
  conditions = [],
  preResize = undefined,
} = {}) {
  const claim = {
    metadata: { name: 'data', namespace: 'shop', uid: 'claim-uid', resourceVersion: '7' },
    spec: { volumeName: 'pv', resources: { requests: { storage: request } } },
    status: {
      phase: 'Bound',
      capacity: { storage: capacity },
      allocatedResources: allocated && { storage: allocated },
      allocatedResourceStatuses: state && { storage: state },
      conditions: conditions.map((type) => ({ type, status: 'True' })),
    },
  };
  const volume = {
    metadata: {
      name: 'pv',
      uid: 'volume-uid',
      resourceVersion: '3',
      annotations: preResize && { 'volume.alpha.kubernetes.io/pre-resize-capacity': preResize },
    },
    spec: {
      accessModes: ['ReadWriteOnce'],
      capacity: { storage: volumeSize },
      claimRef: { name: 'data', namespace: 'shop', uid: 'claim-uid' },
      csi: { driver: 'disk.example.com', volumeHandle: 'handle' },
    },
  };
  return { claim, volume };
}

const CLASS_NAME = 'expandable';

/** Call it once for a control plane, before {@link createBoundClaim}. */
export function createExpandableClass(client) {
  return client.create(storageClasses, {
    metadata: { name: CLASS_NAME },
    provisioner: 'none.example.com',
    allowVolumeExpansion: true,
  });
}

/**
 * Creates a volume in a test driver and in the cluster, and a claim for it. The cluster says `size`,
 * and the driver has `trueSize`. It does the binder's work itself, so it needs no controller manager.
 */
export async function createBoundClaim(client, driver, options) {
  const { namespace, name, csi = {}, spec = {}, size = '1Gi', trueSize = size, traits } = options;
  const volumeName = `${namespace}-${name}`;
  const ref = { namespace, name };
  const objectsOf = (storage) =>
    staticVolume({
      claim: ref,
      volume: { name: volumeName },
      storageClassName: CLASS_NAME,
      csi: { driver: driver.name, volumeHandle: volumeName, ...csi },
      size: storage,
    });
  const patchStatus = (patch) =>
    client.patch(persistentVolumeClaims, ref, { status: patch }, { subresource: 'status' });
  const bind = (capacity, request = capacity) =>
    bindClaim(client, objectsOf(request).claim, capacity);

  driver.createVolume(volumeName, parseQuantity(trueSize), traits);
  const { volume } = objectsOf(size);
  await client.create(persistentVolumes, { ...volume, spec: { ...volume.spec, ...spec } });
  await bind(size);

  return {
    ...ref,
    volumeName,
    patchStatus,
    /** Creates the claim again after `remove`, and binds it to the same volume. */
    bind,
    async remove() {
      await client.patch(persistentVolumeClaims, ref, { metadata: { finalizers: null } });
      await client.delete(persistentVolumeClaims, ref);
    },
    request: (storage) =>
      client.patch(persistentVolumeClaims, ref, { spec: { resources: { requests: { storage } } } }),
    /** The sizes that the driver was asked for, in Gi. */
    calls: () =>
      driver
        .callsTo('ControllerExpandVolume', volumeName)
        .map(({ request }) => Number(request.capacityRange.requiredBytes) / Number(Gi)),
    /** The fields of both objects that expansion uses. */
    async read() {
      const claim = await client.get(persistentVolumeClaims, ref);
      const { metadata, status } = claim;
      const live = await client.get(persistentVolumes, { name: volumeName });
      const conditions = status.conditions ?? [];
      return {
        capacity: status.capacity?.storage,
        allocated: status.allocatedResources?.storage,
        state: status.allocatedResourceStatuses?.storage,
        /** The state, also where only conditions tell it. */
        stage: stageOf(claim),
        conditions: conditions.map(({ type }) => type).sort(),
        error: conditions.find(({ type }) => type === 'ControllerResizeError')?.message,
        noNodeWork: metadata.annotations?.['volume.kubernetes.io/node-expansion-not-required'],
        volumeSize: live.spec.capacity.storage,
        preResize: live.metadata.annotations?.['volume.alpha.kubernetes.io/pre-resize-capacity'],
      };
    },
  };
}
