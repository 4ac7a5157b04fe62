import { Option } from 'commander';
import { abortable } from '../base/signals.js';
import { printable } from '../base/text.js';
import { Client } from '../kube/client.js';
import { loadConnection } from '../kube/auth/load-connection.js';
import { checkServer, untilStopped } from './main.js';
import type { ClusterFlags } from './options.js';
import { jsonPieces, printPieces } from './pieces.js';

// What the commands that an administrator runs by hand have in common.

export type OutputFormat = 'json' | 'yaml';

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

/** Runs `work` with the caller's own credentials, until it ends or Ctrl-C. */
export function withCluster(
  flags: ClusterFlags,
  work: (client: Client, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  return untilStopped(async (signal) => {
    const client = new Client(await abortable(loadConnection(flags), signal), {
      onWarning: (warning) => process.stderr.write(`Warning: ${printable(warning)}\n`),
    });
    try {
      await checkServer(client, signal);
      await work(client, signal);
    } finally {
      client.close();
    }
  });
}

export function outputOption(): Option {
  return new Option('-o, --output <format>', 'print data instead of text').choices([
    'json',
    'yaml',
  ]);
}

export async function printData(value: object, format: OutputFormat): Promise<void> {
  if (format === 'yaml') (await import('./print.js')).printManifests([value]);
  else await printPieces(jsonPieces(value));
}

/** Only on a terminal, and not under `NO_COLOR`. */
export function paint(colour: keyof typeof COLOURS, text: string): string {
  const hasColour = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return hasColour ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
}

/** What `-A` and `-n` choose, as in kubectl. `undefined` is all. */
export function shownNamespaceOf(
  { allNamespaces, namespace }: ClusterFlags & { readonly allNamespaces?: boolean },
  { connection }: Client,
): string | undefined {
  return allNamespaces ? undefined : (namespace ?? connection.namespace);
}
