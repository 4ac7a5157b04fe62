import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePrometheusSelector } from './prometheus-selector.js';

test.each([
  ['cluster="prod"', '{cluster="prod"}'],
  ['cluster=prod-eu.1', '{cluster="prod-eu.1"}'],
  [` { a = 'x' , b!="" , }\n`, '{a="x",b!=""}'],
  ['a=~"x,y}",b!~`\\d+`', '{a=~"x,y}",b!~"\\\\d+"}'],
  [String.raw`a='it\'s "\\"'`, String.raw`{a="it's \"\\\""}`],
  ['"k8s.cluster.name"="a","job"=b', '{"k8s.cluster.name"="a",job="b"}'],
])('%j is written as %s', (text, written) => expect(parsePrometheusSelector(text)).toBe(written));

test.each([
  ...['', '{}', 'prod', 'a=', 'a==b', 'a="b', '{a="b"', 'a="b" c="d"', 'a="b",,c="d"', 'a=“b”'],
  ...['up{a="b"}', 'a="b"} or up{c="d"', 'a in (b)', '1a="b"'],
])('%j is no selector', (text) => {
  expect(() => parsePrometheusSelector(text)).toThrow(/not a list of label matchers/);
});

test.each([
  ['__name__=~".*"', /names the metrics itself/],
  ['"__name__"="up"', /names the metrics itself/],
  [String.raw`a=~"b\.c"`, /unknown escape \\\.; in a regular expression, write \\\\\./],
])('%s is refused', (text, message) =>
  expect(() => parsePrometheusSelector(text)).toThrow(message),
);

test('any printable value stays one value', () => {
  const staysOne = (value) => {
    const matcher = `a=${JSON.stringify(value)}`;
    expect(parsePrometheusSelector(matcher)).toBe(`{${matcher}}`);
  };
  fc.assert(fc.property(fc.string(), staysOne), { seed: 1 });
});
