import { documentLimits, type FieldPath, type YamlLimits } from './errors.js';
import { parseSyntax } from './syntax.js';
import { ValueBuilder, type Written } from './values.js';

export interface YamlDocument {
  /** Read-only: an alias shares its anchor's value. */
  readonly value: unknown;
  /** The line of a field or, if it is missing, of its nearest parent. */
  readonly lineOf: (path: FieldPath) => number;
  /** A scalar as it was typed, so that a name such as `007` can stay text. */
  readonly spellingOf: (path: FieldPath) => string | undefined;
}

/**
 * Reads YAML or JSON with the meaning that kubectl gives it, and skips empty documents.
 *
 * @param source What errors call this text, such as its file's name.
 * @throws YamlError for a mistake, or for input past the limits.
 */
export function* readYaml(
  input: string | Uint8Array,
  source: string,
  limits: YamlLimits = documentLimits,
): Generator<YamlDocument> {
  const builder = new ValueBuilder(source, limits);
  for (const tree of parseSyntax(input, source, limits)) {
    const value = builder.build(tree);
    if (value === null) continue;
    const firstLine = tree.lineAt(tree.root.range[0]);
    const along = (path: FieldPath): Written[] => builder.writtenAlong(value, path);
    yield {
      value,
      lineOf: (path) => along(path).at(-1)?.line ?? firstLine,
      spellingOf: (path) => along(path)[path.length - 1]?.spelling,
    };
  }
}
