// Paths into an owner, such as spec.storage.volumes[id=0].size.
import { UserError } from '../../base/errors.js';
import { member } from '../../base/json.js';
import { quote } from '../../base/text.js';
import { fill, PLACEHOLDER, type Values } from './template.js';

const NAME = String.raw`[A-Za-z_][\w-]*`;
const ENTRY = String.raw`${NAME}(\.${NAME})*=([\w.-]|${PLACEHOLDER})*`;

/** One field of the spec. Nothing else is ever written. */
export const SIZE_PATH = new RegExp(String.raw`^spec(\.${NAME}(\[${ENTRY}\])?)+$`);
/** Fields that are only read. `[*]` stands for every entry of a list. */
export const SETTING_PATH = new RegExp(String.raw`^(spec|status)(\.${NAME}(\[(\*|${ENTRY})\])?)+$`);

interface Step {
  readonly name: string;
  /** For a list: the entries whose field `key` has this value, or all of them. */
  readonly entry?: { readonly key: string; readonly value: string } | '*';
}

export type FieldPath = readonly Step[];

/** A value, and its place as a JSON pointer. */
export interface Place {
  readonly pointer: string;
  readonly value: unknown;
}

export interface Found extends Place {
  /** The fields by which list entries were chosen on the way. */
  readonly keys: readonly Place[];
}

export function parsePath(text: string, grammar = SETTING_PATH): FieldPath {
  if (!grammar.test(text)) throw new UserError(`${quote(text)} is not the path of a field`);
  return [...text.matchAll(/([\w-]+)(?:\[([^=\]]+)(?:=([^\]]*))?\])?/g)].map(
    ([, name = '', key, value]) =>
      key ? { name, entry: value === undefined ? '*' : { key, value } } : { name },
  );
}

/** Filled after parsing, so that no label adds a step. `undefined` if a placeholder has no value. */
export function fillPath(path: FieldPath, values: Values): FieldPath | undefined {
  const steps = path.map((step) => {
    if (typeof step.entry !== 'object') return step;
    const value = fill(step.entry.value, values);
    return value === undefined ? undefined : { ...step, entry: { ...step.entry, value } };
  });
  return steps.every((step) => step !== undefined) ? steps : undefined;
}

export function formatPath(path: FieldPath): string {
  return path
    .map(({ name, entry }) =>
      entry ? `${name}[${entry === '*' ? entry : `${entry.key}=${entry.value}`}]` : name,
    )
    .join('.');
}

export function crossesList(path: FieldPath): boolean {
  return path.some(({ entry }) => entry);
}

/** The fields at that path which are neither absent, null nor empty text. */
export function findAll(object: unknown, path: FieldPath): Found[] {
  const root: Found = { pointer: '', value: object, keys: [] };
  return path
    .reduce((found, step) => found.flatMap((parent) => follow(parent, step)), [root])
    .filter(({ value }) => (value ?? '') !== '');
}

/** The first of these paths at which a setting is on, which is anything but false and zero. */
export function firstOn(
  object: unknown,
  paths: readonly FieldPath[],
): { field: string; value: unknown } | undefined {
  for (const path of paths) {
    const on = findAll(object, path).find(({ value }) => value && value !== '0');
    if (on) return { field: formatPath(path), value: on.value };
  }
  return undefined;
}

function follow({ pointer, value, keys }: Found, { name, entry }: Step): Found[] {
  const child = { pointer: `${pointer}/${name}`, value: member(value, name), keys };
  if (!entry) return [child];
  if (!Array.isArray(child.value)) return [];
  return child.value.flatMap((item: unknown, index) => {
    const found = { pointer: `${child.pointer}/${index}`, value: item, keys };
    if (entry === '*') return [found];
    const names = entry.key.split('.');
    const key = { pointer: [found.pointer, ...names].join('/'), value: names.reduce(member, item) };
    const text = typeof key.value === 'number' ? String(key.value) : key.value;
    return text === entry.value ? [{ ...found, keys: [...keys, key] }] : [];
  });
}
