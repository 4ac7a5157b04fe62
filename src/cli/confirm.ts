import { createInterface } from 'node:readline';

/** Whether someone can see a question and answer it. */
export function isAtTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

/** Only a yes is a yes. The end of the input is a no. */
export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  // The terminal keeps its own line editing, so Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  try {
    for await (const line of lines) return /^y(es)?$/i.test(line.trim());
  } finally {
    lines.close();
  }
  process.stderr.write('\n');
  signal.throwIfAborted();
  return false;
}
