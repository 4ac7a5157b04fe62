import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { documentLimits } from './errors.js';
import { readDocuments } from './documents.js';

const head = 'apiVersion: v1\nkind: Thing\n';
const thing = (a) => ({ apiVersion: 'v1', kind: 'Thing', a });
const json = (a, indent?) => JSON.stringify(thing(a), null, indent);
const read = (input) => readDocuments(input, 'f.yaml').map(({ object }) => object);
const valueOf = (yaml) => read(`${head}a: ${yaml}`)[0].a;

describe('values', () => {
  it.each([
    ['yes', true],
    ['Off', false],
    ['yEs', 'yEs'],
    ['"yes"', 'yes'],
    ['0644', 420],
    ['089', 89],
    ['1_000', 1000],
    ['1:30', '1:30'],
    ['2024-01-01', '2024-01-01'],
    ['~', null],
    ['!!str 12', '12'],
    ['{<<: [{p: 1}, {p: 2, q: 2}], r: 3}', { p: 1, q: 2, r: 3 }],
  ])('reads %s', (yaml, expected) => {
    expect(valueOf(yaml)).toEqual(expected);
  });

  it('takes a replacement character that was written on purpose', () => {
    expect(read(Buffer.from(`${head}a: \uFFFD`))).toEqual([thing('\uFFFD')]);
  });

  it('keeps __proto__ as a plain key, also through a merge', () => {
    const value = valueOf('{<<: {__proto__: {polluted: 1}}}');
    expect(JSON.stringify(value)).toBe('{"__proto__":{"polluted":1}}');
    expect(value.polluted).toBeUndefined();
  });
});

describe('files as people save them', () => {
  const clean = `${head}a: 1\n---\n${head}a: |\n  x}\n  y\n`;
  const text = 'x}\ny\n';
  const list = { apiVersion: 'v1', kind: 'List', items: [thing(1), thing(text)] };
  it.each([
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['a BOM on each joined file', `\uFEFF${clean.replace('---\n', '---\n\uFEFF')}`],
    ['UTF-16', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
    ['UTF-16 with a U+FFFD', Buffer.from(`\uFEFF# \uFFFD\n${clean}`, 'utf16le').swap16()],
    ['no last newline', clean.trimEnd()],
    ['comments and empty documents', `# a\n---\n---\n# b\n${clean}--- # c\nnull\n---\n`],
    ['concatenated JSON', `${json(1, 2)}\n${json(text, '\t')}`],
    ['JSON with nothing between', json(1) + json(text)],
    ['JSON between ---', `${json(1)}\n---\n${json(text)}`],
    ['a List', stringify(list)],
    ['a typed list', stringify({ ...list, kind: 'ThingList', items: [{ a: 1 }, { a: text }] })],
  ])('%s', (_, input) => {
    expect(read(input)).toEqual([thing(1), thing(text)]);
  });
});

describe('positions', () => {
  it('finds a field, or the nearest parent of a missing one', () => {
    const [, { placeOf }] = readDocuments(
      `${head}---\r\n# c\n${head}a:\n  b:\n  - x\n  - c: 1\n`,
      'f',
    );
    expect(
      [[], ['a', 'b', 1, 'c'], ['a', 'b', 'missing']].map((path) => placeOf(path).line),
    ).toEqual([5, 10, 8]);
  });

  it('counts lines across concatenated JSON and inside lists', () => {
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [thing(2)] }, null, 1);
    expect(readDocuments(`${json(1, 1)}\n${list}`, 'f')[1].placeOf(['a']).line).toBe(13);
  });
});

describe('mistakes', () => {
  const laughs = Array.from({ length: 30 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}, *k${n}]`);
  const tower = Array.from({ length: 120 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}]`);
  it.each([
    ['a tab', `${head}a:\n\tb: 1`, /^f.yaml, line 4: not valid YAML: Tabs/],
    ['an open quote', `${head}a: "x`, /^f.yaml, line 3: not valid YAML/],
    ['a bare placeholder in brackets', `${head}a: [--v=\${V}]`, /line 3: .*in quotes$/],
    ['a Helm template', `${head}a: {{ .Values.a }}`, /line 3: .*render the \{\{ template/],
    ['no kind', '# c\napiVersion: v1', /^f.yaml, line 2: kind: is required/],
    ['prose', 'Read me first', /line 1: expected an object/],
    ['an unknown alias', `${head}a: *b`, /line 3: a value starts with \* and names no/],
    ['a cycle', `${head}a: &a [*a]`, /line 3: .* names no finished anchor/],
    ['text that is taken for an anchor', `${head}a: &b!c`, /line 3: a value starts with &/],
    ['a merge of text', `${head}<<: x`, /line 3: << merges only/],
    ['infinity', `${head}a: .inf`, /line 3: a number cannot be kept/],
    ['a number that would be rounded', `${head}a: 9007199254740993`, /put it in quotes/],
    ['torn UTF-16', Buffer.from(`\uFEFF${head}a: \uD800`, 'utf16le'), /^f.yaml: not UTF-8/],
    ['Latin-1', Buffer.from(`${head}a: é`, 'latin1'), /^f.yaml: not UTF-8/],
    ['too much text', '#'.repeat(documentLimits.bytes + 1), /larger than 3 MiB/],
    ['too many tokens', '#\n'.repeat(1e6), /more than 400000 tokens/],
    ['endless stray brackets', ']'.repeat(1e6), /line 1: not valid YAML/],
    ['a Markdown fence', `\`\`\`yaml\n${head}\`\`\``, /line 1: .*remove the ```/],
    ['a // comment', `// a\n${json(1, 2)}`, /line 1: .*starts with #/],
    ['a non-breaking space', `a:\u00A0b\n${head}`, /line 1: .*non-breaking/],
    ['deep brackets', '['.repeat(1e6), /more than 100 levels/],
    ['deep blocks', '- '.repeat(1e6), /more than 100 levels/],
    ['depth through aliases', `k0: &k0 x\n${tower.join('\n')}`, /more than 100 levels/],
    ['an alias bomb', `k0: &k0 x\n${laughs.join('\n')}`, /more than 200000 values/],
    ['a bomb of long text', `k0: &k0 ${'x'.repeat(1e5)}\n${laughs.join('\n')}`, /once its aliases/],
  ])('%s', (_, input, message) => {
    expect(() => read(input)).toThrow(message);
  });

  it.each(['*77', '|77x', '!77!', '!<77', '"\\U77"', '"a" 77', '[a]]77', '7'.repeat(20)])(
    'does not quote the value %s',
    (value) => expect(() => valueOf(value)).toThrow(/^f.yaml, line 3: [^7]+$/),
  );
});
