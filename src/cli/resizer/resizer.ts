import { UserError } from '../../base/errors.js';
import { createLogger } from '../../base/logger.js';
import { abortable } from '../../base/signals.js';
import { version } from '../../base/version.js';
import { Client } from '../../kube/client.js';
import { loadConnection, podNamespace } from '../../kube/auth/load-connection.js';
import { runOperator } from '../../operator/run-operator.js';
import { ExpandedDrivers, type ExpansionSettings } from '../../expansion/expanded-drivers.js';
import { warnOfUnread } from '../go-flags.js';
import { runGoProgram } from '../go-program.js';
import { checkServer } from '../main.js';
import { notesOnGates } from './feature-gates.js';
import { resizerFlags, type ResizerFlags } from './flags.js';

const HELP = `Usage: stowage-resizer [flags]

Expands and modifies the volumes of one CSI driver, in the place of external-resizer.

`;

export function resizer(args: readonly string[]): Promise<void> {
  return runGoProgram({ name: 'stowage-resizer', help: HELP, flags: resizerFlags, run }, args);
}

async function run(
  flags: ResizerFlags,
  unread: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  if (flags['http-endpoint'] && flags['metrics-address']) {
    throw new UserError('--http-endpoint and --metrics-address are both set; keep only the first');
  }
  const level = flags.v >= 4 ? 'debug' : 'info';
  const log = createLogger({ level, format: flags['logging-format'] });
  warnOfUnread(unread, log);
  for (const note of notesOnGates(flags['feature-gates'])) log.info({}, note);
  const { kubeconfig, master: server, 'kube-api-qps': qps } = flags;
  const connection = await abortable(loadConnection({ kubeconfig, server, search: false }), signal);
  const client = new Client(connection, {
    userAgent: `stowage-resizer/${version}`,
    rateLimit: qps === undefined ? undefined : { qps, burst: flags['kube-api-burst'] || 10 },
  });
  const drivers = new ExpandedDrivers(client, log, settingsOf(flags));
  log.info({ version, server: connection.server, driver: flags['csi-address'] }, 'starting');
  // Calls in flight can take as long as --timeout, which would otherwise look like a hang.
  signal.addEventListener('abort', () => log.info({}, 'stopping once the calls in flight end'));
  try {
    await checkServer(client, signal);
    await runOperator({
      name: 'stowage-resizer',
      client,
      log,
      signal,
      // Not the kubeconfig's namespace: the Go sidecar would look for the Lease elsewhere.
      namespace: flags['leader-election-namespace'] || ((await podNamespace()) ?? 'default'),
      controllers: [],
      groups: [drivers.groupFor(flags['csi-address'])],
      httpEndpoint: flags['http-endpoint'] || flags['metrics-address'],
      metricsPath: flags['metrics-path'],
      hasNamelessElectionMetric: true,
    });
  } finally {
    drivers.close();
    client.close();
  }
}

function settingsOf(flags: ResizerFlags): ExpansionSettings {
  const election = {
    durationMs: flags['leader-election-lease-duration'],
    renewDeadlineMs: flags['leader-election-renew-deadline'],
    retryPeriodMs: flags['leader-election-retry-period'],
    labels: flags['leader-election-labels'],
  };
  return {
    timeoutMs: flags.timeout,
    tuning: {
      workers: flags.workers,
      periodMs: flags['resync-period'] || Infinity,
      retryStartMs: flags['retry-interval-start'],
      retryMaxMs: flags['retry-interval-max'],
      waitForPods: flags['handle-volume-inuse-error'],
      recoverFromFailure: flags['feature-gates'].RecoverVolumeExpansionFailure,
    },
    extraModifyMetadata: flags['extra-modify-metadata'],
    modify: flags['feature-gates'].VolumeAttributesClass,
    election: flags['leader-election'] ? election : undefined,
  };
}
