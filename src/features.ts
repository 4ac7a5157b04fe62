import type { Feature } from './feature.js';
import type { KubeObject } from './kube/object.js';

const descriptors = await Promise.all([
  import('./drivers/feature.js'),
  import('./ebs/feature.js'),
  import('./growth/feature.js'),
  import('./ceph/feature.js'),
  import('./moves/feature.js'),
]);

/** In the order in which commands print them. */
export const features: readonly Feature[] = descriptors.map(({ feature }) => feature);

/** Those that `stowage run` starts without `--controllers`. */
export const defaultFeatures: readonly Feature[] = features.filter(({ isOptIn }) => !isOptIn);

export function featureNamed(name: string): Feature {
  const found = features.find((feature) => feature.name === name);
  if (found) return found;
  throw new Error(`There is no controller "${name}"; choose from ${namesOf(features).join(', ')}.`);
}

export function namesOf(chosen: readonly Feature[]): string[] {
  return chosen.map(({ name }) => name);
}

/** Every CRD that these features may use. */
export async function crdsOf(chosen: readonly Feature[]): Promise<KubeObject[]> {
  const kinds = await Promise.all(
    chosen.map(async (feature) => [
      ...(await feature.kinds()),
      ...((await feature.optionalKinds?.()) ?? []),
    ]),
  );
  return kinds.flat().map(({ crd }) => crd);
}
