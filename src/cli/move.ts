import { Command } from 'commander';
import { outputOption } from './laptop.js';
import type { MoveFlags } from './move/run.js';
import { argument, durationOption, oneSelector, parseCount, withClusterFlags } from './options.js';
import { reportUseOf, withUsageFlags } from './usage-flags.js';

const HELP = `
Examples:
  stowage move pvc/data --size 20Gi -n shop
  stowage move sts/db --template data --class gp3 --dry-run
  stowage move -l tier=cache --class gp3 --parallel 4
  stowage move pvc/data --class gp3 --manual-cutover
  stowage move pvc/data --cutover
  stowage move pvc/data --rollback

The workload is stopped for the last copy and its verification. The operator must run the controller moves.
Run the same command again to pick up where it stopped.

Exit codes:
  0    done, or the dry run passed
  1    a check failed, no operator answered, or the answer was no
  2    a move or a rollback failed, or the workload did not become Ready
  3    timed out; a move that has begun goes on
  130  interrupted; a move that has begun goes on`;

export function moveCommand(): Command {
  const command = withClusterFlags(new Command('move'), 'default: the context’s namespace')
    .description('Move claims to another class or a smaller volume, under the same names')
    .usage('[options] (<target> | -l labels)')
    .argument('[target...]', 'pvc/NAME, sts/NAME, or volumemove/NAME for a move that exists')
    .option(
      '-l, --selector <labels>',
      'move the claims of the namespace that have these labels',
      oneSelector,
    )
    .option('--class <name>', 'the new volume’s StorageClass (default: the claim’s)')
    .option('--size <size>', 'the new volume’s size, which may be smaller (default: the claim’s)')
    .option('--template <names>', 'which claim templates of a StatefulSet, if it has several')
    .option('--keep-old-for <duration>', 'how long a rollback stays possible (default: 72h)')
    .option('--manual-cutover', 'copy while the workload runs, and then wait for --cutover')
    .option('--cutover', 'let a move that waits for it stop the workload and switch the claim')
    .option('--rollback', 'go back to the old volume, losing the writes since the cutover')
    .option(
      '--parallel <count>',
      'with -l, how many claims at once, but never two of one workload (default: 1)',
      argument(parseCount),
    )
    .option('-y, --yes', 'do not ask')
    .option('--dry-run', 'make the checks, show the plan, and change nothing', false)
    .option('--no-wait', 'return once the operator has taken the move up')
    .addOption(durationOption('--timeout', 'how long to wait for all moves', '24h'))
    .addOption(durationOption('--ready-timeout', 'how long a pod may take to be Ready', '10m'))
    .addOption(outputOption());
  return withUsageFlags(command, 'proxy')
    .addHelpText('after', HELP)
    .action(async (words: string[], flags: MoveFlags) => {
      const { move } = await import('./move/run.js');
      await move(words, flags, reportUseOf(command));
    });
}
