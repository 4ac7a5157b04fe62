import type { Container } from 'kubernetes-types/core/v1.js';
import { indexBy } from '../../../base/groups.js';
import { lossAt, mayBeSecret, type Loss } from './loss.js';

/** One flag with its value, or one argument that is no flag. */
export interface Argument {
  /** With two dashes, which Go's flags read as one. Empty if it is no flag. */
  readonly flag: string;
  readonly value: string;
  /** As it is written, in one word or two. */
  readonly words: readonly string[];
}

const FLAG = /^--?([a-z][\w.-]*)(?:=(.*))?$/is;
const REFERENCE = /\$\$|\$\((\w+)\)/g;

export function parseArguments(words: readonly string[] = []): Argument[] {
  const parsed: Argument[] = [];
  for (let index = 0; index < words.length; index += 1) {
    const [word = '', next] = words.slice(index, index + 2);
    const [, name, value] = FLAG.exec(word) ?? [];
    const flag = name ? `--${name}` : '';
    if (name && value === undefined && next !== undefined && !FLAG.test(next)) {
      parsed.push({ flag, value: next, words: [word, next] });
      index += 1;
    } else {
      parsed.push({ flag, value: name ? (value ?? 'true') : word, words: [word] });
    }
  }
  return parsed;
}

/** The variables that a container's arguments refer to. */
export function variablesInArguments({ args = [] }: Container): string[] {
  return args.flatMap((word) => [...word.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []));
}

/** As kubelet fills it in, as far as the container's variables are plain values. */
export function expand(text: string, { env = [] }: Container): string {
  return text.replace(REFERENCE, (whole, name?: string) =>
    name ? (env.find((it) => it.name === name)?.value ?? whole) : '$',
  );
}

/** Order and spelling do not count. A list such as `a=1,b=2` is compared by its keys. */
export function argumentLosses(path: string, live: Container, desired: Container): Loss[] {
  const wanted = indexBy(settingsIn(desired), ({ name }) => [name]);
  return settingsIn(live).flatMap(({ name, value, isHidden }, index) => {
    const others = wanted.get(name) ?? [];
    if (others.some((it) => it.value === value)) return [];
    if (!name) return [lossAt(`${path}[${index}]`, {}, undefined)];
    const other = others.at(-1);
    const to = other?.isHidden ? {} : other?.value;
    return [lossAt(`${path}[${name}]`, isHidden ? {} : value, to)];
  });
}

function settingsIn(container: Container): { name: string; value: string; isHidden: boolean }[] {
  return parseArguments(container.args).flatMap(({ flag, value: written }) => {
    const value = expand(written, container);
    const isHidden = written.includes('$(') || mayBeSecret(flag);
    const pairs = value.split(',').map((pair) => /^([\w./ -]+)=([^=]*)$/.exec(pair));
    if (!flag || isHidden || !pairs.every((it) => it !== null) || value.endsWith('='))
      return [{ name: flag, value, isHidden }];
    return pairs.map(([, key, item = '']) => ({ name: `${flag} ${key}`, value: item, isHidden }));
  });
}
