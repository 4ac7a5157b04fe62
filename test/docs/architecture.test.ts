import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { code, read, root } from './markdown.js';

const page = read('docs/architecture.md');
const src = join(root, 'src');

test('the architecture’s table has every folder', () => {
  const rows = page.split('\n').filter((line) => line.startsWith('| `'));
  const named = rows.map((row) => row.split('|')[1]).join();
  const folders = readdirSync(src, { withFileTypes: true }).filter((it) => it.isDirectory());
  expect(folders.map(({ name }) => name).filter((name) => !named.includes(code(name)))).toEqual([]);
});

test('the files that the architecture names exist, and hold the functions that it says', () => {
  const mentions = [
    ...page.matchAll(
      /(?:`(\w+)`\s+in\s+)?`(?:src\/)?((?<=src\/)\w+\.ts|(?!src)\w+\/[\w/-]+\.ts)`/g,
    ),
  ];
  expect(mentions.length).toBeGreaterThan(10);
  const wrong = mentions.filter(
    ([, name = '', path]) => !existsSync(join(src, path)) || !read(`src/${path}`).includes(name),
  );
  expect(wrong.map(([mention]) => mention)).toEqual([]);
});
