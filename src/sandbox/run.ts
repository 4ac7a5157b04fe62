import { UserError } from '../base/errors.js';
import { KubeletUsageSource } from '../growth/usage/kubelet.js';
import { Client } from '../kube/client.js';
import type { Access } from '../testing/control-plane.js';
import { runPage, type PageOptions } from '../ui/page.js';
import { writeCommands, type Commands } from './commands.js';
import { checkDemo } from './demo/check.js';
import { demo, DEMO_NOTICE } from './demo/demo.js';
import { demoHints } from './demo/hints.js';
import { printHints, type Hints } from './hints.js';
import { say } from './output.js';
import type { Simulation } from './simulation.js';
import { withStage, type Scene, type Stage } from './stage.js';
import { tourHints } from './tour-hints.js';
import { tour } from './tour.js';

/** An administrator with a token, since the simulated kubelet takes no certificate. */
const VISITOR = {
  namespace: 'default',
  name: 'visitor',
  clusterRules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }],
};

export interface SandboxOptions {
  /** Fill the cluster with simulated workloads, in place of the tour. */
  readonly demo: boolean;
  /** Exit after the tour or the demo's setup. */
  readonly once: boolean;
}

/** What the user gets once the scene has played. */
interface Handover {
  readonly hints: (commands: Commands, stage: Stage) => Hints;
  readonly notice?: string;
  /** The time between two measurements on the page. */
  readonly intervalMs: number;
  /** What `once` does in its place. */
  readonly check?: (commands: Commands, stage: Stage) => Promise<void>;
}

const AFTER_TOUR: Handover = { hints: tourHints, intervalMs: 2000 };
const AFTER_DEMO: Handover = {
  hints: demoHints,
  intervalMs: 5000,
  notice: DEMO_NOTICE,
  check: checkDemo,
};

/**
 * Runs a local cluster with Stowage at work in it, until `signal` aborts. With `once`, it resolves
 * only if every step was observed. However it ends, no process or file remains.
 */
export async function sandbox(options: SandboxOptions, signal: AbortSignal): Promise<void> {
  const simulated = options.demo ? 'simulated nodes, workloads and usage' : 'one simulated node';
  say(`Stowage sandbox: a real Kubernetes control plane on this machine, with ${simulated}.`);
  const run = (scene: Scene, handover: Handover): Promise<void> => {
    const play = async (stage: Stage, simulation: Simulation): Promise<void> => {
      await scene.play(stage, simulation);
      const visitor = await stage.plane.createAccount(VISITOR);
      const commands = await writeCommands(stage, visitor.kubeconfig);
      if (options.once) await handover.check?.(commands, stage);
      else await stayUp(stage, visitor, handover.hints(commands, stage), handover);
    };
    return withStage({ ...scene, play }, signal);
  };
  try {
    if (options.demo) await run(demo, AFTER_DEMO);
    else await run(tour, AFTER_TOUR);
  } catch (error) {
    if (!signal.aborted) throw error;
    if (options.once) throw new UserError('The sandbox was interrupted early; run it again.');
  }
  say('\nThe sandbox has stopped, and its cluster and volumes are removed.');
}

/** The API server relays to no node on loopback, so the page asks the simulated kubelets itself. */
async function stayUp(
  stage: Stage,
  visitor: Access,
  hints: Hints,
  { notice, intervalMs }: Handover,
): Promise<void> {
  const { kubeletCa, signal } = stage;
  const client = new Client(visitor.connection);
  const page: PageOptions = {
    notice,
    // A command that is copied from the page must never reach the user's own cluster.
    clusterWords: ['--kubeconfig', visitor.kubeconfig],
    sourceFor: (runtime) => new KubeletUsageSource(runtime, { ca: kubeletCa }),
    port: 0,
    intervalMs,
    onListening: (url) => printHints(hints, stage, url),
  };
  await runPage(client, page, signal).finally(() => client.close());
}
