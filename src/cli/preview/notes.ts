import { printable } from '../../base/text.js';

/** One line on standard error, so that standard output can be piped. */
export function note(text: string): void {
  process.stderr.write(`stowage: ${printable(text)}\n`);
}
