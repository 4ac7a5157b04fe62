import type { Client } from '../kube/client.js';
import * as kinds from '../kube/resources.js';
import { Informer } from '../runtime/informer.js';

/** What the simulated parts read, so that an idle demo makes next to no requests. */
export interface Caches {
  readonly pods: Informer<kinds.Pod>;
  readonly claims: Informer<kinds.PersistentVolumeClaim>;
  readonly volumes: Informer<kinds.PersistentVolume>;
  readonly classes: Informer<kinds.StorageClass>;
  readonly attachments: Informer<kinds.VolumeAttachment>;
}

export function createCaches(client: Client): Caches {
  return {
    pods: new Informer(client, kinds.pods),
    claims: new Informer(client, kinds.persistentVolumeClaims),
    volumes: new Informer(client, kinds.persistentVolumes),
    classes: new Informer(client, kinds.storageClasses),
    attachments: new Informer(client, kinds.volumeAttachments),
  };
}
