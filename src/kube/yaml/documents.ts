import { isRecord } from '../../base/json.js';
import { DocumentError, type FieldPath, type Place, type YamlLimits } from './errors.js';
import { readYaml } from './read.js';

/** An object as its author wrote it. Nothing but these two fields has been checked. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly [field: string]: unknown;
}

export interface ManifestDocument<T = Manifest> {
  /** Read-only: an alias shares its anchor's value. */
  readonly object: T;
  /** Where a field was written or, if it is missing, its nearest parent. */
  readonly placeOf: (path?: FieldPath) => Place;
}

/**
 * Reads the objects in YAML or JSON text, with the meaning that kubectl gives it. Empty documents
 * are skipped and lists are flattened. Bytes are UTF-8, or UTF-16 with a byte order mark.
 *
 * @param source What errors call this text, such as its file's name.
 * @throws DocumentError for a mistake, or for input past the limits, by default `documentLimits`.
 */
export function readDocuments(
  input: string | Uint8Array,
  source: string,
  limits?: YamlLimits,
): ManifestDocument[] {
  const documents: ManifestDocument[] = [];

  function add(value: unknown, lineOf: (path: FieldPath) => number, implied?: Manifest): void {
    const placeOf = (path: FieldPath = []): Place => ({ source, line: lineOf(path), path });
    if (!isRecord(value)) {
      const found = Array.isArray(value) ? 'a list' : 'a single value';
      throw new DocumentError(
        placeOf(),
        `expected an object with apiVersion and kind, but found ${found}`,
      );
    }
    const fields: Record<string, unknown> = { ...implied, ...value };
    for (const name of ['apiVersion', 'kind']) {
      if (typeof fields[name] !== 'string' || !fields[name]) {
        throw new DocumentError(placeOf([name]), 'is required, as text');
      }
    }
    const object = fields as Manifest;
    if (!object.kind.endsWith('List') || !(object.kind === 'List' || 'items' in object)) {
      documents.push({ object, placeOf });
      return;
    }
    const items = object.items ?? [];
    if (!Array.isArray(items)) throw new DocumentError(placeOf(['items']), 'must be a list');
    // The items of a PodList need not repeat that they are Pods.
    const itemType = { apiVersion: object.apiVersion, kind: object.kind.slice(0, -'List'.length) };
    items.forEach((item, at) => {
      add(item, (path) => lineOf(['items', at, ...path]), itemType.kind ? itemType : undefined);
    });
  }

  for (const { value, lineOf } of readYaml(input, source, limits)) add(value, lineOf);
  return documents;
}
