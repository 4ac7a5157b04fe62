import { expect, test } from 'vitest';
import { Warnings } from './warnings.js';

function heardIn(headers) {
  const heard = [];
  const warnings = new Warnings();
  warnings.listener = (warning) => heard.push(warning);
  for (const header of headers) warnings.note(header);
  return heard;
}

test.each([
  ['299 - "a"', ['a']],
  ['299 - "a, b", 299 host:1 "c" "Sat, 25 Aug 2012 23:34:45 GMT", 299 - "a, b"', ['a, b', 'c']],
  [String.raw`299 - "field \"x\", 299 - \"y\" \\"`, ['field "x", 299 - "y" \\']],
  [Buffer.from('299 - "größe"').toString('latin1'), ['größe']],
  ['110 cache "stale", 299 - "a"', ['a']],
  ['299 - ""', []],
  ['299 - "cut', []],
  [undefined, []],
])('the header %s gives %j', (header, warnings) => expect(heardIn([header])).toEqual(warnings));

test('among endless different warnings, a frequent one stays known and a rare one is forgotten', () => {
  const flood = Array.from({ length: 1000 }, (_, n) => `299 - "often", 299 - "pod ${n}"`);
  const heard = heardIn(['299 - "rare"', ...flood, '299 - "rare"']);
  expect(heard.filter((it) => !it.startsWith('pod'))).toEqual(['rare', 'often', 'rare']);
});
