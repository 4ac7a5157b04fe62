import { realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { ClusterState, type ClusterStateOptions } from '../inspect/cluster-state.js';
import { Feed } from './feed.js';
import { servePage } from './server.js';
import type { Client } from '../kube/client.js';

export interface PageOptions extends ClusterStateOptions {
  readonly port: number;
  /** The time between measurements. */
  readonly intervalMs: number;
  /** A short sentence for the header, such as that the cluster is simulated. */
  readonly notice?: string | undefined;
  readonly onListening: (url: string) => void | Promise<void>;
}

/** Serves the web page until `signal` aborts. */
export async function runPage(
  client: Client,
  options: PageOptions,
  signal: AbortSignal,
): Promise<void> {
  const feed = new Feed(await ClusterState.create(client, options));
  // The bundle has the page's files beside the program.
  const assets = new URL('ui/', pathToFileURL(realpathSync(process.argv[1] ?? '')));
  const server = await servePage(feed, { port: options.port, assets });
  try {
    await options.onListening(server.url);
    await feed.run(options.intervalMs, signal);
  } finally {
    server.close();
  }
}
