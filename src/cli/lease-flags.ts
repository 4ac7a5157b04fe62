import { Option, type Command } from 'commander';
import type { ElectionTiming } from '../feature.js';
import type { ElectionSettings } from '../leases/election.js';
import { MEMBER_LABELS } from '../leases/member-labels.js';
import type { MembershipSettings } from '../operator/options.js';
import { parseBoolean } from './go-flags.js';
import { parseLeaseLabels } from './lease-labels.js';
import { argument, durationOption } from './options.js';

/** external-resizer's flags for its election. */
export interface ElectionFlags {
  readonly leaderElection: boolean;
  readonly leaderElectionNamespace?: string;
  readonly leaderElectionLeaseDuration: number;
  readonly leaderElectionRenewDeadline: number;
  readonly leaderElectionRetryPeriod: number;
  readonly leaderElectionLabels?: Readonly<Record<string, string>>;
}

export interface MemberFlags {
  readonly memberLeaseDuration: number;
  readonly memberRenewInterval: number;
  readonly memberGcPeriod: number;
}

function electionOptions(): Option[] {
  return [
    new Option('--leader-election [true|false]', 'work only while holding the Lease')
      .argParser(argument(parseBoolean))
      .preset('true')
      .default(false),
    new Option('--leader-election-namespace <name>', 'where that Lease is (default: our own)'),
    durationOption('--leader-election-lease-duration', 'how long a silent leader counts', '15s'),
    durationOption('--leader-election-renew-deadline', 'how long it works unrenewed', '10s'),
    durationOption('--leader-election-retry-period', 'the time between renewals', '2s'),
    new Option('--leader-election-labels <key:value,...>', 'put on the Lease').argParser(
      argument(parseLeaseLabels),
    ),
  ];
}

export function withLeaseFlags(command: Command): Command {
  for (const option of electionOptions()) command.addOption(option);
  return command
    .addOption(durationOption('--member-lease-duration', 'how long a silent replica counts', '30s'))
    .addOption(durationOption('--member-renew-interval', 'the time between its renewals', '10s'))
    .addOption(durationOption('--member-gc-period', 'how often dead ones are collected', '15s'));
}

export function electionOf(flags: ElectionFlags): Omit<ElectionSettings, 'name'> | undefined {
  if (!flags.leaderElection) return undefined;
  return {
    namespace: flags.leaderElectionNamespace === '' ? undefined : flags.leaderElectionNamespace,
    ...electionTimingOf(flags),
    labels: flags.leaderElectionLabels,
  };
}

export function electionTimingOf(flags: ElectionFlags): ElectionTiming {
  return {
    durationMs: flags.leaderElectionLeaseDuration,
    renewDeadlineMs: flags.leaderElectionRenewDeadline,
    retryPeriodMs: flags.leaderElectionRetryPeriod,
  };
}

export function membershipOf(flags: MemberFlags): MembershipSettings {
  return {
    labels: MEMBER_LABELS,
    durationMs: flags.memberLeaseDuration,
    renewIntervalMs: flags.memberRenewInterval,
    collectPeriodMs: flags.memberGcPeriod,
  };
}
