import { Command, Option } from 'commander';
import { parseDuration } from '../base/duration.js';
import { DRIVER_KINDS } from './explain/target.js';
import { argument, withClusterFlags, type ClusterFlags } from './options.js';
import type { Verb } from './rollout/request.js';
import type { RolloutStatusFlags } from './rollout/status.js';

const HELP = `
Examples:
  kubectl apply -f driver.yaml && stowage rollout status storagedriver/nfs.csi.k8s.io
  stowage rollout status ebscsidriver cluster --timeout 30m
  stowage rollout pause rbd.csi.ceph.com -n ceph-csi`;

const STATUS_HELP = `
It follows any driver, staged or not.

Exit codes:
  0    the version that was last asked for is complete
  1    an error
  2    the version has failed, or the driver needs action
  3    it is not complete yet, after --timeout or with --watch=false
  130  interrupted; the rollout goes on`;

const REQUESTS: Readonly<Record<Verb, string>> = {
  pause: 'Let a staged rollout change no further node',
  resume: 'Let a paused rollout go on',
  retry: 'Try the version that has failed again',
};

export function rolloutCommand(): Command {
  const command = new Command('rollout')
    .description('Follow a driver’s rollout, or pause, resume or retry a staged one')
    .addHelpText('after', HELP)
    .addCommand(statusCommand());
  for (const verb of Object.keys(REQUESTS) as Verb[]) {
    const subcommand = withTarget(new Command(verb).description(REQUESTS[verb])).action(
      async (first: string, second: string | undefined, flags: ClusterFlags) => {
        const { request } = await import('./rollout/request.js');
        await request(verb, first, second, flags);
      },
    );
    command.addCommand(subcommand);
  }
  return command;
}

function statusCommand(): Command {
  // Flags of their own, since an optional value would swallow the name in `-w NAME`.
  const watchIs = (watch: boolean, help = ''): Option =>
    new Option(`--watch=${String(watch)}`, help).implies({ watch });
  return withTarget(new Command('status'))
    .description('Show each change of a driver’s rollout, until it is complete or has failed')
    .option('-w, --watch', 'wait for the end', true)
    .addOption(watchIs(true).hideHelp())
    .addOption(watchIs(false, 'show where it stands, and do not wait'))
    .addOption(
      new Option('--timeout <duration>', 'how long to wait; 0s is without end')
        .argParser(argument(parseTimeout))
        .default(0, '0s'),
    )
    .addHelpText('after', STATUS_HELP)
    .action(async (first: string, second: string | undefined, flags: RolloutStatusFlags) => {
      const { showRollout } = await import('./rollout/status.js');
      await showRollout(first, second, flags);
    });
}

function parseTimeout(text: string): number {
  const timeoutMs = parseDuration(text);
  if (timeoutMs < 0) throw new Error('It must not be below zero.');
  return timeoutMs;
}

function withTarget(command: Command): Command {
  const kinds = `the kind is ${DRIVER_KINDS.join(', ')}, or driver for any; a name alone will do`;
  return withClusterFlags(command, 'of a Ceph Driver (default: any)')
    .argument('<kind/name>', kinds)
    .argument('[name]', 'the name, if it follows the kind after a space');
}
