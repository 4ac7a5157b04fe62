import { UserError } from '../base/errors.js';
import { KubeletUsageSource } from '../growth/usage/kubelet.js';
import { kubeletReaderRules } from '../growth/usage/rbac.js';
import { KUBELET_READER } from '../growth/installation.js';
import { printHints } from './hints.js';
import { say } from './output.js';
import { withStage, type Stage } from './stage.js';
import { runTour } from './tour.js';
import { runPage, type PageOptions } from '../ui/page.js';

export interface SandboxOptions {
  /** Exit after the tour. */
  readonly once: boolean;
}

/**
 * Runs a local cluster with Stowage at work in it, until `signal` aborts. With `once`, it resolves
 * only if every step of the tour was observed. However it ends, no process or file remains.
 */
export async function sandbox({ once }: SandboxOptions, signal: AbortSignal): Promise<void> {
  say('Stowage sandbox: a real Kubernetes control plane on this machine, with one simulated node.');
  try {
    await withStage(async (stage) => {
      await runTour(stage);
      if (!once) await stayUp(stage);
    }, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    if (once) throw new UserError('The tour was interrupted before its end; run it again.');
  }
  say('\nThe sandbox has stopped, and its cluster and volumes are removed.');
}

/** The API server relays to no node on loopback, so the page asks the simulated kubelet itself. */
async function stayUp(stage: Stage): Promise<void> {
  const { client } = stage.plane;
  const { namespace } = client.connection;
  await stage.plane.createAccount({
    namespace,
    name: KUBELET_READER,
    clusterRules: kubeletReaderRules,
  });
  const kubelet = { ca: stage.node.kubelet.ca, serviceAccount: KUBELET_READER };
  const sourceFor: PageOptions['sourceFor'] = (runtime) => new KubeletUsageSource(runtime, kubelet);
  const onListening = (url: string): Promise<void> => printHints(stage, url);
  await runPage(client, { sourceFor, port: 0, intervalMs: 2000, onListening }, stage.signal);
}
