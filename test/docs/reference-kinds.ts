import { crdsOf, features } from '../../src/features.js';
import { code, generatedPage, prose, table } from './markdown.js';

/** Fields that repeat another kind's, which are listed there only. */
const REPEATED = { 'spec.driverSpecDefaults': 'Has the fields of a [Driver](#driver)’s `spec`.' };

const BOUNDS = {
  minimum: 'at least',
  maximum: 'at most',
  minLength: 'least length',
  maxLength: 'greatest length',
  minItems: 'fewest items',
  maxItems: 'most items',
  maxProperties: 'most entries',
};

export async function kindsPage() {
  const sections = await Promise.all(
    features.map(async (feature) =>
      (await crdsOf([feature])).flatMap((crd) => kindSections(crd, feature.name)),
    ),
  );
  return generatedPage([
    '# Kinds and fields',
    'These are the CRDs that `stowage crds` prints, which also hold the patterns and the rules between fields. ' +
      'A required field is required only where its parent is given. `[]` stands for each item of a list, and `*` for each key of a map.',
    'The defaults that controllers apply are in [Drivers](drivers.md#the-spec), [AWS EBS](ebs.md#settings), ' +
      '[Growth](growth.md#the-policy) and [Ceph](ceph-settings.md#defaults).',
    ...sections.flat(),
  ]);
}

function kindSections(crd, controller) {
  const { spec } = crd;
  const versions = spec.versions.filter(({ served }) => served);
  const { schema } = versions.find(({ storage }) => storage);
  const { description = '', properties, required } = schema.openAPIV3Schema;
  const own = Object.entries(properties).filter(
    ([name]) => !['apiVersion', 'kind', 'metadata'].includes(name),
  );
  const served = versions.map(({ name }) => code(`${spec.group}/${name}`)).join(', ');
  const scope = spec.scope === 'Namespaced' ? 'namespaced' : 'cluster-wide';
  return [
    `## ${spec.names.kind}`,
    prose(description),
    `${served}, ${scope}, plural ${code(spec.names.plural)}. Its controller is ${code(controller)}.`,
    table(
      ['Field', 'Type', 'Meaning'],
      fieldRows({ properties: Object.fromEntries(own), required }, ''),
    ),
  ];
}

function fieldRows(schema, path) {
  if (schema.items) return fieldRows(schema.items, `${path}[]`);
  if (schema.additionalProperties) return fieldRows(schema.additionalProperties, `${path}.*`);
  return Object.keys(schema.properties ?? {}).flatMap((name) => {
    const field = schema.properties[name];
    const here = path ? `${path}.${name}` : name;
    const type = typeOf(field) + (schema.required?.includes(name) ? ', required' : '');
    const meaning = [prose(field.description ?? ''), REPEATED[here], ...constraintsOf(field)];
    const row = [code(here), type, meaning.filter(Boolean).join(' ')];
    return here in REPEATED ? [row] : [row, ...fieldRows(field, here)];
  });
}

function typeOf(schema) {
  if (schema['x-kubernetes-int-or-string']) return 'integer or string';
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  return schema.type ?? 'any';
}

function constraintsOf(schema) {
  const literal = (value) =>
    code(value && typeof value === 'string' ? value : JSON.stringify(value));
  // A bound as wide as the integer type tells a reader nothing.
  const bounds = Object.entries(BOUNDS)
    .filter(([key]) => Math.abs(schema[key]) < 2 ** 31 - 1)
    .map(([key, words]) => `${words} ${schema[key]}`);
  return [
    schema.enum && `One of ${schema.enum.map(literal).join(', ')}.`,
    'default' in schema && `Default: ${literal(schema.default)}.`,
    bounds.length > 0 && `Bounds: ${bounds.join(', ')}.`,
  ];
}
