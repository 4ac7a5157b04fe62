import { realpathSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { runSupported } from '../base/runnable.js';
import { ClusterState, type ClusterStateOptions } from '../inspect/cluster-state.js';
import { Details, type PastReader } from './details.js';
import { Feed } from './feed.js';
import { followPeaks, type PeakReader } from './peaks.js';
import { servePage } from './server.js';
import type { Client } from '../kube/client.js';

export interface PageOptions extends ClusterStateOptions {
  readonly port: number;
  /** The time between measurements. */
  readonly intervalMs: number;
  /** A short sentence for the header, such as that the cluster is simulated. */
  readonly notice?: string | undefined;
  /** Added to suggested commands, so that they reach the same cluster. */
  readonly clusterWords?: readonly string[];
  /** What stands for `stowage` in them. */
  readonly programWords?: readonly string[];
  readonly readPast?: PastReader | undefined;
  readonly readPeaks?: PeakReader | undefined;
  /** The folder with the page's files. Default: the bundle's, which is beside the program. */
  readonly assets?: URL;
  readonly onListening: (url: string) => void | Promise<void>;
}

/** Serves the web page until `signal` aborts. */
export async function runPage(
  client: Client,
  options: PageOptions,
  signal: AbortSignal,
): Promise<void> {
  const {
    port,
    notice,
    clusterWords = [],
    programWords = ['stowage'],
    readPast,
    readPeaks,
  } = options;
  const state = await ClusterState.create(client, { ...options, hasWaste: true });
  const about = { server: client.connection.server, scope: scopeOf(options), notice };
  const feed = new Feed(state, { ...about, invocation: { programWords, clusterWords } });
  const details = new Details(state, feed, readPast, signal);
  const assets =
    options.assets ?? new URL('ui/', pathToFileURL(realpathSync(process.argv[1] ?? '')));
  const server = await servePage({ feed, details }, { port, assets });
  try {
    await options.onListening(server.url);
    const peaks = async (stop: AbortSignal): Promise<void> => {
      if (readPeaks) await followPeaks(client.clock, readPeaks, (it) => feed.usePeaks(it), stop);
    };
    await runSupported([{ run: peaks }], (stop) => feed.run(options.intervalMs, stop), signal);
  } finally {
    server.close();
  }
}

function scopeOf({ claims: { namespace, labelSelector } = {} }: PageOptions): string | undefined {
  const parts = [namespace && `namespace ${namespace}`, labelSelector && `labels ${labelSelector}`];
  return parts.filter(Boolean).join(', ') || undefined;
}
