import { Command, Option } from 'commander';
import { argument, parseCount } from './options.js';
import type { RenderFlags } from './preview/render.js';

export function filesOption(): Option {
  return new Option('-f, --filename <path...>', 'files, folders, or - for standard input');
}

export function renderCommand(): Command {
  return new Command('render')
    .description('Print the objects that resources would produce, with no cluster')
    .addOption(filesOption().makeOptionMandatory())
    .option(
      '-n, --namespace <name>',
      'Stowage’s own namespace, and that of objects which name none',
      'stowage',
    )
    .addOption(
      new Option('-o, --output <format>', 'how to print them')
        .choices(['yaml', 'json'])
        .default('yaml'),
    )
    .option('--nodes <count>', 'how many nodes the cluster has', argument(parseCount), 3)
    .option(
      '--without <kind...>',
      'optional kinds that the cluster lacks, such as VolumeSnapshotClass',
    )
    .addHelpText(
      'after',
      `
Examples:
  stowage render -f ebs.yaml --nodes 1
  CSI_SERVICE_ACCOUNT_PREFIX=ceph-csi-operator- stowage render -f ceph/ -o json
  kubectl create configmap disk --from-file=manifests/ --dry-run=client -o yaml |
    stowage render -f - -f driver.yaml`,
    )
    .action(async (flags: RenderFlags) => {
      await (await import('./preview/render.js')).runRender(flags);
    });
}
