import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { anchorsOf, documentationFiles, nodesOf, read, root } from './markdown.js';

// Parsing a page is slow, and many links lead to the same one.
const anchorsByPage = new Map();

function anchorsIn(page) {
  if (!anchorsByPage.has(page)) anchorsByPage.set(page, anchorsOf(read(page)));
  return anchorsByPage.get(page);
}

async function brokenLinks(page, text) {
  const broken: string[] = [];
  for (const { url } of await nodesOf(text)) {
    if (url === undefined || /^[a-z]+:/.test(url)) continue;
    const [file, anchor] = url.split('#').map(decodeURIComponent);
    const target = file ? join(dirname(page), file) : page;
    const isThere =
      !target.startsWith('..') &&
      existsSync(join(root, target)) &&
      (!anchor || (await anchorsIn(target)).includes(anchor));
    if (!isThere) broken.push(url);
  }
  return broken;
}

test.each(documentationFiles(/\.md$/))('the links of %s lead somewhere', async (page) => {
  expect(await brokenLinks(page, read(page))).toEqual([]);
});

test('the README links to every page of the manual', async () => {
  const linked = (await nodesOf(read('README.md'))).map(({ url }) => url);
  const pages = documentationFiles(/^docs\/.*\.md$/);
  expect(pages.filter((page) => !linked.includes(page))).toEqual([]);
});

test('a missing file or heading is found, also in a table or a definition', async () => {
  const text = '[a](no.md) [b](../README.md)\n\n| x |\n| - |\n| [c](../README.md#no) |\n\n[d]: #no';
  expect(await brokenLinks('docs/limits.md', text)).toEqual(['no.md', '../README.md#no', '#no']);
});

test('anchors are spelled as on GitHub', async () => {
  const text = "# Others' `a/b-c`\n\n```sh\n# no heading\n```\n\n## Same\n\n## Same";
  expect(await anchorsOf(text)).toEqual(['others-ab-c', 'same', 'same-1']);
});
