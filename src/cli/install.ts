import { Command, Option } from 'commander';
import { DEFAULT_KUBELET_DIR, parseKubeletDir } from '../agent/kubelet-dir.js';
import { UserError } from '../base/errors.js';
import type { Feature } from '../feature.js';
import { featureNamed, namesOf } from '../features.js';
import { SOURCE_NAMES } from '../growth/usage/source.js';
import type { InstallOptions } from '../install/options.js';
import { controllersOption } from './controllers.js';
import { checkRunFlags } from './install/run-flags.js';
import { argument, parseImage } from './options.js';

interface InstallFlags extends Pick<InstallOptions, 'image' | 'namespace' | 'usageSource'> {
  readonly controllers?: readonly Feature[];
  readonly owners?: readonly string[];
  readonly agentNamespace?: string;
  readonly kubeletDir?: string;
  readonly wakeKubelet?: boolean;
  readonly admissionPolicies: boolean;
  readonly cephNamespace?: string;
  readonly cephAccountPrefix?: string;
  readonly cephCrds: boolean;
  readonly cephAccounts: boolean;
  readonly moverImage?: string;
  readonly removable: boolean;
}

const EXAMPLES = `
Examples:
  stowage install --image IMAGE | kubectl apply -f -
  stowage install --image IMAGE --usage-source agent | kubectl apply -f -
  stowage install --image IMAGE --owners strimzi,cloudnative-pg | kubectl apply -f -
  stowage install --image IMAGE --controllers growth,moves | kubectl apply -f -
  stowage install --image IMAGE --controllers growth,ebs -- --kubelet-insecure-tls | kubectl apply -f -
  stowage install --image IMAGE --removable | kubectl delete -f -`;

export function installCommand(): Command {
  return new Command('install')
    .description('Print the manifests that run Stowage in a cluster')
    .argument('[run flags...]', 'after --, further flags for stowage run')
    .requiredOption(
      '--image <image>',
      'the operator’s image, which you have built and pushed',
      argument(parseImage),
    )
    .option(
      '-n, --namespace <name>',
      'Stowage’s own namespace',
      argument(parseNamespace),
      'stowage',
    )
    .addOption(controllersOption('which to install, with their CRDs and rights (default: growth)'))
    .addOption(
      new Option('--usage-source <source>', 'where growth reads usage')
        .choices(SOURCE_NAMES)
        .default('kubelet'),
    )
    .option(
      '--owners <names>',
      'the operators whose resources a policy with owners: Update may raise, such as strimzi,cloudnative-pg, or PLURAL.GROUP for your own (default: none)',
      argument(parseNames),
    )
    .option(
      '--agent-namespace <name>',
      'an existing namespace for the agents, which allows host paths (default: a new one, stowage-agent or NAMESPACE-stowage-agent)',
      argument(parseNamespace),
    )
    .option(
      '--kubelet-dir <path>',
      `kubelet’s folder on the nodes, for the agents (default: ${DEFAULT_KUBELET_DIR})`,
      argument(parseKubeletDir),
    )
    .option(
      '--wake-kubelet',
      'have kubelet do each resize’s node step at once (default: on with the source agent)',
    )
    .option('--no-wake-kubelet', 'leave the node step to kubelet’s own timer')
    .option(
      '--no-admission-policies',
      'for Kubernetes 1.29: do not limit the rights of the agents and of waking, which is then off by default',
    )
    .option(
      '--ceph-namespace <name>',
      'the existing namespace of the Ceph Drivers (default: Stowage’s own)',
      argument(parseNamespace),
    )
    .option(
      '--ceph-account-prefix <prefix>',
      'goes before the names of the Ceph pods’ accounts',
      argument(parsePrefix),
    )
    .option('--no-ceph-crds', 'leave the cluster’s Ceph CRDs as they are')
    .option('--no-ceph-accounts', 'leave the Ceph pods’ accounts and roles as they are')
    .option(
      '--mover-image <image>',
      'the image of the pods that copy data for moves (default: --image, with -mover after its name)',
      argument(parseImage),
    )
    .option(
      '--removable',
      'print only what an uninstall may delete: no CRD, namespace, driver’s account or policy for holds',
      false,
    )
    .addHelpText('after', EXAMPLES)
    .action(install);
}

async function install(extraArgs: string[], flags: InstallFlags): Promise<void> {
  const { image, namespace, usageSource, controllers: features = [featureNamed('growth')] } = flags;
  if (features.length === 0) throw new UserError('--controllers is empty; name at least one');
  const hasCephChoice = flags.cephNamespace !== undefined || flags.cephAccountPrefix !== undefined;
  if (hasCephChoice && !namesOf(features).includes('ceph')) {
    throw new UserError('the --ceph-… flags have no effect without ceph; add it to --controllers');
  }
  if (flags.moverImage !== undefined && !namesOf(features).includes('moves')) {
    throw new UserError('--mover-image has no effect without moves; add it to --controllers');
  }
  const { owners = [] } = flags;
  if (owners.length > 0 && !namesOf(features).includes('growth')) {
    throw new UserError('--owners has no effect without growth; add it to --controllers');
  }
  const hasAgent = usageSource === 'agent';
  if (hasAgent && !namesOf(features).includes('growth')) {
    throw new UserError('the source agent has no effect without growth; add it to --controllers');
  }
  if (!hasAgent && (flags.agentNamespace ?? flags.kubeletDir) !== undefined) {
    throw new UserError(
      '--agent-namespace and --kubelet-dir have no effect without the agent; give --usage-source agent',
    );
  }
  const { admissionPolicies, wakeKubelet = hasAgent && admissionPolicies } = flags;
  const agent = {
    namespace: flags.agentNamespace,
    kubeletDir: flags.kubeletDir ?? DEFAULT_KUBELET_DIR,
  };
  const { renderInstallation } = await import('../install/render.js');
  const { printManifests } = await import('./print.js');
  const ceph = {
    namespace: flags.cephNamespace ?? namespace,
    accountPrefix: flags.cephAccountPrefix,
    crds: flags.cephCrds,
    accounts: flags.cephAccounts,
  };
  const options = {
    image,
    namespace,
    features,
    usageSource,
    owners,
    wakeKubelet,
    admissionPolicies,
    agent,
    extraArgs,
    ceph,
    moves: { image: flags.moverImage },
  };
  const { lasting, removable, runFlags } = await renderInstallation(options);
  checkRunFlags(runFlags, extraArgs);
  // In reverse, so that no right outlasts the policy that limits it.
  printManifests(flags.removable ? removable.toReversed() : [...lasting, ...removable]);
  if (flags.removable) return;
  for (const note of notesOn(options)) process.stderr.write(`${note}\n`);
}

/** This command sees no cluster, and kubectl applies the rest after it has refused an object. */
function notesOn(options: InstallOptions): string[] {
  const { usageSource, wakeKubelet, admissionPolicies, features } = options;
  const hasAgent = usageSource === 'agent';
  if (admissionPolicies) {
    const note =
      'Note: these manifests need Kubernetes 1.30 or later. If kubectl does not know the kind ValidatingAdmissionPolicy, delete them again, with --removable.';
    return hasAgent || wakeKubelet || namesOf(features).includes('moves') ? [note] : [];
  }
  const warning = 'Warning: without admission policies,';
  return [
    ...(hasAgent ? [`${warning} each agent can write any node’s usage report.`] : []),
    ...(wakeKubelet ? [`${warning} Stowage can change any pod, including its images.`] : []),
  ];
}

function parseNames(text: string): string[] {
  return [...new Set(text.split(',').map((name) => name.trim()))].filter(Boolean);
}

function parsePrefix(text: string): string {
  if (/^([a-z0-9][-a-z0-9]{0,199})?$/.test(text)) return text;
  throw new Error('It must be lower-case letters, digits and "-", such as ceph-csi-operator-.');
}

function parseNamespace(text: string): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new Error('It must be at most 63 lower-case letters, digits and "-".');
}
