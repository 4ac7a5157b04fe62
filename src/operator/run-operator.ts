import { createLogger } from '../base/logger.js';
import { Client } from '../kube/client.js';
import { loadConnection } from '../kube/auth/load-connection.js';
import { Manager } from './manager.js';
import { serveHttp } from './http-endpoint.js';
import { publishGauges, routesOf } from './observation.js';
import type { OperatorOptions } from './options.js';
import { listenForStop } from './stop-signal.js';

/**
 * Runs controllers as one process, with shared caches and, if asked, elections, membership, health
 * and metrics. On a stop it takes no new work, drains while it still renews its Leases, releases
 * them and resolves. A replica that loses a Lease aborts that work at once and becomes a standby.
 *
 * It rejects if a cache is refused at the start, or if a controller's `run` does.
 *
 * @example
 * ```ts
 * import { runOperator, type ControllerFactory } from 'stowage';
 *
 * declare const myController: ControllerFactory;
 *
 * await runOperator({
 *   name: 'my-operator',
 *   controllers: [myController],
 *   leaderElection: true,
 *   httpEndpoint: ':8080',
 * });
 * ```
 */
export async function runOperator(options: OperatorOptions): Promise<void> {
  const { name, httpEndpoint, fieldValidation, log = createLogger() } = options;
  if (options.client && fieldValidation) {
    throw new TypeError('with a client of your own, give fieldValidation to that client');
  }
  const client =
    options.client ??
    new Client(await loadConnection(), { fieldManager: name, userAgent: name, fieldValidation });
  // A standby has no runtime yet, but its caches can get warnings too.
  client.logWarningsTo(log);
  const cleanUps: (() => void)[] = options.client ? [] : [() => client.close()];
  try {
    const manager = new Manager(client, log, options);
    cleanUps.push(publishGauges(manager, options.hasNamelessElectionMetric));
    if (httpEndpoint) {
      const endpoint = await serveHttp(httpEndpoint, routesOf(manager, options.metricsPath));
      cleanUps.push(() => endpoint.close());
      client.metrics.includeProcess();
      log.info({ address: endpoint.address }, 'serving HTTP');
    }
    let { signal } = options;
    if (!signal) {
      const stop = listenForStop();
      cleanUps.push(() => stop.release());
      signal = stop.signal;
    }
    await manager.run(signal);
    log.info({}, 'stopped');
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}
