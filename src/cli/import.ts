import { Command } from 'commander';
import { UserError } from '../base/errors.js';
import { withClusterFlags, type ClusterFlags } from './options.js';
import { filesOption } from './render.js';

export interface ImportFlags extends ClusterFlags {
  readonly filename?: readonly string[];
  readonly driverNamespace?: string;
  readonly adopt?: boolean;
  readonly fromCluster?: boolean;
}

export function importCommand(): Command {
  const command = new Command('import')
    .description('Print a StorageDriver that installs a driver from its manifests, with no cluster')
    .argument('<name>', 'the CSI driver’s name, such as nfs.csi.k8s.io')
    .addOption(filesOption())
    .option('--driver-namespace <name>', 'where the driver runs')
    .option('--adopt', 'take over the objects that are installed already')
    .option(
      '--from-cluster',
      'with the name ebs: print the EBSCSIDriver that matches the running driver',
    );
  return withClusterFlags(command, 'Stowage’s own namespace (default: stowage)')
    .addHelpText(
      'after',
      `
Examples:
  helm template nfs ./chart -n kube-system --include-crds |
    stowage import nfs.csi.k8s.io -f - --driver-namespace kube-system | kubectl apply -f -
  helm get manifest nfs -n kube-system |
    stowage import nfs.csi.k8s.io -f - --driver-namespace kube-system --adopt
  stowage import ebs --from-cluster`,
    )
    .action(async (name: string, flags: ImportFlags) => {
      if (flags.fromCluster) await (await import('./import-ebs.js')).importEbs(name, flags);
      else await importManifests(name, flags);
    });
}

function importManifests(name: string, flags: ImportFlags): Promise<void> {
  return Promise.reject(new UserError(`${name}: cannot read ${String(flags.filename)}`));
}
