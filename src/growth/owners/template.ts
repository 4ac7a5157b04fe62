// Text in which {KEY} stands for the value of a claim's label, and <NAME> for a part of its name.
import { member } from '../../base/json.js';

/** A label's key, as a regular expression that the API server can read too. */
export const LABEL_KEY = String.raw`([a-z0-9][a-z0-9.-]*/)?[A-Za-z0-9][\w.-]*`;
export const PLACEHOLDER = String.raw`\{${LABEL_KEY}\}|<\w+>`;

/** Splitting at it leaves the placeholders at the odd indexes. */
const BETWEEN = /(\{[^{}]*\}|<\w+>)/;

export interface Values {
  readonly labels: Readonly<Record<string, string>>;
  readonly parts?: ReadonlyMap<string, string>;
}

export function placeholdersIn(template: string): string[] {
  return [...new Set(template.split(BETWEEN).filter((_, at) => at % 2 === 1))];
}

/** `undefined` if a placeholder has no value. */
export function fill(template: string, { labels, parts }: Values): string | undefined {
  const pieces = template.split(BETWEEN).map((piece, at) => {
    if (at % 2 === 0) return piece;
    const key = piece.slice(1, -1);
    return piece.startsWith('{') ? member(labels, key) : parts?.get(key);
  });
  return pieces.every((piece) => typeof piece === 'string') ? pieces.join('') : undefined;
}

/**
 * The parts of a claim's name, if the name fits once its ordinal is taken off. Each part is as short
 * as it can be. Nothing is tried twice, so no pattern makes this slow.
 */
export function partsOfName(
  pattern: string,
  name: string,
  { labels }: Values,
): Map<string, string> | undefined {
  const stem = name.replace(/-\d+$/, '');
  const [first = '', ...rest] = pattern.split(/<(\w+)>/);
  const start = fill(first, { labels });
  if (start === undefined || !stem.startsWith(start)) return undefined;
  const parts = new Map<string, string>();
  let position = start.length;
  for (let at = 0; at < rest.length; at += 2) {
    const next = fill(rest[at + 1] ?? '', { labels });
    if (next === undefined) return undefined;
    const isLast = at + 2 === rest.length;
    const end = isLast ? stem.lastIndexOf(next) : stem.indexOf(next, position + 1);
    if (end <= position) return undefined;
    parts.set(rest[at] ?? '', stem.slice(position, end));
    position = end + next.length;
  }
  return position === stem.length ? parts : undefined;
}
