import { Command, Option } from 'commander';
import { UserError } from '../base/errors.js';
import type { Feature } from '../feature.js';
import { featureNamed, namesOf } from '../features.js';
import { SOURCE_NAMES } from '../growth/usage/source.js';
import type { InstallOptions } from '../install/options.js';
import { controllersOption } from './controllers.js';
import { checkRunFlags } from './install/run-flags.js';
import { argument } from './options.js';

interface InstallFlags extends Pick<InstallOptions, 'image' | 'namespace' | 'usageSource'> {
  readonly controllers?: readonly Feature[];
  readonly cephNamespace?: string;
  readonly cephAccountPrefix?: string;
  readonly cephCrds: boolean;
  readonly cephAccounts: boolean;
  readonly removable: boolean;
}

const EXAMPLES = `
Examples:
  stowage install --image IMAGE | kubectl apply -f -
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
      '--removable',
      'print only what an uninstall may delete: no CRD, namespace or driver’s account',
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
  const { renderInstallation } = await import('../install/render.js');
  const { printManifests } = await import('./print.js');
  const ceph = {
    namespace: flags.cephNamespace ?? namespace,
    accountPrefix: flags.cephAccountPrefix,
    crds: flags.cephCrds,
    accounts: flags.cephAccounts,
  };
  const options = { image, namespace, features, usageSource, extraArgs, ceph };
  const { lasting, removable, runFlags } = await renderInstallation(options);
  checkRunFlags(runFlags, extraArgs);
  printManifests(flags.removable ? removable : [...lasting, ...removable]);
}

function parseImage(text: string): string {
  if (/^[\w][\w.:/@-]*$/.test(text)) return text;
  throw new Error('It must be an image, such as registry.example.com/stowage:0.1.0.');
}

function parsePrefix(text: string): string {
  if (/^([a-z0-9][-a-z0-9]{0,199})?$/.test(text)) return text;
  throw new Error('It must be lower-case letters, digits and "-", such as ceph-csi-operator-.');
}

function parseNamespace(text: string): string {
  if (/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new Error('It must be at most 63 lower-case letters, digits and "-".');
}
