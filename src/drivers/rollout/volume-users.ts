import { claimsUsedBy, hasEnded } from '../../claims/pods.js';
import type { Client } from '../../kube/client.js';
import { persistentVolumeClaims, persistentVolumes, pods } from '../../kube/resources.js';
import type { Pod } from '../../kube/resources.js';
import { driversOfPod, driversOfVolume } from '../sync/in-use.js';
import { PROBE_OF } from './marks.js';

/** Other namespaces' pods are not watched, so a drain asks again after this long. */
export const DRAIN_RECHECK_MS = 2_000;

interface Reading {
  readonly step: string;
  readonly atMs: number;
  readonly users: readonly Pod[];
  /** By UID. A pod's volumes never change. */
  readonly known: ReadonlyMap<string | undefined, boolean>;
}

/** Finds the pods that use one driver's volumes, on the nodes that are being drained. */
export class VolumeUsers {
  readonly #client: Client;
  #readings = new Map<string, Reading>();

  constructor(client: Client) {
    this.#client = client;
  }

  /** By node. The first answer for each step is fresh, and later ones are shared for a moment. */
  async on(
    entries: readonly { readonly node: string; readonly step: string }[],
    driverNames: readonly string[],
    signal: AbortSignal,
  ): Promise<Map<string, readonly Pod[]>> {
    const readings = await Promise.all(
      entries.map(async (it) => [it.node, await this.#read(it, driverNames, signal)] as const),
    );
    this.#readings = new Map(readings);
    return new Map(readings.map(([node, { users }]) => [node, users]));
  }

  async #read(
    { node, step }: { readonly node: string; readonly step: string },
    driverNames: readonly string[],
    signal: AbortSignal,
  ): Promise<Reading> {
    const last = this.#readings.get(node);
    const atMs = this.#client.clock.monotonic();
    if (last?.step === step && atMs - last.atMs < DRAIN_RECHECK_MS) return last;
    const fieldSelector = `spec.nodeName=${node}`;
    const { items } = await this.#client.list(pods, { fieldSelector, signal });
    const known = new Map<string | undefined, boolean>();
    for (const pod of items.filter((it) => !hasEnded(it) && !it.metadata.labels?.[PROBE_OF])) {
      const { uid } = pod.metadata;
      known.set(uid, last?.known.get(uid) ?? (await this.#uses(pod, driverNames, signal)));
    }
    return { step, atMs, known, users: items.filter(({ metadata }) => known.get(metadata.uid)) };
  }

  async #uses(pod: Pod, driverNames: readonly unknown[], signal: AbortSignal): Promise<boolean> {
    const { namespace } = pod.metadata;
    const drivers = driversOfPod(pod);
    for (const claimName of claimsUsedBy(pod)) {
      const ref = { namespace, name: claimName };
      const name = (await this.#client.find(persistentVolumeClaims, ref, { signal }))?.spec
        ?.volumeName;
      const volume = name && (await this.#client.find(persistentVolumes, { name }, { signal }));
      if (volume) drivers.push(...driversOfVolume(volume));
    }
    return drivers.some((it) => driverNames.includes(it));
  }
}
