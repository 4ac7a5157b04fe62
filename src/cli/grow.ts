import { Command } from 'commander';
import type { GrowFlags } from './grow/run.js';
import { outputOption } from './laptop.js';
import { durationOption, oneSelector, withClusterFlags } from './options.js';

const HELP = `
Examples:
  stowage grow pvc/data 20Gi -n shop
  stowage grow sts/db data=20Gi wal=5Gi --dry-run
  stowage grow -l app=db 50Gi
  stowage grow -l app=db --attributes-class fast
  stowage grow pvc/data-0-shop-brokers-0 200Gi --update-owner

Exit codes:
  0    done, or the dry run passed
  1    a check or an edit failed, or the answer was no
  2    the resize or the change of class failed
  3    timed out; the resize goes on
  130  interrupted; the resize goes on`;

export function growCommand(): Command {
  return withClusterFlags(new Command('grow'), 'default: the context’s namespace')
    .description('Grow claims or change their VolumeAttributesClass, and show the progress')
    .usage('[options] (<target> | -l labels) [size...]')
    .argument('[target]', 'pvc/NAME or sts/NAME')
    .argument('[size...]', 'SIZE for a claim or with -l, TEMPLATE=SIZE for a set')
    .option(
      '-l, --selector <labels>',
      'grow the claims of the namespace that have these labels',
      oneSelector,
    )
    .option('--attributes-class <name>', 'change the claims to this VolumeAttributesClass')
    .option('--update-owner', 'raise the size in the resource of the operator that owns the claims')
    .option(
      '-y, --yes',
      'pass a GrowthPolicy’s limit, or change the class of an operator’s claim, without asking',
    )
    .option('--dry-run', 'make the checks, and change nothing', false)
    .addOption(durationOption('--timeout', 'how long to wait for the resize', '10m'))
    .addOption(outputOption())
    .addHelpText('after', HELP)
    .action(async (target: string | undefined, sizes: string[], flags: GrowFlags) => {
      const { grow } = await import('./grow/run.js');
      await grow(target === undefined ? [] : [target, ...sizes], flags);
    });
}
