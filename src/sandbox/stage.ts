import { runSupported } from '../base/runnable.js';
import { startControlPlane, type ControlPlane } from '../testing/control-plane.js';
import { Workspace } from '../testing/control-plane/workspace.js';
import { startTestDriver, type TestDriver } from '../testing/csi-driver.js';
import { DRIVER_NAME } from './objects.js';
import { NotObservedError } from './observe.js';
import { installOwnCrds, prepareMoves, startOperator } from './operator.js';
import { doing, heading, seen, showLogEnd } from './output.js';
import type { Simulation } from './simulation.js';
import { supervise, type VitalProgram } from './supervision.js';

/** Everything that the tour or the demo plays on. */
export interface Stage {
  readonly plane: ControlPlane;
  readonly driver: TestDriver;
  /** The authorities that signed the nodes' certificates, in PEM. */
  readonly kubeletCa: string;
  /** A private folder, removed at the end. */
  readonly directory: string;
  /** The log of `stowage run`. */
  readonly logFile: string;
  /** False before Kubernetes 1.30. */
  readonly runsMoves: boolean;
  /** Aborts on an interrupt, and when a program dies. */
  readonly signal: AbortSignal;
}

/** What differs between the tour and the demo. */
export interface Scene {
  readonly controllerManagerArgs?: readonly string[];
  /** The time between two readings of usage, in the operator and on the page. */
  readonly usageIntervalMs: number;
  startNodes(plane: ControlPlane, driver: TestDriver): Promise<Simulation>;
  /** Reports a step only once it has observed it. */
  play(stage: Stage, simulation: Simulation): Promise<void>;
}

/** Sets the stage up, plays the scene on it, and takes all of it down again whatever happened. */
export async function withStage(scene: Scene, signal: AbortSignal): Promise<void> {
  heading('Starting the cluster');
  const plane = await startControlPlane({
    controllerManager: true,
    controllerManagerArgs: scene.controllerManagerArgs ?? [],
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
    await runSupported([supervisor], (stop) => playOn(site, scene, stop), signal);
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
  scene: Scene,
  signal: AbortSignal,
): Promise<void> {
  const { directory } = workspace;
  const parts: { stop(): Promise<void> }[] = [];
  try {
    const driver = await startTestDriver({
      name: DRIVER_NAME,
      directory,
      nodeExpansionRequired: true,
      modify: true,
    });
    parts.push(driver);
    seen('A small CSI driver serves gRPC and keeps each volume as a sparse file');

    const simulation = await scene.startNodes(plane, driver);
    parts.push(simulation);
    const kubeletCa = simulation.nodes.map(({ kubelet }) => kubelet.ca).join('\n');

    heading('Starting Stowage');
    const [runsMoves] = await Promise.all([
      prepareMoves(plane, signal),
      installOwnCrds(plane, signal),
    ]);
    seen('The CRDs from `stowage crds` are established');
    signal.throwIfAborted();
    const operator = await startOperator(plane, workspace, {
      csiAddress: driver.address,
      kubeletCa,
      runsMoves,
      usageIntervalMs: scene.usageIntervalMs,
    });
    programs.push(operator);
    doing('Starting `stowage run`, with only the rights that it needs');

    const { logFile } = operator;
    const stage = { plane, driver, kubeletCa, directory, logFile, runsMoves, signal };
    await scene.play(stage, simulation).catch(async (error: unknown) => {
      if (error instanceof NotObservedError) await showLogEnd(operator.name, operator.logFile);
      throw error;
    });
  } finally {
    await Promise.all(parts.map((part) => part.stop()));
  }
}
