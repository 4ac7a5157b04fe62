import type { Client } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/object.js';
import { persistentVolumeClaims, pods } from '../../kube/resources.js';
import type { PersistentVolumeClaim, Pod } from '../../kube/resources.js';

/** Where a simulated node learns what to run. */
export interface PodSource {
  podsOn(nodeName: string, signal: AbortSignal): Promise<Pod[]>;
  claim(ref: ObjectRef, signal: AbortSignal): Promise<PersistentVolumeClaim>;
}

/** Asks the API server each time, so it is never behind. */
export function apiPodSource(client: Client): PodSource {
  return {
    podsOn: async (name, signal) =>
      (await client.list(pods, { fieldSelector: `spec.nodeName=${name}`, signal })).items,
    claim: (ref, signal) => client.get(persistentVolumeClaims, ref, { signal }),
  };
}
