import { Command } from 'commander';
import { messageOf } from '../base/errors.js';
import { withClusterFlags } from './options.js';
import { filesOption } from './render.js';
import type { DiffFlags } from './preview/diff.js';

/** As with `kubectl diff`, 1 means that there are differences, so no failure may exit with it. */
const FAILED = 2;

export function diffCommand(): Command {
  return withClusterFlags(new Command('diff'), 'Stowage’s own namespace (default: the context’s)')
    .description('Show what Stowage would change in the cluster, and which pods would restart')
    .addOption(filesOption())
    .addHelpText(
      'after',
      `
It writes nothing. Exit code: 0 for no changes, 1 for changes, 2 for an error or an incomplete answer.

Examples:
  stowage diff -n stowage                  # before an upgrade, with the new version
  stowage diff -n stowage -f driver.yaml   # before applying a file
  CSI_SERVICE_ACCOUNT_PREFIX=ceph-csi-operator- stowage diff   # before a Ceph takeover`,
    )
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : FAILED))
    .action(async (flags: DiffFlags) => {
      const { note } = await import('./preview/notes.js');
      try {
        process.exitCode = await (await import('./preview/diff.js')).runDiff(flags);
      } catch (error) {
        note(messageOf(error));
        process.exitCode = FAILED;
      }
    });
}
