import type { Sample } from '../base/metrics.js';
import { hasCondition, resizeStartOf } from '../claims/claim.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Runtime } from '../runtime/runtime.js';
import { cachesOf } from './caches.js';
import { asksForMore } from '../claims/phase.js';
import { areBound } from './fields.js';
import type { VolumePlugin } from './plugin.js';
import { stageOf } from '../claims/stage.js';

const STATES = [
  'waiting',
  'in-progress',
  'error',
  'infeasible',
  'in-use',
  'node-pending',
  'node-error',
  'node-infeasible',
] as const;
const labelNames = ['driver', 'state'];

/** What this process knows about a resize that its claim does not show. */
export interface Observations {
  readonly hasFailed?: boolean | undefined;
  readonly isInUse?: boolean | undefined;
}

interface Resize {
  readonly driver: string;
  readonly state: (typeof STATES)[number];
  readonly ageMs: number;
}

/** The `state` label of a claim that asks for more than it has. */
export function gaugeStateOf(claim: PersistentVolumeClaim, seen: Observations): Resize['state'] {
  const state = stageOf(claim);
  if (state === 'ControllerResizeInfeasible') return 'infeasible';
  if (state === 'NodeResizeInfeasible') return 'node-infeasible';
  if (seen.isInUse) return 'in-use';
  if (seen.hasFailed || hasCondition(claim, 'ControllerResizeError')) return 'error';
  if (state === 'ControllerResizeInProgress') return 'in-progress';
  if (hasCondition(claim, 'NodeResizeError')) return 'node-error';
  return state?.startsWith('NodeResize') ? 'node-pending' : 'waiting';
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
      STATES.map((state) => ({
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
