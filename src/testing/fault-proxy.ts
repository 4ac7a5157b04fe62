import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Connection } from '../kube/connection.js';
import { Transport } from '../kube/http/transport.js';
import { type Access, writeAccess } from './control-plane/access.js';
import { createAuthority } from '../base/certificates.js';
import { loopbackUrl } from './control-plane/endpoint.js';
import {
  type CannedAnswer,
  type Effect,
  Fault,
  type FaultScope,
  type ProxiedRequest,
} from './fault-proxy/faults.js';
import { Relay, sendAnswer } from './fault-proxy/relay.js';

export interface FaultProxyOptions {
  /** The API server behind the proxy, and the credentials with which requests are forwarded. */
  readonly connection: Connection;
}

/** Ends a fault. It may be called more than once. */
export type EndFault = () => void;

/**
 * A bad network between a client and a real API server. `connection` and `kubeconfig` lead through
 * it. `drop`, `stall` and `cut` also hit requests that are open; other faults hit only new ones.
 */
export interface FaultProxy extends Access {
  /** Every request that has arrived, forwarded or not, oldest first. */
  readonly requests: readonly ProxiedRequest[];
  /** Clients' connections, idle ones included. */
  readonly openConnections: number;
  /** Watches whose client is still waiting for more, dead ones included. */
  readonly openWatches: number;
  /** Bytes vanish both ways and sockets stay open. A request that lost bytes stays dead. */
  drop(scope?: FaultScope): EndFault;
  /** Holds bytes until the fault ends. A held write then lands, even if its sender has gone. */
  stall(scope?: FaultScope): EndFault;
  /** Breaks off the open requests, once. Without a scope, idle connections too. */
  cut(scope?: FaultScope): void;
  /** A lasting `cut`: new requests are broken off too, before they reach the server. */
  refuse(scope?: FaultScope): EndFault;
  /** Each request waits this long, in real time, before it is forwarded. */
  delay(delayMs: number, scope?: FaultScope): EndFault;
  /** The request takes effect, but its answer never comes. With `reset`, its connection breaks. */
  loseReply(options?: FaultScope & { readonly reset?: boolean }): EndFault;
  /** Breaks the connection after this many bytes of the answer's body. */
  truncate(bytes: number, scope?: FaultScope): EndFault;
  /** Answers in the place of the server, which never sees the request. */
  answer(answer: CannedAnswer & FaultScope, scope?: FaultScope): EndFault;
  /** Ends every fault. */
  heal(): void;
  /** Closes every connection and removes the kubeconfig. It may be called more than once. */
  stop(): Promise<void>;
}

/**
 * Starts an HTTP/1.1 reverse proxy on a free loopback port, with a certificate of its own. It lends
 * its credentials only to holders of its own token. Upgrades, as for `kubectl exec`, do not pass.
 *
 * @example
 * ```ts
 * import { Client } from 'stowage';
 * import { startControlPlane, startFaultProxy } from 'stowage/testing';
 *
 * const proxy = await startFaultProxy(await startControlPlane());
 * const client = new Client(proxy.connection);
 * // The next write takes effect, but this client never hears of it.
 * proxy.loseReply({ match: ({ method }) => method === 'PATCH', times: 1, reset: true });
 * ```
 */
export async function startFaultProxy({ connection }: FaultProxyOptions): Promise<FaultProxy> {
  const authority = await createAuthority('stowage-fault-proxy-ca');
  const identity = await authority.issue({ name: 'fault-proxy', server: true });
  const token = randomBytes(24).toString('hex');
  const transport = new Transport(connection);
  const directory = await mkdtemp(join(tmpdir(), 'stowage-proxy-'));
  const requests: ProxiedRequest[] = [];
  const faults = new Set<Fault>();
  const relays = new Set<Relay>();
  const sockets = new Set<Duplex>();
  let stopping: Promise<void> | undefined;

  const server = createServer({ ...identity, keepAliveTimeout: 0 }, (incoming, outgoing) => {
    if (incoming.headers.authorization !== `Bearer ${token}`) {
      sendAnswer(outgoing, { status: 401 });
      return;
    }
    const relay = new Relay(incoming, outgoing);
    requests.push(relay.request);
    relays.add(relay);
    for (const fault of faults) relay.offer(fault);
    const closed = new Promise((resolve) => outgoing.once('close', resolve));
    void Promise.all([relay.run(transport), closed]).then(() => relays.delete(relay));
  });
  server.on('connection', (socket: Duplex) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  function begin(effect: Effect, scope: FaultScope = {}): EndFault {
    const fault = new Fault(effect, scope);
    faults.add(fault);
    if (effect.type === 'drop' || effect.type === 'stall') {
      for (const relay of relays) relay.offer(fault);
    } else if (effect.type === 'refuse') {
      cutWith(fault);
    }
    return () => {
      faults.delete(fault);
      fault.end();
    };
  }

  function cutWith(fault: Fault): void {
    for (const relay of relays) if (fault.claims(relay.request)) relay.cut();
  }

  function cut(scope?: FaultScope): void {
    cutWith(new Fault({ type: 'refuse' }, scope ?? {}));
    if (!scope) for (const socket of sockets) socket.destroy();
  }

  function heal(): void {
    for (const fault of faults) fault.end();
    faults.clear();
  }

  async function stop(): Promise<void> {
    const closed = once(server.close(), 'close');
    cut();
    transport.close();
    await Promise.all([closed, rm(directory, { recursive: true, force: true })]);
  }

  const access = await writeAccess(join(directory, 'kubeconfig'), {
    server: loopbackUrl((server.address() as AddressInfo).port),
    ca: authority.cert,
    namespace: connection.namespace,
    user: { token },
  }).catch(async (error: unknown) => {
    await stop();
    throw error;
  });

  return {
    ...access,
    requests,
    get openConnections() {
      return sockets.size;
    },
    get openWatches() {
      return [...relays].filter(({ request }) => request.isWatch).length;
    },
    drop: (scope) => begin({ type: 'drop' }, scope),
    stall: (scope) => begin({ type: 'stall' }, scope),
    cut,
    refuse: (scope) => begin({ type: 'refuse' }, scope),
    delay: (delayMs, scope) => begin({ type: 'delay', delayMs }, scope),
    loseReply: (options) => begin({ type: 'loseReply', reset: options?.reset ?? false }, options),
    truncate: (bytes, scope) => begin({ type: 'truncate', bytes }, scope),
    answer: (answer, scope) => begin({ type: 'answer', answer }, scope ?? answer),
    heal,
    stop: () => (stopping ??= stop()),
  };
}
