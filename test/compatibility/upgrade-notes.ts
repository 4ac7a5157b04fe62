import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { repository } from './releases.js';

/** Whether one paragraph or list item of the upgrade notes holds all of these texts. */
export function isAnnounced(...texts) {
  const page = readFileSync(join(repository, 'docs/install.md'), 'utf8');
  const notes = page.split(/^#+ Upgrade notes\n/m)[1]?.split(/^## /m)[0] ?? '';
  return notes.split(/\n\n|\n- /).some((note) => texts.every((text) => note.includes(text)));
}
