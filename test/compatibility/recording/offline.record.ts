import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { chartOf } from '../chart.js';
import { counterNames } from '../counters.js';
import { servedKinds } from '../crds.js';
import { exportedValues } from '../exported-values.js';
import { flagFacts, GO_PROGRAMS, switchesAmong } from '../flags.js';
import { grantsOf, INSTALLATIONS } from '../rights.js';
import { flatDeclarations, importPathsOf } from './declarations.js';
import { checkout, programs, save } from './target.js';

test('the library and its examples', () => {
  const paths = importPathsOf(checkout).map(({ path }) => path);
  save('exports.txt', exportedValues(checkout, paths));
  save('api.d.ts', flatDeclarations(checkout));
  for (const file of readdirSync(join(checkout, 'examples'), { recursive: true })) {
    const path = join('examples', file);
    if (file.endsWith('.ts')) save(path, [readFileSync(join(checkout, path), 'utf8')]);
  }
});

test('the flags', async () => {
  const facts = await flagFacts(programs);
  save('flags.txt', facts);
  const goFlags = facts.filter(
    (it) => /^\S+ --\S+$/.test(it) && GO_PROGRAMS.includes(it.split(' ')[0]),
  );
  save('switches.txt', await switchesAmong(programs, goFlags));
});

test('the counters, the CRDs, the chart and the rights', async () => {
  save('counters.txt', counterNames(programs));
  save('crds.jsonl', await servedKinds(programs));
  const chart = chartOf(checkout);
  save('chart.txt', chart.facts);
  save('chart-schema.json', [chart.schema]);
  const rights = INSTALLATIONS.map(async (installation) => {
    return { installation, grants: await grantsOf(programs, installation) };
  });
  save('rights.jsonl', await Promise.all(rights));
});
