import { objectPath } from '../../kube/resource.js';
import { nodes } from '../../kube/resources.js';
import { Transport } from '../../kube/http/transport.js';
import type { AnyInformer } from '../../runtime/informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { UsageRequest, UsageSource } from './usage.js';
import { NodeSweep, readKubelet, type NodeSweepOptions } from './node-sweep.js';

const HINTS = { 403: 'grant get on nodes/proxy' };

export type ProxyUsageSourceOptions = NodeSweepOptions;

/** Reads usage from each kubelet through the API server. No node sees the client's credentials. */
export class ProxyUsageSource implements UsageSource {
  readonly name = 'proxy';
  readonly informers: readonly AnyInformer[];
  readonly #sweep: NodeSweep;
  // Not the client's: that would read a node's refusal whole, and obey its Retry-After.
  readonly #transport: Transport;

  constructor(runtime: Runtime, options: ProxyUsageSourceOptions = {}) {
    const { client, clock } = runtime;
    this.#transport = new Transport(client.connection);
    this.#sweep = new NodeSweep(runtime, options, ({ metadata }, signal) => {
      const prefix = objectPath(nodes, metadata, 'proxy');
      return readKubelet(this.#transport, { prefix, hints: HINTS, clock, signal });
    });
    this.informers = [this.#sweep.nodes];
  }

  collect(request: UsageRequest): Promise<void> {
    return this.#sweep.collect(request);
  }

  close(): void {
    this.#transport.close();
  }
}
