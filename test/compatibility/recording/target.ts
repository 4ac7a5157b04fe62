import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { releaseNamed } from '../releases.js';

/** The release that `record.js` has built. */
export const checkout = process.env.STOWAGE_RELEASE_CHECKOUT;
export const programs = join(checkout, 'dist/bin');
export const release = releaseNamed(process.env.STOWAGE_RELEASE);

/** Writes one file of the recording. What is not text becomes a line of JSON. */
export function save(file, entries) {
  expect(entries, file).not.toEqual([]);
  const path = join(release.folder, file);
  const text = entries.map((it) => (typeof it === 'string' ? it : JSON.stringify(it))).join('\n');
  expect(text).not.toContain(dirname(checkout) + '/stowage-');
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${text.trimEnd()}\n`);
}
