// What the programs and the chart of each release offered without a cluster is still offered.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { chartOf } from './chart.js';
import { counterNames } from './counters.js';
import { servedKinds } from './crds.js';
import { flagFacts, switchesAmong } from './flags.js';
import { lost, releases, repository } from './releases.js';
import { grantsOf, newRights } from './rights.js';
import { narrowings } from './schemas.js';
import { isAnnounced } from './upgrade-notes.js';

let programs;
beforeAll(() => {
  programs = mkdtempSync(join(tmpdir(), 'stowage-bundle-'));
  execFileSync(process.execPath, ['scripts/bundle.js', programs], { cwd: repository });
  return () => rmSync(programs, { recursive: true, force: true });
});

describe.for(releases())('since release $name', (release) => {
  test('every command and flag remains, with its default and its choices', async () => {
    expect(lost(release.lines('flags.txt'), await flagFacts(programs))).toEqual([]);
    const switches = release.lines('switches.txt');
    expect(await switchesAmong(programs, switches)).toEqual(switches);
  });

  test('every counter keeps its name', () => {
    expect(lost(release.lines('counters.txt'), counterNames(programs))).toEqual([]);
  });

  test('every kind is served, and takes all that it took', async () => {
    const today = await servedKinds(programs);
    const breaks = release.objects('crds.jsonl').flatMap(({ id, facts, schema }) => {
      const kind = today.find((it) => it.id === id);
      const losses = lost(facts, kind?.facts).map((fact) => `${id} has lost: ${fact}`);
      return [...losses, ...narrowings(schema, kind?.schema, id)];
    });
    expect(breaks).toEqual([]);
  });

  test('the chart takes every value, with the same default, and has every alert', () => {
    const today = chartOf(repository);
    expect(lost(release.lines('chart.txt'), today.facts)).toEqual([]);
    const schema = JSON.parse(release.text('chart-schema.json'));
    expect(narrowings(schema, today.schema, 'values')).toEqual([]);
  });

  test.for(release.objects('rights.jsonl'))(
    'install $installation grants no new right, unless the upgrade notes name it',
    async ({ installation, grants }) => {
      const today = await grantsOf(programs, installation);
      expect(Object.keys(today)).toContain('stowage/stowage');
      const unannounced = newRights(grants, today).filter(
        ({ verb, resource }) => !isAnnounced(`\`${verb}\``, `\`${resource}\``),
      );
      expect(unannounced).toEqual([]);
    },
  );
});
