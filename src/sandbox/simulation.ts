import { sleep } from '../base/clock.js';
import { runAll } from '../base/runnable.js';
import type { Client } from '../kube/client.js';
import type { TestDriver } from '../testing/csi-driver.js';
import type { SimulatedNode } from '../testing/simulated-node.js';
import { createCaches, type Caches } from './caches.js';
import type { Backend } from './sidecars.js';

const INTERVAL_MS = 500;

/** The simulated part of a cluster. */
export interface Simulation {
  readonly caches: Caches;
  readonly nodes: readonly SimulatedNode[];
  stop(): Promise<void>;
}

export interface SimulationOptions {
  readonly nodeNames: readonly string[];
  readonly startNode: (name: string, backend: Backend) => Promise<SimulatedNode>;
  /** The writes that are due in this round. */
  readonly writesOf: (backend: Backend) => Promise<unknown>[];
}

/** Plays the kubelets, the driver's provisioner and attacher, and the programs that write. */
export async function startSimulation(
  client: Client,
  driver: TestDriver,
  { nodeNames, startNode, writesOf }: SimulationOptions,
): Promise<Simulation> {
  const { clock } = client;
  const caches = createCaches(client);
  const backend: Backend = {
    client,
    driver,
    caches,
    disks: new Map(),
    startedAt: clock.monotonic(),
  };
  const stopping = new AbortController();
  const { signal } = stopping;
  const nodes: SimulatedNode[] = [];
  const simulate = async (): Promise<void> => {
    while (!signal.aborted) {
      // A write that fails is due again in the next round.
      await Promise.allSettled(writesOf(backend));
      await sleep(clock, INTERVAL_MS, signal);
    }
  };
  const running = runAll([...Object.values({ ...caches }), { run: simulate }], signal);
  const stop = async (): Promise<void> => {
    stopping.abort();
    await Promise.all([running, ...nodes.map((node) => node.stop())]);
  };
  try {
    for (const name of nodeNames) nodes.push(await startNode(name, backend));
  } catch (error) {
    await stop();
    throw error;
  }
  return { caches, nodes, stop };
}
