import { expect, it } from 'vitest';
import { NOW, usageOf } from '../../../test/support/growth-facts.js';
import { sightOf } from '../../../test/support/growth-sight.js';
import { boundPair } from '../../../test/support/volumes.js';
import { volumeViewOf } from '../../inspect/claim/view.js';
import { Forecast } from '../../inspect/planning/forecast.js';
import { needsAction, sectionsOf } from './sections.js';
import { changesBetween, linesOf, screenOf } from './text.js';

const volume = (name, more) => ({
  namespace: 'n',
  name,
  requestBytes: 2048,
  capacityBytes: 1024,
  state: 'Ok',
  phase: 'Bound',
  reason: 'Why',
  ...more,
});
const overview = (more) => ({
  drivers: [],
  replicas: [],
  volumes: [],
  troubles: [],
  gaps: [],
  ...more,
});
const section = (...rows) => [{ title: 'T', rows: rows.map((cells) => ({ cells })) }];

it('aligns columns after taking out what a terminal would obey', () => {
  expect(linesOf(section(['a\x1b\r\nb', 'x'], ['longer', 'y']))).toEqual([
    'T',
    '  a b     x',
    '  longer  y',
  ]);
});

it('puts stuck resizes and the fullest volumes first', () => {
  const volumes = [
    volume('a', { state: 'Resizing', usedBytes: 10, sizeBytes: 100 }),
    volume('b', { state: 'Stuck', needsAction: true, usedBytes: 500, sizeBytes: 1000 }),
    volume('c', { requestBytes: 1024, usedBytes: 29, sizeBytes: 100 }),
  ];
  const troubles = [{ ...volumes[1], kind: 'PersistentVolumeClaim', summary: '' }];
  const sections = sectionsOf(overview({ volumes, troubles }), { namespace: undefined, top: 2 });
  const rows = (title) =>
    sections.find((it) => it.title === title)?.rows.map(({ cells }) => cells.slice(0, 2).join(' '));
  expect(rows('Resizes')).toEqual(['n/b Stuck', 'n/a Resizing']);
  expect(rows('Fullest volumes')).toEqual(['n/b 50%', 'n/c 29%']);
  expect(rows('To learn why')).toEqual(['stowage explain pvc/b -n n']);
});

it.each([
  [{ volumes: [volume('a', { state: 'Resizing' })] }, false],
  [{ troubles: [{ kind: 'PersistentVolumeClaim', name: 'a', severity: 'Warning' }] }, true],
  [{ replicas: [{ isLive: false }] }, true],
  [{ replicas: [{ isLive: false }, { isLive: true }] }, false],
])('judges whether %j needs action', (more, expected) => {
  expect(needsAction(overview(more))).toBe(expected);
});

it('calls for action on a nearly full claim that no policy grows, as explain does', () => {
  const facts = {
    ...boundPair({ capacity: '10Gi' }),
    storageClass: { metadata: { name: 'fast' }, allowVolumeExpansion: true },
    usage: usageOf('10Gi', '500Mi'),
    isPolicyKnown: true,
    forecast: new Forecast(sightOf()),
    nowMs: NOW,
  };
  const view = volumeViewOf(facts);
  const troubles = [{ ...view, kind: 'PersistentVolumeClaim', summary: '' }];
  const all = overview({ volumes: [view], troubles });
  expect([view.reason, needsAction(all)]).toEqual(['NearlyFull', true]);
  expect(linesOf(sectionsOf(all, { top: 1 }))).toContain('  stowage explain pvc/data -n shop');
});

it('lets no flood of one reason hide another', () => {
  const trouble = (name, reason) => ({ kind: 'Pod', namespace: 'n', name, reason, summary: '' });
  const flood = Array.from({ length: 500 }, (_, at) => trouble(`p${at}`, 'AttachFailed'));
  const troubles = [...flood, trouble('odd', 'MultiAttach')];
  const [{ rows }] = sectionsOf(overview({ troubles }), { top: 1 });
  expect(rows.slice(20).map(({ cells }) => cells)).toEqual([
    ['pod …', 'AttachFailed', '480 more have this reason, and -o json lists them.'],
    ['pod n/odd', 'MultiAttach', ''],
  ]);
});

it('tells only what changed', () => {
  const before = section(['same', '1'], ['edited', '1'], ['gone', '1']);
  const after = section(['new', '1'], ['same', '1'], ['edited', '2']);
  expect(changesBetween(before, after)).toEqual([
    'T: gone  no longer listed',
    'T: new  1',
    'T: edited  2',
  ]);
});

it('never scrolls a terminal', () => {
  const screen = screenOf(['a', 'b', 'c', 'd', 'e'], 4);
  expect(screen.split('\n')).toHaveLength(4);
  expect(screen).toContain('3 more lines');
});
