import { isRecord } from '../../base/json.js';
import { DocumentError, documentLimits, type FieldPath } from '../../kube/yaml/errors.js';
import type { Mistakes } from '../../kube/yaml/mistakes.js';
import { resolvePlain } from '../../kube/yaml/scalars.js';
import type { Manifest, ManifestDocument } from '../../kube/yaml/documents.js';
import { fieldType, isImageField } from './field-types.js';

export type PlaceholderValues = ReadonlyMap<string, string>;

const placeholder = /\$\{([A-Za-z_]\w*)\}/g;
const wholePlaceholder = new RegExp(`^${placeholder.source}$`);

/** The name of each `${NAME}` in the text. */
export function placeholdersIn(text: string): string[] {
  return [...text.matchAll(placeholder)].map(([, name = '']) => name);
}

export interface FillOptions {
  /** Gets the name of each placeholder that is met. */
  readonly usedNames?: Set<string>;
  /** What an error calls the place where values are set. */
  readonly valuesField?: string | undefined;
  /** Gets the mistakes, whose documents are left out. Without it, the first is thrown. */
  readonly mistakes?: Mistakes;
}

/**
 * Copies the documents with each `${NAME}` in a key or a value replaced, once. A value stays text,
 * unless its placeholder is the whole of an integer or boolean field. A placeholder with no value
 * is left as it is, since scripts have them too; in an image it is an error.
 */
export function fillPlaceholders(
  documents: readonly ManifestDocument[],
  values: PlaceholderValues,
  { usedNames, valuesField = 'spec.values', mistakes }: FillOptions = {},
): ManifestDocument[] {
  let charactersAdded = 0;

  function fillDocument({ object, placeOf }: ManifestDocument): ManifestDocument {
    const refuse = (path: FieldPath, problem: string): Error =>
      new DocumentError(placeOf(path), problem);

    function fillText(text: string, path: FieldPath): string {
      return text.replace(placeholder, (written, name: string) => {
        usedNames?.add(name);
        const value = values.get(name);
        if (!value && isImageField(path) && (value === undefined || written === text)) {
          throw refuse(path, `${written} has no value; set ${valuesField}.${name}`);
        }
        charactersAdded += value?.length ?? 0;
        if (charactersAdded > documentLimits.bytes) {
          throw refuse(path, `the values add more than ${documentLimits.bytes / 2 ** 20} MiB`);
        }
        return value ?? written;
      });
    }

    function fillScalar(written: string, path: FieldPath): unknown {
      const text = fillText(written, path);
      const problem = isImageField(path) ? imageProblem(written, text) : undefined;
      if (problem) throw refuse(path, problem);
      if (text === written || !wholePlaceholder.test(written)) return text;
      const type = fieldType(object, path);
      if (type === 'text') return text;
      const value = resolvePlain(text);
      if (type === 'boolean' ? typeof value === 'boolean' : Number.isSafeInteger(value))
        return value;
      if (type === 'int-or-string') return text;
      // The value itself stays out of the message, which reaches Events and logs.
      throw refuse(
        path,
        `the value of ${written} must be ${type === 'boolean' ? 'true or false' : 'a whole number'}`,
      );
    }

    function fill(value: unknown, path: FieldPath): unknown {
      if (typeof value === 'string') return fillScalar(value, path);
      if (Array.isArray(value)) return value.map((item, at) => fill(item, [...path, at]));
      if (!isRecord(value)) return value;
      const entries = new Map<string, unknown>();
      for (const [written, field] of Object.entries(value)) {
        const fieldPath = [...path, written];
        const key = fillText(written, fieldPath);
        if (entries.has(key))
          throw refuse(fieldPath, 'repeats another key once placeholders are filled');
        entries.set(key, fill(field, fieldPath));
      }
      return Object.fromEntries(entries);
    }

    return { object: fill(object, []) as Manifest, placeOf };
  }

  return mistakes ? mistakes.map(documents, fillDocument) : documents.map(fillDocument);
}

/** The API server accepts these in a workload, which then replaces good pods with none that start. */
function imageProblem(written: string, filled: string): string | undefined {
  if (written.replace(placeholder, '').includes('${')) {
    return 'a placeholder is ${NAME}, of letters, digits and "_", with no default; correct it';
  }
  return /\s/.test(filled) ? 'has a space or a line break; remove it' : undefined;
}
