import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The counters that the bundled programs name. A scrape lacks those that have counted nothing. */
export function counterNames(programs) {
  const names = readdirSync(programs, { recursive: true })
    .filter((file) => file.endsWith('.js'))
    .map((file) => readFileSync(join(programs, file), 'utf8'))
    .flatMap((code) => code.match(/(?<=")stowage_\w+_total(?=")/g) ?? []);
  return [...new Set(names)].sort();
}
