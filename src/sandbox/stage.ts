import { runSupported } from '../base/runnable.js';
import { startControlPlane, type ControlPlane } from '../testing/control-plane.js';
import { Workspace } from '../testing/control-plane/workspace.js';
import { startTestDriver, type TestDriver } from '../testing/csi-driver.js';
import { startSimulatedNode, type SimulatedNode } from '../testing/simulated-node.js';
import { DRIVER_NAME } from './objects.js';
import { NotObservedError } from './observe.js';
import { installOwnCrds, startOperator } from './operator.js';
import { doing, heading, seen, showLogEnd } from './output.js';
import { supervise, type VitalProgram } from './supervision.js';

/** Everything that the tour plays on. */
export interface Stage {
  readonly plane: ControlPlane;
  readonly driver: TestDriver;
  readonly node: SimulatedNode;
  /** A private folder, removed at the end. */
  readonly directory: string;
  /** The log of `stowage run`. */
  readonly logFile: string;
  /** Aborts on an interrupt, and when a program dies. */
  readonly signal: AbortSignal;
}

type Play = (stage: Stage) => Promise<void>;

/** Sets the stage up, runs `play` on it, and takes all of it down again whatever happened. */
export async function withStage(play: Play, signal: AbortSignal): Promise<void> {
  heading('Starting the cluster');
  const plane = await startControlPlane({
    controllerManager: true,
    scheduler: true,
    onProgress: doing,
    signal,
  });
  let workspace: Workspace | undefined;
  try {
    seen(`The control plane is up at ${plane.connection.server}, with TLS and authentication`);
    workspace = new Workspace();
    const programs: VitalProgram[] = plane.processes();
    const site = { plane, workspace, programs };
    const supervisor = { run: (ended: AbortSignal) => supervise(programs, ended) };
    await runSupported([supervisor], (stop) => playOn(site, play, stop), signal);
  } finally {
    await Promise.all([workspace?.close(), plane.stop()]);
  }
}

async function playOn(
  {
    plane,
    workspace,
    programs,
  }: { plane: ControlPlane; workspace: Workspace; programs: VitalProgram[] },
  play: Play,
  signal: AbortSignal,
): Promise<void> {
  const { directory } = workspace;
  const parts: { stop(): Promise<void> }[] = [];
  try {
    const driver = await startTestDriver({
      name: DRIVER_NAME,
      directory,
      nodeExpansionRequired: true,
    });
    parts.push(driver);
    seen('A small CSI driver serves gRPC and keeps each volume as a sparse file');

    const node = await startSimulatedNode({
      client: plane.client,
      drivers: [driver],
      intervalMs: 250,
    });
    parts.push(node);
    seen(`Node ${node.name} stands in for kubelet: it reports pods as running, but runs nothing`);

    heading('Starting Stowage');
    await installOwnCrds(plane, signal);
    seen('The CRDs from `stowage crds` are established');
    signal.throwIfAborted();
    const operator = await startOperator(plane, workspace, {
      csiAddress: driver.address,
      kubeletCa: node.kubelet.ca,
    });
    programs.push(operator);
    doing('Starting `stowage run`, with only the rights that it needs');

    await play({ plane, driver, node, directory, logFile: operator.logFile, signal }).catch(
      async (error: unknown) => {
        if (error instanceof NotObservedError) await showLogEnd(operator.name, operator.logFile);
        throw error;
      },
    );
  } finally {
    await Promise.all(parts.map((part) => part.stop()));
  }
}
