import { keyOf } from '../kube/object.js';
import { parseQuantity } from '../kube/quantity.js';
import { startNodeWith, type SimulatedNode } from '../testing/simulated-node.js';
import { apiPodSource, type PodSource } from '../testing/simulated-node/pod-source.js';
import { withPacedMovers } from './movers.js';
import { archive } from './objects.js';
import type { Backend } from './sidecars.js';

/** The tour's one node. The archive holds the same on whichever volume it is. */
export async function startTourNode(name: string, backend: Backend): Promise<SimulatedNode> {
  const { client, driver } = backend;
  const source: PodSource = {
    ...apiPodSource(client),
    useOf: (claim) =>
      keyOf(claim) === keyOf(archive.claim) ? { usedBytes: parseQuantity(archive.used) } : {},
  };
  const node: SimulatedNode = await startNodeWith(
    withPacedMovers(source, backend, ({ metadata }) => node.fileSystemOf(metadata) ?? {}),
    { client, name, drivers: [driver], intervalMs: 250 },
  );
  return node;
}
