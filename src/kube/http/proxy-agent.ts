import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import net, { type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import tls from 'node:tls';
import { SocksClient } from 'socks';
import type { Cancellation } from '../../base/cancellation.js';
import { messageOf, toError } from '../../base/errors.js';
import { abortable } from '../../base/signals.js';
import { ProxyError } from '../api-error.js';

// Shorter than a request's default deadline, so that the error can name the proxy.
const TUNNEL_SILENCE_MS = 20_000;
const DEFAULT_PORTS: Readonly<Record<string, number>> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;

/** What a request through a {@link proxyAgent} adds to its options. */
export interface TunnelOptions {
  /** Gives up a tunnel that is not open yet. */
  readonly cancellation: Cancellation;
}

interface Target extends TunnelOptions {
  readonly host: string;
  readonly port: number;
}

/**
 * An agent whose connections are tunnels through a proxy, which also resolves the server's name.
 * The proxy's refusal is a `ProxyError`, never an answer, and TLS is checked against the server.
 *
 * The ready-made agents pass a refusal on as the server's, check a server that has an IP address
 * against the wrong name, and cannot give up a tunnel.
 */
export function proxyAgent(
  proxyUrl: string,
  { secure, ...options }: http.AgentOptions & { readonly secure: boolean },
): http.Agent {
  const proxy = new URL(proxyUrl);
  const agent = new (secure ? https : http).Agent(options);
  const createConnection = (
    target: Target,
    done: (error: Error | null, socket?: Socket) => void,
  ): void => {
    openTunnel(proxy, target)
      .then((socket) => (secure ? tls.connect({ ...target, socket }) : socket))
      .then(
        (socket) => done(null, socket),
        (error: unknown) => done(toError(error)),
      );
  };
  return Object.assign(agent, { createConnection });
}

async function openTunnel(proxy: URL, target: Target): Promise<Socket> {
  const host = proxy.hostname.replace(/^\[|\]$/g, '');
  const port = Number(proxy.port || (DEFAULT_PORTS[proxy.protocol] ?? SOCKS_PORT));
  const secure = proxy.protocol === 'https:';
  const socket = secure
    ? tls.connect({ host, port, servername: net.isIP(host) ? undefined : host })
    : net.connect({ host, port });

  const failure = new AbortController();
  target.cancellation.onCancel((reason) => failure.abort(reason));
  const timeOut = (): void => failure.abort(`no answer for ${TUNNEL_SILENCE_MS / 1000} s`);
  socket.setNoDelay().setTimeout(TUNNEL_SILENCE_MS, timeOut);
  socket.on('error', (error: Error) => failure.abort(error));
  const handshake = proxy.protocol.startsWith('socks') ? askSocks : askHttp;
  try {
    await abortable(once(socket, secure ? 'secureConnect' : 'connect'), failure.signal);
    await abortable(handshake(socket, proxy, target), failure.signal);
    return socket.setTimeout(0).off('timeout', timeOut);
  } catch (error) {
    socket.destroy();
    // The cause is left behind, since the SOCKS client's errors carry the password.
    throw new ProxyError(`the proxy ${proxy.protocol}//${proxy.host} failed (${messageOf(error)})`);
  }
}

async function askHttp(socket: Socket, proxy: URL, { host, port }: Target): Promise<void> {
  const authority = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const login = Buffer.from(`${unescape(proxy.username)}:${unescape(proxy.password)}`);
  const request = http.request({
    createConnection: () => socket,
    method: 'CONNECT',
    path: authority,
    headers: {
      host: authority,
      connection: 'keep-alive',
      ...((proxy.username || proxy.password) && {
        'proxy-authorization': `Basic ${login.toString('base64')}`,
      }),
    },
  });
  const [{ statusCode = 0 }] = (await once(request.end(), 'connect')) as [IncomingMessage];
  if (statusCode < 200 || statusCode >= 300) {
    throw new Error(`it answered ${statusCode} ${http.STATUS_CODES[statusCode] ?? ''}`.trim());
  }
}

async function askSocks(socket: Socket, proxy: URL, { host, port }: Target): Promise<void> {
  await SocksClient.createConnection({
    existing_socket: socket,
    command: 'connect',
    destination: { host, port },
    proxy: {
      type: 5,
      host: proxy.hostname,
      port: socket.remotePort ?? SOCKS_PORT,
      userId: unescape(proxy.username),
      password: unescape(proxy.password),
    },
  });
}
