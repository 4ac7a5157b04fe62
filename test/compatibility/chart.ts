import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { withoutProse } from './schemas.js';

function defaultsIn(value, path) {
  const entries = value?.constructor === Object ? Object.entries(value) : [];
  if (entries.length === 0) return [`${path.join('.')} defaults to ${JSON.stringify(value)}`];
  return entries.flatMap(([key, inner]) => defaultsIn(inner, [...path, key]));
}

/** The values that the chart of this checkout takes, their defaults, and the names of its alerts. */
export function chartOf(checkout) {
  const read = (file) => parse(readFileSync(join(checkout, 'deploy/chart', file), 'utf8'));
  const rules = read('monitoring/alerts.yaml').groups.flatMap((group) => group.rules);
  return {
    facts: [...defaultsIn(read('values.yaml'), []), ...rules.map(({ alert }) => `alert ${alert}`)],
    schema: withoutProse(read('values.schema.json')),
  };
}
