import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../base/errors.js';
import { expansionRules } from '../expansion/rbac.js';
import { defaultFeatures } from '../features.js';
import { kubeletReaderRules, kubeletSourceRules, kubeletTokenRules } from '../growth/usage/rbac.js';
import { customResourceDefinitions } from '../kube/resources.js';
import { leaseRules } from '../leases/rbac.js';
import { findCondition } from '../runtime/conditions.js';
import type { ControlPlane } from '../testing/control-plane.js';
import type { Workspace } from '../testing/control-plane/workspace.js';
import { runProgram, type ProgramResult } from '../testing/run-program.js';
import { KUBELET_READER } from '../growth/installation.js';
import { STOWAGE_NAMESPACE } from './objects.js';
import { observe } from './observe.js';
import type { VitalProgram } from './supervision.js';

export const KUBELET_CA_FILE = 'kubelet-ca.crt';

/** The script of the `stowage` program that this process is. */
const stowageScript = process.argv[1] ?? 'stowage';

/** Does what an administrator does: `stowage crds | kubectl apply -f -`. */
export async function installCrds(plane: ControlPlane, signal: AbortSignal): Promise<void> {
  const crds = await runProgram(process.execPath, [stowageScript, 'crds'], { signal });
  const input = outputOf('stowage crds', crds);
  outputOf('kubectl apply', await plane.kubectl(['apply', '--server-side', '-f', '-'], { input }));

  // `kubectl wait` fails at once on a CRD so new that its conditions are still null.
  const read = async (): Promise<number> => {
    const { items } = await plane.client.list(customResourceDefinitions, { signal });
    return items.filter(
      ({ status }) => findCondition(status?.conditions, 'Established')?.status !== 'True',
    ).length;
  };
  await observe({ what: 'the number of CRDs that are not established', read, expected: 0 }, signal);
}

/** Starts the real `stowage run`, with only the rights that its controllers ask for. */
export async function startOperator(
  plane: ControlPlane,
  workspace: Workspace,
  { csiAddress, kubeletCa }: { csiAddress: string; kubeletCa: string },
): Promise<VitalProgram> {
  const caFile = join(workspace.directory, KUBELET_CA_FILE);
  await writeFile(caFile, kubeletCa);
  await plane.createAccount({
    namespace: STOWAGE_NAMESPACE,
    name: KUBELET_READER,
    clusterRules: kubeletReaderRules,
  });
  const { kubeconfig } = await plane.createAccount({
    namespace: STOWAGE_NAMESPACE,
    name: 'stowage',
    clusterRules: [
      ...(await Promise.all(defaultFeatures.map((feature) => feature.rules()))).flat(),
      ...expansionRules,
      ...kubeletSourceRules,
    ],
    rules: [...leaseRules, ...kubeletTokenRules(KUBELET_READER)],
  });
  const program = workspace.spawn(process.execPath, [
    stowageScript,
    'run',
    `--kubeconfig=${kubeconfig}`,
    `--namespace=${STOWAGE_NAMESPACE}`,
    `--csi-address=${csiAddress}`,
    '--usage-interval=500ms',
    `--kubelet-ca=${caFile}`,
    `--kubelet-service-account=${KUBELET_READER}`,
  ]);
  return { name: 'stowage run', logFile: program.logFile, ending: () => program.ending() };
}

function outputOf(command: string, { code, stdout, stderr }: ProgramResult): string {
  if (code === 0) return stdout;
  const [cause] = stderr.trim().split('\n');
  throw new UserError(`${command} failed: ${cause || `exit code ${code}`}`);
}
