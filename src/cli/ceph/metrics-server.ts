import { readFile } from 'node:fs/promises';
import { createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { createSecureContext } from 'node:tls';
import { messageOf, UserError } from '../../base/errors.js';
import type { Logger } from '../../base/logger.js';
import type { Client } from '../../kube/client.js';
import {
  handlerOf,
  listen,
  serveHttp,
  type HttpEndpoint,
  type Route,
} from '../../operator/http-endpoint.js';
import { scrape } from '../../operator/observation.js';
import type { CephFlags } from './flags.js';
import { onlyForAuthorized } from '../../operator/metrics-access.js';

const RELOAD_MS = 10_000;

interface Certificate {
  readonly cert: string;
  readonly key: string;
}

/** Serves `/metrics` as controller-runtime does. */
export async function serveMetrics(
  client: Client,
  flags: CephFlags,
  log: Logger,
): Promise<HttpEndpoint> {
  const address = flags['metrics-bind-address'] || ':8080';
  const open: Route = () => scrape(client.metrics);
  client.metrics.includeProcess();
  if (!flags['metrics-secure']) return serveHttp(address, new Map([['/metrics', open]]));

  const hasFiles = flags['metrics-cert-path'] !== '';
  let certificate = await (hasFiles ? readCertificate(flags) : selfSigned());
  const handler = handlerOf(new Map([['/metrics', onlyForAuthorized(client, '/metrics', open)]]));
  const server = flags['enable-http2']
    ? createSecureServer({ ...certificate, allowHTTP1: true }, handler)
    : createServer(certificate, handler);
  const endpoint = await listen(server, address);
  if (!hasFiles) return endpoint;

  const reload = async (): Promise<void> => {
    const current = await readCertificate(flags);
    if (current.cert !== certificate.cert) server.setSecureContext((certificate = current));
  };
  const timer = setInterval(() => {
    reload().catch((error: unknown) =>
      log.warn({ error: messageOf(error) }, 'keeping the old certificate'),
    );
  }, RELOAD_MS);
  return {
    address: endpoint.address,
    close() {
      clearInterval(timer);
      endpoint.close();
    },
  };
}

async function readCertificate(flags: CephFlags): Promise<Certificate> {
  const folder = flags['metrics-cert-path'];
  try {
    const cert = await readFile(join(folder, flags['metrics-cert-name']), 'utf8');
    const key = await readFile(join(folder, flags['metrics-cert-key']), 'utf8');
    // Throws unless the two belong together, as in the middle of a rotation.
    createSecureContext({ cert, key });
    return { cert, key };
  } catch (error) {
    throw new UserError(
      `cannot use the certificate in ${folder} (${messageOf(error)}); check --metrics-cert-path`,
    );
  }
}

async function selfSigned(): Promise<Certificate> {
  const { createAuthority } = await import('../../base/certificates.js');
  return (await createAuthority('stowage-ceph')).issue({ name: 'localhost', server: true });
}
