import { persistentVolumes, pods } from 'stowage';
import { bindClaim, staticVolume } from '#testing/claims';
import { KEPT } from './edits.js';

export const CLASS_NAME = 'expandable';

/**
 * Binds a claim of 1Gi to a volume that says the same, whatever it has. The claim, its volume and the
 * driver's volume have one name.
 */
export async function createClaim({ client, driver }, options) {
  const { namespace, name, labels, csi, trueBytes = 1n << 30n, traits } = options;
  const { claim, volume } = staticVolume({
    claim: { namespace, name, labels: { ...KEPT, ...labels } },
    volume: { name, labels: KEPT },
    storageClassName: CLASS_NAME,
    csi: { driver: driver.name, volumeHandle: name, ...csi },
    size: '1Gi',
  });
  driver.createVolume(name, trueBytes, traits);
  await client.create(persistentVolumes, volume);
  await bindClaim(client, claim);
}

/** Mounts a claim on the simulated node. */
export function createPod({ client, node }, { namespace, name }) {
  return client.create(pods, {
    metadata: { namespace, name, labels: KEPT },
    spec: {
      nodeName: node.name,
      containers: [{ name: 'app', image: 'app:1' }],
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: name } }],
    },
  });
}
