import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UserError } from '../base/errors.js';
import { refOf } from '../kube/object.js';
import type { Details } from './details.js';
import type { Feed } from './feed.js';

/** A reader of `/events` that has fallen this far behind connects again, and starts afresh. */
const LONGEST_BACKLOG = 32 * 1024 * 1024;

const ASSETS = new Map([
  ['', { file: 'index.html', type: 'text/html' }],
  ['page.js', { file: 'page.js', type: 'text/javascript' }],
  ['page.css', { file: 'page.css', type: 'text/css' }],
]);

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

interface Sources {
  readonly feed: Feed;
  readonly details: Details;
}

export interface PageServer {
  /** With the token. Whoever has it, and is on this machine, sees what the caller may. */
  readonly url: string;
  close(): void;
}

/** Serves the page on loopback only. It answers only GET, and only under its token. */
export async function servePage(
  sources: Sources,
  { port, assets }: { readonly port: number; readonly assets: URL },
): Promise<PageServer> {
  const token = randomBytes(18).toString('base64url');
  const server = createServer((request, response) => {
    const refusal = refusalOf(request, token);
    if (refusal) {
      send(response, refusal.status, 'text/plain', refusal.text);
      return;
    }
    answer(sources, assets, request, response).catch((error: unknown) =>
      send(response, 500, 'text/plain', messageOf(error)),
    );
  });
  server.listen(port, '127.0.0.1');
  await once(server, 'listening').catch((error: unknown) => {
    throw new UserError(
      `cannot listen on port ${port} (${messageOf(error)}); choose another --port`,
    );
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`,
    close: () => server.close().closeAllConnections(),
  };
}

function refusalOf(
  { headers, method, url = '' }: IncomingMessage,
  token: string,
): { status: number; text: string } | undefined {
  // Another site can point its own name at loopback. The port may differ, as through ssh -L.
  if (!/^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(headers.host ?? '')) {
    return { status: 403, text: 'This page answers only at 127.0.0.1 and localhost.\n' };
  }
  const [given, expected] = [
    Buffer.from(url.slice(0, token.length + 2)),
    Buffer.from(`/${token}/`),
  ];
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
    return { status: 403, text: 'Open the whole address that stowage ui printed.\n' };
  }
  return method === 'GET' ? undefined : { status: 405, text: 'This page is read-only.\n' };
}

async function answer(
  { feed, details }: Sources,
  assets: URL,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { pathname, searchParams } = new URL(request.url ?? '', 'http://127.0.0.1');
  const path = pathname.split('/').slice(2).join('/');
  const asset = ASSETS.get(path);
  const given = (name: string): string => searchParams.get(name) ?? '';
  if (asset) send(response, 200, asset.type, await readFile(new URL(asset.file, assets), 'utf8'));
  else if (path === 'events') stream(feed, response);
  else if (path === 'news') sendJson(response, feed.newsSince(Number(given('since'))));
  else if (path === 'subject') {
    sendJson(response, await details.of({ kind: given('kind'), ...refOf(given('key')) }));
  } else if (path === 'volume') {
    const left = new AbortController();
    response.on('close', () => left.abort());
    sendJson(response, await details.ofVolume(given('key'), left.signal));
  } else sendJson(response, undefined);
}

function sendJson(response: ServerResponse, value: object | undefined): void {
  if (value) send(response, 200, 'application/json', JSON.stringify(value));
  else send(response, 404, 'text/plain', 'Not found.\n');
}

/** For scripts. The page itself asks for `news`, since a stream would hold one of its six connections. */
function stream(feed: Feed, response: ServerResponse): void {
  response.writeHead(200, { ...HEADERS, 'content-type': 'text/event-stream' }).flushHeaders();
  const unsubscribe = feed.subscribe((update) => {
    if (response.writableLength > LONGEST_BACKLOG) response.destroy();
    else response.write(`data: ${JSON.stringify(update)}\n\n`);
  });
  response.on('close', unsubscribe);
}

function send(response: ServerResponse, status: number, type: string, body: string): void {
  response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body);
}
