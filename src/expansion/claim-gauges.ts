import type { Sample } from '../base/metrics.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { cachesOf } from './caches.js';
import { areBound } from './fields.js';
import type { VolumePlugin } from './plugin.js';

const labelNames = ['driver', 'state'];

/** One kind of work that a resizer does for claims. */
export interface GaugedWork {
  readonly count: { readonly name: string; readonly help: string };
  readonly oldest: { readonly name: string; readonly help: string };
  readonly states: readonly string[];
  isUnfinished(claim: PersistentVolumeClaim): boolean;
  /** Of an unfinished claim. */
  stateOf(claim: PersistentVolumeClaim, volumeName: string): string | undefined;
  /** When the work began, if the claim says. */
  startOf(claim: PersistentVolumeClaim): number | undefined;
}

interface Unfinished {
  readonly driver: string;
  readonly state: string | undefined;
  readonly ageMs: number;
}

/**
 * Publishes the number and the age of the plugins' unfinished claims, with a zero for every empty
 * state, until the returned function is called. Ages come from the claims' conditions, so they
 * survive a restart; a claim without any counts from when this process saw it so.
 */
export function publishClaimGauges(
  runtime: Runtime,
  plugins: readonly VolumePlugin[],
  work: GaugedWork,
): () => void {
  const { clock, metrics } = runtime;
  const { claims, volumes } = cachesOf(runtime);
  const unmarkedSinceMs = new Map<string | undefined, number>();

  function* unfinished(): Iterable<Unfinished> {
    for (const claim of claims.list()) {
      const volumeName = work.isUnfinished(claim) && claim.spec?.volumeName;
      const volume = volumeName ? volumes.get(volumeName) : undefined;
      if (!volumeName || !volume || !areBound(claim, volume)) continue;
      const plugin = plugins.find((candidate) => candidate.supports(volume, claim));
      if (!plugin) continue;
      const sinceMs = work.startOf(claim) ?? unmarkedSinceMs.get(claim.metadata.uid) ?? clock.now();
      const state = work.stateOf(claim, volumeName);
      yield { driver: plugin.name, state, ageMs: clock.now() - sinceMs };
    }
  }

  function sample(measure: (group: Unfinished[]) => number): Sample[] {
    const all = [...unfinished()];
    return plugins.flatMap(({ name: driver }) =>
      [...new Set(work.states)].map((state) => ({
        labels: { driver, state },
        value: measure(all.filter((it) => it.driver === driver && it.state === state)),
      })),
    );
  }

  const cleanUps = [
    claims.subscribe(({ type, object: claim }) => {
      const { uid } = claim.metadata;
      const isUnmarked =
        type !== 'deleted' && work.isUnfinished(claim) && work.startOf(claim) === undefined;
      if (!isUnmarked) unmarkedSinceMs.delete(uid);
      else if (!unmarkedSinceMs.has(uid)) unmarkedSinceMs.set(uid, clock.now());
    }),
    metrics.gauge({ ...work.count, labelNames }, () => sample((group) => group.length)),
    metrics.gauge({ ...work.oldest, labelNames }, () =>
      sample((group) => group.reduce((most, { ageMs }) => Math.max(most, ageMs), 0) / 1000),
    ),
  ];
  return () => {
    for (const cleanUp of cleanUps) cleanUp();
  };
}
