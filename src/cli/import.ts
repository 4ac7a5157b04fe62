import { Command } from 'commander';
import { withClusterFlags, type ClusterFlags } from './options.js';
import { filesOption } from './render.js';

export interface ImportFlags extends ClusterFlags {
  readonly filename?: readonly string[];
  readonly driverNamespace?: string;
  readonly adopt?: boolean;
  readonly fromCluster?: boolean;
  readonly createNamespace?: boolean;
  readonly passThrough?: readonly string[];
  readonly value?: readonly string[];
}

export function importCommand(): Command {
  const command = new Command('import')
    .description('Print a StorageDriver that installs a driver from its manifests, with no cluster')
    .argument('<name>', 'the CSI driver’s name, such as nfs.csi.k8s.io')
    .addOption(filesOption())
    .option('--driver-namespace <name>', 'where the driver runs')
    .option('--create-namespace', 'print that namespace too, for a first installation')
    .option('--pass-through <kind...>', 'print objects of kinds that a StorageDriver does not keep')
    .option('--value <name=value...>', 'fill a placeholder, in manifests that are templates')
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
      else await (await import('./import-manifests.js')).importManifests(name, flags);
    });
}
