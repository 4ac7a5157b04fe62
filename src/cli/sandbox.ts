import { Command } from 'commander';
import { listenForStop } from '../operator/stop-signal.js';

export function sandboxCommand(): Command {
  return new Command('sandbox')
    .description('Start a local cluster with Stowage at work in it')
    .option('--demo', 'fill it with a simulated cluster to look at, in place of the tour', false)
    .option('--once', 'exit when that is done, with 0 only if every step was observed', false)
    .action(async (flags: { demo: boolean; once: boolean }) => {
      const { signal } = listenForStop();
      const { sandbox } = await import('../sandbox/run.js');
      await sandbox(flags, signal);
    });
}
