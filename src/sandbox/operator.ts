import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../base/errors.js';
import { expansionRules } from '../expansion/rbac.js';
import { defaultFeatures, featureNamed, namesOf } from '../features.js';
import { kubeletReaderRules, kubeletSourceRules, kubeletTokenRules } from '../growth/usage/rbac.js';
import { admissionPolicies, admissionPolicyBindings } from '../kube/admission.js';
import type { KubeObject } from '../kube/object.js';
import { roleBindings, roles } from '../kube/resources.js';
import { readDocuments, type Manifest } from '../kube/yaml/documents.js';
import { leaseRules } from '../leases/rbac.js';
import { moveLeaseRules, MOVES_LEASE } from '../moves/election.js';
import { renderHoldPolicy } from '../moves/hold-policy.js';
import type { ControlPlane } from '../testing/control-plane.js';
import type { Workspace } from '../testing/control-plane/workspace.js';
import { installCrds } from '../testing/install-crds.js';
import { runProgram } from '../testing/run-program.js';
import { KUBELET_READER } from '../growth/installation.js';
import { MOVER_IMAGE } from './movers.js';
import { STOWAGE_NAMESPACE } from './objects.js';
import type { VitalProgram } from './supervision.js';

export const KUBELET_CA_FILE = 'kubelet-ca.crt';

const OPERATOR = { namespace: STOWAGE_NAMESPACE, name: 'stowage' };

/** The script of the `stowage` program that this process is. */
export const stowageScript = process.argv[1] ?? 'stowage';

/** Installs what `stowage crds` prints, as an administrator does. */
export async function installOwnCrds(plane: ControlPlane, signal: AbortSignal): Promise<void> {
  const { code, stdout, stderr } = await runProgram(process.execPath, [stowageScript, 'crds'], {
    signal,
  });
  if (code !== 0) {
    const [cause] = stderr.trim().split('\n');
    throw new UserError(`stowage crds failed: ${cause || `exit code ${code}`}`);
  }
  const crds = readDocuments(stdout, 'stowage crds').map(
    ({ object }) => object as Manifest & KubeObject,
  );
  await installCrds(plane.client, crds, { signal });
}

/** What moves need beside their CRD and their role. Resolves to false where Kubernetes is too old. */
export async function prepareMoves(
  { client }: ControlPlane,
  signal: AbortSignal,
): Promise<boolean> {
  if (!(await client.serves(admissionPolicies, { signal }))) return false;
  for (const object of renderHoldPolicy({})) {
    const isPolicy = object.kind === admissionPolicies.kind;
    await client.create(isPolicy ? admissionPolicies : admissionPolicyBindings, object, { signal });
  }
  const metadata = MOVES_LEASE;
  const roleRef = { apiGroup: roles.group, kind: roles.kind, name: metadata.name };
  const subjects = [{ kind: 'ServiceAccount', ...OPERATOR }];
  await client.create(roles, { metadata, rules: moveLeaseRules }, { signal });
  await client.create(roleBindings, { metadata, roleRef, subjects }, { signal });
  return true;
}

interface OperatorSettings {
  readonly runsMoves: boolean;
  readonly csiAddress: string;
  readonly kubeletCa: string;
  readonly usageIntervalMs: number;
}

/** Starts the real `stowage run`, with only the rights that its controllers ask for. */
export async function startOperator(
  plane: ControlPlane,
  workspace: Workspace,
  { csiAddress, kubeletCa, usageIntervalMs, runsMoves }: OperatorSettings,
): Promise<VitalProgram> {
  const features = [...defaultFeatures, ...(runsMoves ? [featureNamed('moves')] : [])];
  const caFile = join(workspace.directory, KUBELET_CA_FILE);
  await writeFile(caFile, kubeletCa);
  await plane.createAccount({
    namespace: STOWAGE_NAMESPACE,
    name: KUBELET_READER,
    clusterRules: kubeletReaderRules,
  });
  const { kubeconfig } = await plane.createAccount({
    ...OPERATOR,
    clusterRules: [
      ...(await Promise.all(features.map((feature) => feature.rules()))).flat(),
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
    `--controllers=${namesOf(features).join()}`,
    ...(runsMoves ? [`--mover-image=${MOVER_IMAGE}`] : []),
    `--csi-address=${csiAddress}`,
    `--usage-interval=${usageIntervalMs}ms`,
    `--kubelet-ca=${caFile}`,
    `--kubelet-service-account=${KUBELET_READER}`,
  ]);
  return { name: 'stowage run', logFile: program.logFile, ending: () => program.ending() };
}
