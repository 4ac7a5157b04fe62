import { Cancellation } from '../../base/cancellation.js';
import { version } from '../../base/version.js';
import type { Transport } from '../../kube/http/transport.js';

/** The server answered, but not with what was asked for. */
export class BadAnswerError extends Error {
  override readonly name = 'BadAnswerError';
}

export interface GetOptions {
  readonly limitMiB: number;
  /** The cure for an HTTP status. */
  readonly hints: Readonly<Record<number, string>>;
  readonly signal: AbortSignal;
}

/** The body of a 200. It follows no redirect, and its errors quote nothing that the server sent. */
export async function getText(
  transport: Transport,
  path: string,
  { limitMiB, hints, signal }: GetOptions,
): Promise<string> {
  const response = await transport.send({
    method: 'GET',
    path,
    headers: { 'user-agent': `stowage/${version}` },
    body: undefined,
    cancellation: new Cancellation(signal),
  });
  const refuse = (problem: string): Error => new BadAnswerError(`${path.split('?')[0]} ${problem}`);
  try {
    const status = response.statusCode ?? 0;
    if (status !== 200) {
      const hint = status >= 300 && status < 400 ? 'redirects are not followed' : hints[status];
      throw refuse(`answered ${status}${hint ? ` (${hint})` : ''}`);
    }
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > limitMiB * 2 ** 20) throw refuse(`answered with over ${limitMiB} MiB`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  } finally {
    if (!response.readableEnded) response.destroy();
  }
}
