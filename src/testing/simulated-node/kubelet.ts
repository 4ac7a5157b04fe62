import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../../base/errors.js';
import { reviewAccess } from '../../kube/access-review.js';
import type { Client } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/object.js';
import { createAuthority } from '../../base/certificates.js';

const HOST = '127.0.0.1';

export interface KubeletEndpoint {
  readonly host: string;
  readonly port: number;
  /** The authority that signed its certificate, in PEM. */
  readonly ca: string;
}

interface KubeletOptions {
  readonly client: Client;
  readonly nodeName: string;
  readonly podStats: () => object[];
  readonly logOf: (pod: ObjectRef) => string;
  readonly signal: AbortSignal;
}

/**
 * Serves `/stats/summary` on loopback, to bearer tokens that may get the node's `nodes/stats`. Anyone
 * gets the pods' logs, which hold only simulated progress, since the API server brings no credentials.
 */
export async function serveKubelet(
  options: KubeletOptions,
): Promise<KubeletEndpoint & { close(): void }> {
  // Authorities of one name could not share a bundle.
  const authority = await createAuthority(`simulated-kubelet-ca-${options.nodeName}`);
  const identity = await authority.issue({ name: options.nodeName, server: true });
  const server = createServer(identity, (request, response) => {
    void answerTo(request, options)
      .catch((error: unknown) => ({ status: 500, body: messageOf(error) }))
      .then(({ status, body }) => {
        const type = status === 200 ? 'application/json' : 'text/plain; charset=utf-8';
        response.writeHead(status, { 'content-type': type }).end(body);
      });
  });
  await once(server.listen(0, HOST), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    host: HOST,
    port,
    ca: authority.cert,
    close: () => server.close().closeAllConnections(),
  };
}

async function answerTo(
  { url = '', headers: { authorization } }: IncomingMessage,
  { client, nodeName: name, podStats, logOf, signal }: KubeletOptions,
): Promise<{ status: number; body: string }> {
  const [, namespace, podName] = /^\/containerLogs\/([^/]+)\/([^/]+)\//.exec(url) ?? [];
  if (podName) return { status: 200, body: logOf({ namespace, name: podName }) };
  const resourceAttributes = { verb: 'get', resource: 'nodes', subresource: 'stats', name };
  const caller = await reviewAccess(client, { authorization, resourceAttributes, signal });
  if (!caller) return { status: 401, body: 'Unauthorized' };
  if (!caller.isAllowed) {
    const body = `Forbidden (user=${caller.user ?? ''}, verb=get, resource=nodes, subresource=stats)`;
    return { status: 403, body };
  }
  if (url.split('?')[0] !== '/stats/summary') return { status: 404, body: 'Not found' };
  return { status: 200, body: JSON.stringify({ node: { nodeName: name }, pods: podStats() }) };
}
