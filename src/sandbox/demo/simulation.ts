import { sleep } from '../../base/clock.js';
import { runAll } from '../../base/runnable.js';
import type { Client } from '../../kube/client.js';
import type { TestDriver } from '../../testing/csi-driver.js';
import type { SimulatedNode } from '../../testing/simulated-node.js';
import type { Nodes } from '../stage.js';
import { createCaches, type Caches } from './caches.js';
import { startKubelet, waitingPodWrites } from './kubelets.js';
import { sidecarWrites } from './sidecars.js';
import { NODE_NAMES } from './topology.js';

const INTERVAL_MS = 500;

export interface Simulation extends Nodes {
  readonly caches: Caches;
}

/** Plays the kubelets, the driver's provisioner and attacher, and the programs that write. */
export async function startSimulation(client: Client, driver: TestDriver): Promise<Simulation> {
  const { clock } = client;
  const caches = createCaches(client);
  const backend = { client, driver, caches, startedAt: clock.monotonic() };
  const stopping = new AbortController();
  const { signal } = stopping;
  const nodes: SimulatedNode[] = [];
  const simulate = async (): Promise<void> => {
    while (!signal.aborted) {
      // A write that fails is due again in the next round.
      await Promise.allSettled([...sidecarWrites(backend), ...waitingPodWrites(backend)]);
      await sleep(clock, INTERVAL_MS, signal);
    }
  };
  const running = runAll([...Object.values({ ...caches }), { run: simulate }], signal);
  const stop = async (): Promise<void> => {
    stopping.abort();
    await Promise.all([running, ...nodes.map((node) => node.stop())]);
  };
  try {
    for (const name of NODE_NAMES) nodes.push(await startKubelet(name, backend));
  } catch (error) {
    await stop();
    throw error;
  }
  return { caches, kubelet: { ca: nodes.map(({ kubelet }) => kubelet.ca).join('\n') }, stop };
}
