import { Command } from 'commander';
import { messageOf } from '../base/errors.js';
import { outputOption } from './laptop.js';
import { withClusterFlags } from './options.js';
import { filesOption } from './render.js';
import type { DiffFlags } from './preview/diff.js';
import { checkUsageFlags, reportUseOf, withUsageOptions } from './usage-flags.js';

/** As with `kubectl diff`, 1 means that there are differences, so no failure may exit with it. */
const FAILED = 2;

export function diffCommand(): Command {
  const command = withClusterFlags(
    new Command('diff'),
    'Stowage’s own namespace (default: the context’s)',
  )
    .description(
      'Show what Stowage would change in the cluster: which pods would restart, and which claims would grow',
    )
    .addOption(filesOption())
    .addOption(outputOption());
  return withUsageOptions(command, 'proxy')
    .addHelpText(
      'after',
      `
It writes nothing. Exit code: 0 for no changes, 1 for changes, 2 for an error or an incomplete answer.
The usage flags serve a GrowthPolicy in the files. Without --usage-source, the agents' reports are used
where there are any.

Examples:
  stowage diff -n stowage                  # before an upgrade, with the new version
  stowage diff -n stowage -f driver.yaml   # before applying a file
  stowage diff -f policy.yaml              # the claims that a GrowthPolicy would take over, grow and block
  CSI_SERVICE_ACCOUNT_PREFIX=ceph-csi-operator- stowage diff   # before a Ceph takeover`,
    )
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : FAILED))
    .action(async (flags: DiffFlags) => {
      const { note } = await import('./preview/notes.js');
      try {
        checkUsageFlags(flags);
        const { runDiff } = await import('./preview/diff.js');
        process.exitCode = await runDiff(flags, reportUseOf(command));
      } catch (error) {
        note(messageOf(error));
        process.exitCode = FAILED;
      }
    });
}
