import { isDeepStrictEqual } from 'node:util';

const NESTED = ['properties', 'items', 'additionalProperties'];
const PROSE = ['description', 'title', 'example', '$schema'];
/** Keywords whose removal changes how stored objects are read or merged. */
const LASTING = [
  'default',
  'nullable',
  'x-kubernetes-int-or-string',
  'x-kubernetes-list-map-keys',
  'x-kubernetes-list-type',
  'x-kubernetes-map-type',
  'x-kubernetes-preserve-unknown-fields',
];

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** A JSON schema without its descriptions and messages. */
export function withoutProse(schema) {
  if (typeof schema !== 'object') return schema;
  const kept = Object.fromEntries(Object.entries(schema).filter(([key]) => !PROSE.includes(key)));
  return mapValues(kept, (value, key) => {
    if (key === 'properties') return mapValues(value, withoutProse);
    if (key === 'x-kubernetes-validations') return value.map(({ rule }) => rule);
    return NESTED.includes(key) ? withoutProse(value) : value;
  });
}

const isSubset = (some, all) => [some].flat().every((it) => [all].flat().includes(it));

/** Whether the keyword still lets through all that it did. An unknown keyword must not change. */
function isAsWide(keyword, before, now) {
  if (isDeepStrictEqual(before, now)) return true;
  if (LASTING.includes(keyword)) return keyword === 'nullable' && now === true;
  if (now === undefined) return true;
  if (['required', 'x-kubernetes-validations'].includes(keyword))
    return isSubset(now, before ?? []);
  if (before === undefined) return false;
  if (['enum', 'type'].includes(keyword)) return isSubset(before, now);
  if (keyword.startsWith('min')) return now <= before;
  return keyword.startsWith('max') && now >= before;
}

/** Where the schema `now` refuses, drops or changes a value that `before` took. Neither has prose. */
export function narrowings(before, now, path) {
  if (before === undefined || before === false) return [];
  if (now === undefined || now === false) return [`${path} is gone`];
  const show = (value) => JSON.stringify(value) ?? 'unset';
  const closes = now.additionalProperties === false && before.additionalProperties !== false;
  return [
    ...Object.keys({ ...before, ...now })
      .filter((key) => !NESTED.includes(key) && !isAsWide(key, before[key], now[key]))
      .map((key) => `${path}: ${key} was ${show(before[key])}, and is ${show(now[key])}`),
    ...(closes ? [`${path} refuses other keys`] : []),
    ...Object.entries(before.properties ?? {}).flatMap(([name, field]) =>
      narrowings(field, now.properties?.[name], `${path}.${name}`),
    ),
    ...narrowings(before.items, now.items, `${path}[]`),
    ...narrowings(before.additionalProperties, now.additionalProperties, `${path}.*`),
  ];
}
