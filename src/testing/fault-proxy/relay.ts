import {
  STATUS_CODES,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import { text } from 'node:stream/consumers';
import { Cancellation } from '../../base/cancellation.js';
import { sleep, systemClock } from '../../base/clock.js';
import { whenAborted } from '../../base/signals.js';
import type { Transport } from '../../kube/http/transport.js';
import type { CannedAnswer, Effect, Fault, ProxiedRequest } from './faults.js';

const UNFORWARDED = ['authorization', 'connection', 'host', 'keep-alive', 'transfer-encoding'];

/** Carries one request to the server and its answer back, through the faults that hit it. */
export class Relay {
  readonly request: ProxiedRequest;
  readonly #incoming: IncomingMessage;
  readonly #outgoing: ServerResponse;
  readonly #faults: Fault[] = [];
  readonly #upstream = new AbortController();

  constructor(incoming: IncomingMessage, outgoing: ServerResponse) {
    const { pathname, searchParams } = new URL(incoming.url ?? '/', 'https://127.0.0.1');
    this.request = {
      method: incoming.method ?? 'GET',
      path: pathname,
      query: Object.fromEntries(searchParams),
      isWatch: ['true', '1'].includes(searchParams.get('watch') ?? ''),
      userAgent: incoming.headers['user-agent'] ?? '',
    };
    this.#incoming = incoming;
    this.#outgoing = outgoing;
    // As on a real network, a write that is under way lands even if its sender has given up.
    if (this.request.method === 'GET') outgoing.once('close', () => this.#upstream.abort());
  }

  offer(fault: Fault): void {
    if (fault.claims(this.request)) this.#faults.push(fault);
  }

  cut(): void {
    this.#upstream.abort();
    this.#incoming.socket.destroy();
  }

  /** Never rejects: what the server does to the proxy's connection is done to the client's. */
  async run(transport: Transport): Promise<void> {
    try {
      await this.#forward(transport);
    } catch {
      if (await this.#passes()) this.cut();
    } finally {
      this.#upstream.abort();
    }
  }

  async #forward(transport: Transport): Promise<void> {
    const body = await text(this.#incoming);
    const { signal } = this.#upstream;
    const delay = this.#effect('delay');
    if (delay) await sleep(systemClock, delay.delayMs, signal);
    if (!(await this.#passes())) return;
    if (this.#effect('refuse')) {
      this.cut();
      return;
    }
    const canned = this.#effect('answer');
    if (canned) {
      sendAnswer(this.#outgoing, canned.answer);
      return;
    }

    const loss = this.#effect('loseReply');
    const response = await transport.send({
      method: this.request.method,
      path: this.#incoming.url ?? '/',
      headers: forwarded(this.#incoming.headers),
      body: body === '' ? undefined : body,
      cancellation: new Cancellation(signal),
    });
    // An error that comes while the answer is held is thrown by the loop that reads it.
    response.on('error', () => undefined);
    if (!loss) await this.#sendBack(response);
    else if (loss.reset) this.cut();
  }

  async #sendBack(response: IncomingMessage): Promise<void> {
    if (!(await this.#passes())) return;
    this.#outgoing.writeHead(response.statusCode ?? 502, forwarded(response.headers));
    this.#outgoing.flushHeaders();
    let bytesLeft = this.#effect('truncate')?.bytes ?? Infinity;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      if (!(await this.#passes())) return;
      if (chunk.length > bytesLeft) {
        this.#outgoing.write(chunk.subarray(0, bytesLeft), () => this.cut());
        return;
      }
      bytesLeft -= chunk.length;
      this.#outgoing.write(chunk);
    }
    if (await this.#passes()) this.#outgoing.end();
  }

  /** Waits out stalls, then says whether the next bytes get through. */
  async #passes(): Promise<boolean> {
    for (const fault of this.#faults) {
      if (fault.effect.type !== 'stall') continue;
      await Promise.race([whenAborted(fault.ended), whenAborted(this.#upstream.signal)]);
    }
    return !this.#upstream.signal.aborted && !this.#effect('drop');
  }

  #effect<Type extends Effect['type']>(type: Type): (Effect & { type: Type }) | undefined {
    const fault = this.#faults.find(({ effect, ended }) => effect.type === type && !ended.aborted);
    return fault?.effect as (Effect & { type: Type }) | undefined;
  }
}

export function sendAnswer(outgoing: ServerResponse, answer: CannedAnswer): void {
  const { status: code, headers, body } = answer;
  const message = `${STATUS_CODES[code] ?? String(code)} (from the fault proxy)`;
  const status = { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, message };
  outgoing.setHeader('content-type', 'application/json');
  outgoing.writeHead(code, headers).end(body ?? JSON.stringify(status));
}

function forwarded(headers: IncomingHttpHeaders): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers)
      .filter(([name]) => !UNFORWARDED.includes(name))
      .map(([name, value]) => [name, String(value)]),
  );
}
