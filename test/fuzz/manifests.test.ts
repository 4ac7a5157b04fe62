import fc from 'fast-check';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { fillPlaceholders } from '../../src/drivers/manifests/placeholders.js';
import { renderDriver } from '../../src/drivers/manifests/render.js';
import { DocumentError } from '../../src/kube/yaml/errors.js';
import { readDocuments } from '../../src/kube/yaml/documents.js';
import { damaged, expectClear, fuzz, inheritedKey, junk, listOf } from './fuzz.js';
import { mutated, oneOf, orRefused, staysLinear } from './fuzz.js';
import { YAML_MARKS, yamlValue } from './grammars.js';

const read = (text) => readDocuments(text, 'f.yaml').map(({ object }) => object);
const thing = (a) => ({ apiVersion: 'v1', kind: 'Thing', a });
const manifest = yamlValue.map((value) => `apiVersion: v1\nkind: Thing\nz: &a 1\na: ${value}\n`);

fuzz(
  'any JSON value is read back, written as JSON or as YAML',
  junk.filter((it) => !JSON.stringify(it).includes('e+30')),
  (a) => {
    const json = JSON.stringify(thing(a));
    const yaml = stringify(thing(a), { defaultStringType: 'QUOTE_DOUBLE', lineWidth: 0 });
    for (const text of [json, JSON.stringify(thing(a), null, '\t'), yaml]) {
      expect(JSON.stringify(read(text))).toBe(`[${json}]`);
    }
    expect(JSON.stringify(read(json + json))).toBe(`[${json},${json}]`);
  },
);

fuzz('damaged YAML is refused, or gives plain JSON', mutated(manifest, YAML_MARKS), (text) => {
  const objects = orRefused(() => read(text), DocumentError);
  if (objects) expect(objects).toEqual(JSON.parse(JSON.stringify(objects)));
  expect(Object.keys(Object.prototype)).toEqual([]);
});

// No message has these characters of its own.
const secretText = oneOf('ZQ', 'QZZQ', '77'.repeat(10));
const password = listOf(
  fc.oneof(
    secretText,
    oneOf(...'*&!|>%@`"\'\\[]{},#? ', '\\x', '\\U', '!<', '\n', '\n%YAML ', ': '),
  ),
  '',
  6,
);

fuzz('no error quotes a Secret’s value', password, (value) => {
  try {
    read(`apiVersion: v1\nkind: Secret\nstringData:\n  password: ${value}\n`);
  } catch (error) {
    expectClear(error, DocumentError);
    expect(error.message).toMatch(/^f\.yaml, line \d+: /);
    expect(error.message).not.toMatch(/Z|Q|77/);
  }
});

const name = fc.oneof(oneOf('A', 'B', 'a_1'), inheritedKey);
const values = fc
  .array(
    fc.tuple(
      name,
      fc.oneof(oneOf('3', 'true', '', '${B}', '$&', '*a', 'a: b\n'), inheritedKey, fc.string()),
    ),
  )
  .map((entries) => new Map(entries));
const part = fc.oneof(
  name.map((it) => ({ name: it })),
  oneOf('x', ' ', '$$', '}', '${}', '${1}', '$(A)').map((text) => ({ text })),
);

fuzz(
  'a placeholder is filled once, and its value stays text',
  fc.array(part),
  values,
  (parts, given) => {
    const spell = (valueOf) =>
      parts.map((it) => it.text ?? valueOf(it.name) ?? `\${${it.name}}`).join('');
    const [written, filled] = [spell(() => undefined), spell((key) => given.get(key))];
    const [{ object }] = fillPlaceholders([{ object: thing({ [written]: written }) }], given);
    expect(Object.entries(object.a)).toEqual([[filled, filled]]);
  },
);

const workload = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'd${a_1}', labels: { '${A}': '${A}', '${B}': 'x' } },
  spec: {
    replicas: '${A}',
    paused: '${B}',
    template: { spec: { containers: [{ name: 'c', image: 'i:${A}', args: ['-v=${B}'] }] } },
  },
};
const workloadText = fc.oneof(
  damaged(fc.constant(workload)).map((it) => JSON.stringify(it)),
  mutated(fc.constant(stringify(workload)), ['${', '${A}', '${constructor}']),
);
const render = (content, given = []) =>
  renderDriver({
    spec: { values: Object.fromEntries([['A', '3'], ['B', 'true'], ...given]) },
    sources: [{ name: 'f', content }],
    namespace: 'n',
  });

fuzz(
  'a damaged workload is refused, or rendered with a name',
  workloadText,
  values,
  (text, given) => {
    for (const { object } of orRefused(() => render(text, given), DocumentError) ?? []) {
      expect(object.metadata.name).toMatch(/^[^/%]+$/);
      expect(object).toEqual(JSON.parse(JSON.stringify(object)));
    }
  },
);

staysLinear('YAML', manifest, read);
staysLinear('placeholders', workloadText, render);
