import { Command, Option } from 'commander';
import { UserError } from '../base/errors.js';
import { createLogger, type LogLevel } from '../base/logger.js';
import { abortable } from '../base/signals.js';
import type { Feature, RunContext } from '../feature.js';
import { defaultFeatures, features, namesOf } from '../features.js';
import type { UsageSettings } from '../growth/usage/source.js';
import { Client } from '../kube/client.js';
import { loadConnection } from '../kube/auth/load-connection.js';
import { resourceName } from '../kube/resource.js';
import { parseAddress } from '../operator/http-endpoint.js';
import { runOperator } from '../operator/run-operator.js';
import { controllersOption } from './controllers.js';
import { ExpandedDrivers } from '../expansion/expanded-drivers.js';
import {
  electionOf,
  electionTimingOf,
  membershipOf,
  withLeaseFlags,
  type ElectionFlags,
  type MemberFlags,
} from './lease-flags.js';
import { checkServer, untilStopped } from './main.js';
import { argument, durationOption, parseCount, parseImage, withClusterFlags } from './options.js';
import type { ClusterFlags } from './options.js';
import { withUsageFlags } from './usage-flags.js';

interface RunFlags extends ClusterFlags, ElectionFlags, MemberFlags, UsageSettings {
  readonly timeout: number;
  readonly usageInterval: number;
  readonly moverImage?: string;
  readonly workers?: number;
  readonly controllers?: readonly Feature[];
  readonly csiAddress?: readonly string[];
  readonly wakeKubelet?: boolean;
  readonly requireWakePolicy?: boolean;
  readonly httpEndpoint?: string;
  readonly logLevel: LogLevel;
}

export function runCommand(): Command {
  const optIn = namesOf(features.filter(({ isOptIn }) => isOptIn)).join(' and ');
  const command = withClusterFlags(
    new Command('run'),
    'Stowage’s own namespace (default: the context’s)',
  )
    .description('Run the operator')
    .addOption(controllersOption(`which to run (default: all but ${optIn}, where their CRDs are)`))
    .option(
      '--csi-address <socket>',
      'expand the volumes of the CSI driver at this socket; may be repeated',
      (address, earlier?: string[]) => [...(earlier ?? []), address],
    )
    .addOption(durationOption('--timeout', 'the deadline of each CSI call', '10s'))
    .option(
      '--workers <count>',
      'volumes expanded at once, per driver (default: 32)',
      argument(parseCount),
    )
    .option(
      '--mover-image <image>',
      'the image of the pods that copy data, which moves needs',
      argument(parseImage),
    )
    .option('--wake-kubelet', 'annotate a pod, so that kubelet does a resize’s node step at once')
    .addOption(
      new Option(
        '--require-wake-policy',
        'wake kubelet only while the installation’s admission policy is there',
      ).implies({ wakeKubelet: true }),
    )
    .option(
      '--http-endpoint <address>',
      'serve /metrics, /healthz and /readyz here, such as :8080 (default: off)',
      argument(checkAddress),
    )
    .addOption(
      new Option('--log-level <level>', 'the least severe JSON log line to write')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    )
    .addOption(durationOption('--usage-interval', 'the time between two readings of usage', '30s'));
  return withLeaseFlags(withUsageFlags(command, 'kubelet'))
    .addHelpText('after', '\nExample:\n  stowage run -n stowage --csi-address /run/csi/socket')
    .action((flags: RunFlags) => untilStopped((signal) => run(flags, signal)));
}

function checkAddress(address: string): string {
  if (address) parseAddress(address);
  return address;
}

async function run(flags: RunFlags, signal: AbortSignal): Promise<void> {
  if (flags.moverImage && !namesOf(flags.controllers ?? []).includes('moves')) {
    throw new UserError('--mover-image has no effect without moves; add it to --controllers');
  }
  let askedLevel: LogLevel | undefined;
  const log = createLogger({ level: () => askedLevel ?? flags.logLevel });
  const client = new Client(await abortable(loadConnection(flags), signal));
  const election = electionOf(flags);
  const drivers = new ExpandedDrivers(client, log, {
    timeoutMs: flags.timeout,
    tuning: { workers: flags.workers },
    election,
  });
  try {
    await checkServer(client, signal);
    const { chosen, missing } = await chooseControllers(client, flags, signal);
    if (missing.length > 0) log.info({ missing }, 'controllers whose CRDs are missing do not run');
    const context: RunContext = {
      namespace: client.connection.namespace,
      environment: process.env,
      flags,
      electionTiming: electionTimingOf(flags),
      setLogLevel: (level) => (askedLevel = level),
    };
    const work = await Promise.all(chosen.map((feature) => feature.controllers(context)));
    if (flags.wakeKubelet) {
      const { wakeController } = await import('../wake/controller.js');
      work.push({ controllers: [wakeController(flags)] });
    }
    await runOperator({
      name: 'stowage',
      client,
      log,
      signal,
      controllers: work.flatMap(({ controllers = [] }) => controllers),
      groups: [
        ...work.flatMap(({ groups = [] }) => groups),
        ...(flags.csiAddress ?? []).map((address) => drivers.groupFor(address)),
      ],
      leaderElection: election,
      membership: membershipOf(flags),
      httpEndpoint: flags.httpEndpoint,
    });
  } finally {
    drivers.close();
    client.close();
  }
}

/** Those that were named, which must all be able to run, or else all that can. */
async function chooseControllers(
  client: Client,
  flags: RunFlags,
  signal: AbortSignal,
): Promise<{ chosen: Feature[]; missing: string[] }> {
  const chosen: Feature[] = [];
  const missing: string[] = [];
  for (const feature of flags.controllers ?? defaultFeatures) {
    const { name, prerequisite } = feature;
    if (prerequisite && !(await client.serves(prerequisite.resource, { signal }))) {
      throw new UserError(
        `${name} needs the kind ${prerequisite.resource.kind}, which this cluster lacks; upgrade to Kubernetes ${prerequisite.since}, or take ${name} out of --controllers`,
      );
    }
    if (await client.serves(feature.resource, { signal })) chosen.push(feature);
    else missing.push(resourceName(feature.resource));
  }
  const hasWork = chosen.length > 0 || flags.csiAddress !== undefined || flags.wakeKubelet;
  if (missing.length > 0 && (flags.controllers || !hasWork)) {
    throw new UserError(
      `the cluster lacks the CRD ${missing.join(', ')}; install it with: stowage crds${flags.controllers ? ` --controllers ${namesOf(flags.controllers).join()}` : ''} | kubectl apply -f -`,
    );
  }
  if (!hasWork) throw new UserError('nothing to run; give --controllers or --csi-address');
  return { chosen, missing };
}
