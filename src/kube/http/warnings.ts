import { truncate } from '../../base/text.js';

const MOST_REMEMBERED = 256;
const LONGEST_WARNING = 2048;
/** Code 299 is the API server's. Caches on the way use others. */
const WARNING = /(?:^|,)\s*299 \S+ "((?:[^"\\]|\\.)*)"/g;

export type WarningListener = (warning: string) => void;

/** Passes on what the API server says in `Warning` headers, leaving out what it said lately. */
export class Warnings {
  listener: WarningListener | undefined;
  /** The one that was seen longest ago comes first. */
  readonly #seen = new Set<string>();

  note(header: string | undefined): void {
    if (header === undefined || !this.listener) return;
    for (const [, quoted = ''] of header.matchAll(WARNING)) {
      // Node gives one character for each byte of a header.
      const text = Buffer.from(quoted.replace(/\\(.)/g, '$1'), 'latin1').toString();
      const warning = truncate(text, LONGEST_WARNING);
      const isNew = !this.#seen.delete(warning);
      this.#seen.add(warning);
      const [oldest = ''] = this.#seen;
      if (this.#seen.size > MOST_REMEMBERED) this.#seen.delete(oldest);
      if (isNew && warning) this.listener(warning);
    }
  }
}
