import { createLogger, type LogLevel } from '../../base/logger.js';
import { abortable } from '../../base/signals.js';
import { version } from '../../base/version.js';
import { CEPH_LEASE, cephSettingsFrom } from '../../ceph/settings.js';
import { Client } from '../../kube/client.js';
import { loadConnection, podNamespace } from '../../kube/auth/load-connection.js';
import type { HttpEndpoint } from '../../operator/http-endpoint.js';
import { runOperator } from '../../operator/run-operator.js';
import { warnOfUnread } from '../go-flags.js';
import { runGoProgram } from '../go-program.js';
import { checkServer } from '../main.js';
import { cephFlags, type CephFlags } from './flags.js';
import { cephControllers } from '../../ceph/controllers.js';

const HELP = `Usage: stowage-ceph [flags]

Runs the Ceph controllers, in the place of ceph-csi-operator. It reads the variables
OPERATOR_NAMESPACE (required), WATCH_NAMESPACE, OPERATOR_CONFIG_NAME and CSI_SERVICE_ACCOUNT_PREFIX.

`;

export function cephOperator(args: readonly string[]): Promise<void> {
  return runGoProgram({ name: 'stowage-ceph', help: HELP, flags: cephFlags, run }, args);
}

async function run(
  flags: CephFlags,
  unread: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const settings = cephSettingsFrom(process.env);
  const { 'zap-devel': isDevel, 'zap-encoder': encoder = isDevel ? 'console' : 'json' } = flags;
  let askedLevel: LogLevel | undefined;
  const log = createLogger({
    level: () => askedLevel ?? flags['zap-log-level'] ?? (isDevel ? 'debug' : 'info'),
    format: encoder === 'json' ? 'json' : 'text',
  });
  warnOfUnread(unread, log);

  const connection = await abortable(loadConnection({ kubeconfig: flags.kubeconfig }), signal);
  const client = new Client(connection, { userAgent: `stowage-ceph/${version}` });
  let metrics: HttpEndpoint | undefined;
  try {
    await checkServer(client, signal);
    if (flags['metrics-bind-address'] !== '0') {
      metrics = await (await import('./metrics-server.js')).serveMetrics(client, flags, log);
      log.info({ address: metrics.address }, 'serving metrics');
    }
    const probes = flags['health-probe-bind-address'];
    await runOperator({
      name: 'stowage-ceph',
      client,
      log,
      signal,
      namespace: (await podNamespace()) ?? settings.operatorNamespace,
      controllers: cephControllers(settings, (level) => (askedLevel = level)),
      leaderElection: flags['leader-elect'] && { name: CEPH_LEASE },
      httpEndpoint: probes === '0' ? undefined : probes,
      // They have a port of their own, which may ask who calls.
      metricsPath: false,
    });
  } finally {
    metrics?.close();
    client.close();
  }
}
