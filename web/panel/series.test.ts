import { expect, test } from 'vitest';
import { joined, stretchesOf } from './series.js';

const at = (...minutes) => minutes.map((it) => ({ atMs: it * 60_000 }));

test('a line breaks where nothing was measured, and not where the spacing only changes', () => {
  const points = joined(at(0, 40, 80, 800, 840, 880, 920), at(900, 901, 902));
  expect(stretchesOf(points)).toEqual([at(0, 40, 80), at(800, 840, 880, 900, 901, 902)]);
});
