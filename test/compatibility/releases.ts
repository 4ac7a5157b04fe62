import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const repository = fileURLToPath(new URL('../..', import.meta.url));
export const recordings = join(repository, 'test/fixtures/releases');

/** What `record.js` kept of one release. */
export function releaseNamed(name) {
  const folder = join(recordings, name);
  const text = (file) => readFileSync(join(folder, file), 'utf8');
  const lines = (file) => text(file).trimEnd().split('\n');
  return { name, folder, text, lines, objects: (file) => lines(file).map((it) => JSON.parse(it)) };
}

export function releases() {
  const names = readdirSync(recordings);
  if (names.length === 0) throw new Error(`${recordings} holds no release`);
  return names.map(releaseNamed);
}

/** Most recordings are lists of facts, one a line. Gives those that no longer hold. */
export function lost(recorded, today) {
  const facts = new Set(today);
  return recorded.filter((fact) => !facts.has(fact));
}
