import { expect, test } from 'vitest';
import { parseHeaders } from './prometheus-credentials.js';

const parse = (text) => parseHeaders({ text, origin: 'the file' });

test.each([
  ['plainly', 'X-Scope-OrgID: a|b\nAuthorization: Basic eDp5\n'],
  ['with CRLF and blanks', '\r\n  x-scope-orgid :a|b \r\n\r\nAuthorization:\tBasic eDp5'],
  ['with comments', '# Mimir\nX-Scope-OrgID: a|b # ours\nAuthorization: Basic eDp5\n#X-Old: 1'],
  ['as YAML', `---\nX-Scope-OrgID: "a|b" # ours\nAuthorization: 'Basic eDp5'\n`],
])('headers may be written %s', (_, text) => {
  expect(parse(text)).toEqual({ 'x-scope-orgid': 'a|b', authorization: 'Basic eDp5' });
});

test('a value keeps its colons, and its # unless that starts a comment', () => {
  expect(parse('A: b:c#d\nE: "f #g"')).toEqual({ a: 'b:c#d', e: 'f #g' });
});

test.each([
  ['# none', /has no header/],
  ['A: b\nsecret', /line 2, is not a header/],
  ['A=secret', /line 1, is not a header/],
  ['{"A": "secret"}', /line 1, is not a header/],
  ['secret:', /line 1, has no value/],
  ['A: # secret', /line 1, has no value/],
  ['A: “secret”', /not ASCII/],
  ['A: secret\na: secret', /line 2, repeats/],
  ['Accept-Encoding: secret', /Stowage decides/],
])('%j is refused, and not quoted', (text, message) => {
  expect(() => parse(text)).toThrow(message);
  expect(() => parse(text)).toThrow(/^(?!.*secret)/);
});
