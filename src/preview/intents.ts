import type { Environment } from '../drivers/manifests/render.js';
import { features } from '../features.js';
import { keyOf } from '../kube/object.js';
import { resourceName } from '../kube/resource.js';
import { configMaps } from '../kube/resources.js';
import type { ClusterSnapshot } from './cluster-snapshot.js';
import type { Intent } from './intent.js';

/** What one feature's operator would do for its resources. */
export type Preview = (snapshot: ClusterSnapshot, environment: Environment) => Promise<Intent[]>;

/** What the operator wants for every resource. What stands in the way goes to `snapshot.problems`. */
export async function intentsOf(
  snapshot: ClusterSnapshot,
  environment: Environment,
): Promise<Intent[]> {
  const intents: Intent[] = [];
  for (const feature of features) {
    const preview = await feature.preview?.();
    if (!preview) continue;
    const failure = `could not read ${resourceName(feature.resource)}, or what they need`;
    intents.push(
      ...((await snapshot.attempt(failure, () => preview(snapshot, environment))) ?? []),
    );
  }
  if (snapshot.problems.size === 0) {
    for (const { object } of snapshot.unused(configMaps)) {
      snapshot.note(`ConfigMap ${keyOf(object)} is passed over: no resource names it`);
    }
  }
  return intents;
}
