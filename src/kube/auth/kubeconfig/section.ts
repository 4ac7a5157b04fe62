import { dirname, resolve } from 'node:path';
import { UserError } from '../../../base/errors.js';
import { isRecord } from '../../../base/json.js';
import { isPastedContent, readMaterial, type Material } from '../credentials-files.js';
import { formatPath, type FieldPath } from '../../yaml/errors.js';
import type { YamlDocument } from '../../yaml/read.js';

/** The document that a section came from. */
export interface SectionSource extends Omit<YamlDocument, 'value'> {
  /** An absolute path. */
  readonly file: string;
}

/**
 * One mapping of a kubeconfig. Fields are checked as they are read, so an entry that is not in use
 * cannot fail. Null and empty fields count as absent. Errors name a place and never quote a value.
 */
export class Section {
  readonly #fields: Readonly<Record<string, unknown>>;
  readonly #source: SectionSource;
  readonly #path: FieldPath;

  constructor(value: unknown, source: SectionSource, path: FieldPath = []) {
    this.#source = source;
    this.#path = path;
    if (!isRecord(value)) {
      throw this.error(undefined, 'is not a mapping: write "key: value" lines, as kubectl does');
    }
    this.#fields = value;
  }

  get file(): string {
    return this.#source.file;
  }

  /** For example `kubeconfig /etc/kube, line 4: clusters[0].cluster.server`. */
  origin(key?: string): string {
    const path = key === undefined ? this.#path : [...this.#path, key];
    const name = formatPath(path) || 'the document';
    return `kubeconfig ${this.file}, line ${this.#source.lineOf(path)}: ${name}`;
  }

  error(key: string | undefined, problem: string): UserError {
    return new UserError(`${this.origin(key)} ${problem}`);
  }

  keys(): string[] {
    return Object.keys(this.#fields);
  }

  raw(key: string): unknown {
    const value = Object.hasOwn(this.#fields, key) ? this.#fields[key] : undefined;
    return value === null || value === '' ? undefined : value;
  }

  text(key: string): string | undefined {
    const value = this.raw(key);
    return value === undefined ? undefined : this.#asText(value, key);
  }

  requiredText(key: string): string {
    const text = this.text(key);
    if (text === undefined) throw this.error(key, 'is missing: add it');
    return text;
  }

  texts(key: string): string[] {
    return this.#list(key).map((item, index) => this.#asText(item ?? '', key, index));
  }

  flag(key: string): boolean {
    // kubectl reads YAML 1.1, which has more words for true and false.
    const text = this.text(key) ?? 'false';
    if (/^(true|yes|y|on)$/i.test(text)) return true;
    if (/^(false|no|n|off)$/i.test(text)) return false;
    throw this.error(key, 'is not a boolean: write true or false');
  }

  /** An absent mapping is an empty section. */
  section(key: string): Section {
    return new Section(this.raw(key) ?? {}, this.#source, [...this.#path, key]);
  }

  sections(key: string): Section[] {
    return this.#list(key).map(
      (item, index) => new Section(item ?? {}, this.#source, [...this.#path, key, index]),
    );
  }

  /** A reader of the file that `key` names, relative to this kubeconfig. */
  fileReader(key: string): (() => Promise<Material>) | undefined {
    const name = this.text(key);
    if (name === undefined) return undefined;
    if (isPastedContent(name)) {
      throw this.error(key, "holds a file's content: save that in a file, and write its path here");
    }
    const path = resolve(dirname(this.file), name);
    const origin = `${this.origin(key)} (${path})`;
    return () => readMaterial(path, origin);
  }

  /** A reader of the base64 in `KEY-data`, or else of the file that `key` names. */
  dataReader(key: string): (() => Promise<Material>) | undefined {
    const dataKey = `${key}-data`;
    const data = this.text(dataKey);
    if (data === undefined) return this.fileReader(key);
    if (/^(DATA\+OMITTED|REDACTED)$/.test(data)) {
      throw this.error(
        dataKey,
        'was left out by kubectl: export it with kubectl config view --raw',
      );
    }
    if (/[^A-Za-z0-9+/=\s]/.test(data)) {
      throw this.error(dataKey, 'is not base64: encode the PEM file with base64');
    }
    const material = { text: Buffer.from(data, 'base64').toString(), origin: this.origin(dataKey) };
    return () => Promise.resolve(material);
  }

  #list(key: string): unknown[] {
    const value = this.raw(key) ?? [];
    if (!Array.isArray(value)) throw this.error(key, 'is not a list: start each item with "- "');
    return value;
  }

  #asText(value: unknown, key: string, ...rest: FieldPath): string {
    if (typeof value === 'string') return value;
    if (typeof value === 'number' || typeof value === 'boolean') {
      return this.#source.spellingOf([...this.#path, key, ...rest]) ?? String(value);
    }
    throw this.error(key, 'has a list or mapping where text belongs: write a single value');
  }
}
