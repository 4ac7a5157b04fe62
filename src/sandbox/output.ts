import { readFile } from 'node:fs/promises';
import { lastLines } from '../testing/run-program.js';

const LOG_LINES_SHOWN = 12;

export function say(line: string): void {
  process.stdout.write(`${line}\n`);
}

export function heading(title: string): void {
  say(`\n${title}`);
}

/** Something that the sandbox is doing. */
export function doing(text: string): void {
  say(`    ${text}`);
}

/** Something that the sandbox has seen for itself. */
export function seen(text: string): void {
  say(`  ✓ ${text}`);
}

/** Shows the end of a log that is about to be removed. */
export async function showLogEnd(program: string, logFile: string): Promise<void> {
  const lines = lastLines(await readFile(logFile, 'utf8').catch(() => ''), LOG_LINES_SHOWN);
  const shown = lines.length > 0 ? lines : ['(it is empty)'];
  process.stderr.write(`\nThe log of ${program} ends:\n  ${shown.join('\n  ')}\n`);
}
