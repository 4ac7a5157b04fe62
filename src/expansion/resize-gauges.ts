import type { Sample } from '../base/metrics.js';
import { resizeStartOf } from '../claims/claim.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { cachesOf } from './caches.js';
import { asksForMore, phaseOf, type Observations, type ResizePhase } from '../claims/phase.js';
import { areBound } from './fields.js';
import type { VolumePlugin } from './plugin.js';

/** The `state` label of each phase. */
const STATES: Readonly<Record<ResizePhase, string>> = {
  Requested: 'waiting',
  RequestChanged: 'waiting',
  Growing: 'in-progress',
  Failing: 'error',
  Infeasible: 'infeasible',
  InUse: 'in-use',
  NodePending: 'node-pending',
  NodeGrowing: 'node-pending',
  NodeFailing: 'node-error',
  NodeInfeasible: 'node-infeasible',
};
const labelNames = ['driver', 'state'];

interface Resize {
  readonly driver: string;
  readonly state: string;
  readonly ageMs: number;
}

/** The `state` label of a claim that asks for more than it has. */
export function gaugeStateOf(claim: PersistentVolumeClaim, seen: Observations): string {
  return STATES[phaseOf(claim, seen)];
}

/**
 * Publishes the number and the age of the plugins' unfinished resizes, with a zero for every empty
 * state, until the returned function is called. Ages come from the claims' conditions, so they
 * survive a restart; a claim without any counts from when this process saw it so.
 */
export function publishResizeGauges(
  runtime: Runtime,
  plugins: readonly VolumePlugin[],
  observe: (volumeName: string) => Observations,
): () => void {
  const { clock, metrics } = runtime;
  const { claims, volumes } = cachesOf(runtime);
  const unmarkedSinceMs = new Map<string | undefined, number>();

  function* resizes(): Iterable<Resize> {
    for (const claim of claims.list()) {
      const volumeName = asksForMore(claim) && claim.spec?.volumeName;
      const volume = volumeName ? volumes.get(volumeName) : undefined;
      if (!volumeName || !volume || !areBound(claim, volume)) continue;
      const plugin = plugins.find((candidate) => candidate.supports(volume, claim));
      if (!plugin) continue;
      const sinceMs =
        resizeStartOf(claim) ?? unmarkedSinceMs.get(claim.metadata.uid) ?? clock.now();
      const state = gaugeStateOf(claim, observe(volumeName));
      yield { driver: plugin.name, state, ageMs: clock.now() - sinceMs };
    }
  }

  function sample(measure: (group: Resize[]) => number): Sample[] {
    const all = [...resizes()];
    return plugins.flatMap(({ name: driver }) =>
      [...new Set(Object.values(STATES))].map((state) => ({
        labels: { driver, state },
        value: measure(all.filter((resize) => resize.driver === driver && resize.state === state)),
      })),
    );
  }

  const cleanUps = [
    claims.subscribe(({ type, object: claim }) => {
      const { uid } = claim.metadata;
      const isUnmarked =
        type !== 'deleted' && asksForMore(claim) && resizeStartOf(claim) === undefined;
      if (!isUnmarked) unmarkedSinceMs.delete(uid);
      else if (!unmarkedSinceMs.has(uid)) unmarkedSinceMs.set(uid, clock.now());
    }),
    metrics.gauge(
      {
        name: 'stowage_resize_claims',
        help: 'Claims that ask for more than they have, by state.',
        labelNames,
      },
      () => sample((group) => group.length),
    ),
    metrics.gauge(
      {
        name: 'stowage_resize_oldest_seconds',
        help: 'Time since the oldest resize that is now in this state began.',
        labelNames,
      },
      () => sample((group) => group.reduce((most, { ageMs }) => Math.max(most, ageMs), 0) / 1000),
    ),
  ];
  return () => {
    for (const cleanUp of cleanUps) cleanUp();
  };
}
