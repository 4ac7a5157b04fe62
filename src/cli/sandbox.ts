import { Command } from 'commander';
import { listenForStop } from '../operator/stop-signal.js';

export function sandboxCommand(): Command {
  return new Command('sandbox')
    .description('Start a local cluster with Stowage at work in it')
    .option('--once', 'exit after the tour, with 0 only if every step was observed', false)
    .action(async (flags: { once: boolean }) => {
      const { signal } = listenForStop();
      const { sandbox } = await import('../sandbox/run.js');
      await sandbox(flags, signal);
    });
}
