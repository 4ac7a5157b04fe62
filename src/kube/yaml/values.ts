import {
  isAlias,
  isMap,
  isScalar,
  type ParsedNode,
  type Scalar as ScalarNode,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { YamlError, type FieldPath, type YamlLimits } from './errors.js';
import { resolvePlain, type Scalar } from './scalars.js';
import type { SyntaxTree } from './syntax.js';

/** Where a key or an item of a list stands, and how its value was typed if that is a scalar. */
export interface Written {
  readonly line: number;
  readonly spelling: string | undefined;
}

interface Anchor {
  readonly value: unknown;
  /** What each use of the anchor adds once expanded. */
  readonly values: number;
  readonly characters: number;
  readonly depth: number;
}

const tagPrefix = 'tag:yaml.org,2002:';
const taggedTypes = new Map([
  ['int', 'number'],
  ['float', 'number'],
  ['bool', 'boolean'],
  ['null', 'object'],
]);

/**
 * Turns the syntax trees of one source into JSON values, and remembers each field's line.
 * An alias shares its anchor's value and is only charged for, so a bomb is never expanded.
 * No error quotes the text, which may be a Secret's value.
 */
export class ValueBuilder {
  readonly #source: string;
  readonly #limits: YamlLimits;
  readonly #written = new WeakMap<object, Map<string | number, Written>>();
  readonly #anchors = new Map<string, Anchor>();
  #lineAt: (offset: number) => number = () => 1;
  #values = 0;
  #characters = 0;
  #deepest = 0;
  #aliases = 0;

  constructor(source: string, limits: YamlLimits) {
    this.#limits = limits;
    this.#source = source;
  }

  build(tree: SyntaxTree): unknown {
    this.#anchors.clear();
    this.#lineAt = tree.lineAt;
    return this.#node(tree.root, 0);
  }

  /** Each step of a path into a value that `build` returned, as far as it exists. */
  writtenAlong(root: unknown, path: FieldPath): Written[] {
    const steps: Written[] = [];
    let value = root;
    for (const step of path) {
      const written = typeof value === 'object' && value && this.#written.get(value)?.get(step);
      if (!written) break;
      steps.push(written);
      value = (value as Record<string | number, unknown>)[step];
    }
    return steps;
  }

  #node(node: ParsedNode | null, depth: number): unknown {
    if (!node) return null;
    if (isAlias(node)) {
      const anchor = this.#anchors.get(node.source);
      if (!anchor)
        throw this.#error(
          node,
          'a value starts with * and names no finished anchor above it; quote it unless it is an alias',
        );
      if (++this.#aliases > this.#limits.aliases) {
        throw this.#error(node, `over ${this.#limits.aliases} aliases`);
      }
      this.#charge(node, anchor.values, anchor.characters, depth + anchor.depth);
      return anchor.value;
    }
    // kubectl allows no other names. Taken for an anchor, a password such as &a!b would be lost.
    if (node.anchor && !/^[\w-]+$/.test(node.anchor)) {
      throw this.#error(node, 'a value starts with & and is no anchor; quote it if it is text');
    }
    const before = { values: this.#values, characters: this.#characters, deepest: this.#deepest };
    this.#deepest = depth;
    this.#charge(node, 1, isScalar(node) ? node.source.length : 0, depth);
    let value: unknown;
    if (isScalar(node)) value = this.#scalar(node);
    else value = isMap(node) ? this.#map(node, depth + 1) : this.#list(node, depth + 1);
    if (node.anchor) {
      this.#anchors.set(node.anchor, {
        value,
        values: this.#values - before.values,
        characters: this.#characters - before.characters,
        depth: this.#deepest - depth,
      });
    }
    this.#deepest = Math.max(this.#deepest, before.deepest);
    return value;
  }

  #charge(node: ParsedNode, values: number, characters: number, depth: number): void {
    this.#values += values;
    this.#characters += characters;
    this.#deepest = Math.max(this.#deepest, depth);
    const { bytes, depth: maxDepth, values: maxValues } = this.#limits;
    if (depth > maxDepth) throw this.#error(node, `nested more than ${maxDepth} levels deep`);
    if (this.#values > maxValues) {
      throw this.#error(node, `more than ${maxValues} values, counting aliases; split the file`);
    }
    if (this.#characters > bytes) {
      throw this.#error(node, `larger than ${bytes / 2 ** 20} MiB once its aliases are expanded`);
    }
  }

  #scalar(node: ScalarNode.Parsed): Scalar {
    const text = node.source;
    const tag = node.tag?.replace(tagPrefix, '');
    if (tag === 'binary') return Buffer.from(text, 'base64').toString();
    const wanted = tag === undefined ? undefined : taggedTypes.get(tag);
    if (tag === undefined ? node.type !== 'PLAIN' : !wanted) return text;

    const value = resolvePlain(text);
    if (wanted && typeof value !== wanted)
      throw this.#error(node, `the value is no !!${tag ?? ''}`);
    const isInexact = typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);
    if (isInexact && this.#limits.exactNumbers) {
      throw this.#error(node, 'a number cannot be kept exactly; put it in quotes');
    }
    return value;
  }

  #list(node: YAMLSeq.Parsed, depth: number): unknown[] {
    const list = node.items.map((item) => this.#node(item, depth));
    this.#written.set(
      list,
      new Map(node.items.map((item, at) => [at, this.#writtenAt(item, item)])),
    );
    return list;
  }

  #map(node: YAMLMap.Parsed, depth: number): object {
    const entries = new Map<string, unknown>();
    const written = new Map<string | number, Written>();
    for (const pair of node.items) {
      const key = this.#node(pair.key, depth);
      const value = this.#node(pair.value, depth);
      if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        // As in kubectl, a merge overrides the keys above it, and the first of several maps wins.
        for (const merged of Array.isArray(value) ? (value as unknown[]).toReversed() : [value]) {
          if (typeof merged !== 'object' || !merged || Array.isArray(merged)) {
            throw this.#error(pair.key, '<< merges only a map, or a list of maps');
          }
          for (const [name, field] of Object.entries(merged)) entries.set(name, field);
          for (const [name, at] of this.#written.get(merged) ?? []) written.set(name, at);
        }
      } else if (typeof key === 'string' || typeof key === 'number' || typeof key === 'boolean') {
        entries.set(String(key), value);
        written.set(String(key), this.#writtenAt(pair.key, pair.value));
      } else {
        throw this.#error(
          pair.key,
          'a key must be text; quote it, or render the {{ template }} first',
        );
      }
    }
    // Unlike assignment, this makes `__proto__` a key like any other.
    const map = Object.fromEntries(entries);
    this.#written.set(map, written);
    return map;
  }

  #writtenAt(start: ParsedNode, value: ParsedNode | null): Written {
    const spelling = isScalar(value) ? value.source : undefined;
    return { line: this.#lineAt(start.range[0]), spelling };
  }

  #error(node: ParsedNode, problem: string): YamlError {
    return new YamlError({ source: this.#source, line: this.#lineAt(node.range[0]) }, problem);
  }
}
