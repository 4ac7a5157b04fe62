import type { Client } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/object.js';
import { persistentVolumeClaims, pods } from '../../kube/resources.js';
import type { PersistentVolumeClaim, Pod } from '../../kube/resources.js';
import type { SimulatedUse } from './volumes.js';

/** Where a simulated node learns what to run. */
export interface PodSource {
  podsOn(nodeName: string, signal: AbortSignal): Promise<Pod[]>;
  claim(ref: ObjectRef, signal: AbortSignal): Promise<PersistentVolumeClaim>;
  /** Whether the claim's volume surely has not grown, which saves reading it. Default: false. */
  isAtRest?(claim: PersistentVolumeClaim): boolean;
  /** What a volume holds when it is first mounted, or has grown. Default: what it held, or nothing. */
  useOf?(claim: PersistentVolumeClaim): SimulatedUse;
  /** What a pod has printed. Default: nothing. */
  logOf?(pod: ObjectRef): string | undefined;
}

/** Asks the API server each time, so it is never behind. */
export function apiPodSource(client: Client): PodSource {
  return {
    podsOn: async (name, signal) =>
      (await client.list(pods, { fieldSelector: `spec.nodeName=${name}`, signal })).items,
    claim: (ref, signal) => client.get(persistentVolumeClaims, ref, { signal }),
  };
}
