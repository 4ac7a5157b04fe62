import { UserError } from '../../base/errors.js';
import { truncate } from '../../base/text.js';

/** The way to a field: keys of maps and positions in lists. */
export type FieldPath = readonly (string | number)[];

/** What one source may hold. Anything past these is refused before it costs time or memory. */
export interface YamlLimits {
  /** Bytes of text, and also characters once aliases are expanded. */
  readonly bytes: number;
  /** Words, marks, spaces and line ends. */
  readonly tokens: number;
  /** Levels of nesting. */
  readonly depth: number;
  /** Keys and values, with aliases expanded. */
  readonly values: number;
  readonly aliases: number;
  /** Whether to refuse a number that JSON would round or cannot hold. */
  readonly exactNumbers: boolean;
}

/** For manifests: the API server's own limit in bytes, and about 50,000 ordinary lines. */
export const documentLimits: YamlLimits = {
  bytes: 3 * 1024 * 1024,
  tokens: 400_000,
  depth: 100,
  values: 200_000,
  aliases: Infinity,
  exactNumbers: true,
};

/** For a file that a command is given, which may be a whole chart with its CRDs. */
export const fileLimits: YamlLimits = {
  ...documentLimits,
  bytes: 16 * 1024 * 1024,
  tokens: 4_000_000,
  values: 2_000_000,
};

export interface Place {
  readonly source: string;
  readonly line?: number;
  readonly path?: FieldPath;
}

/** A mistake in a manifest. Its message is one line: `SOURCE, line N: FIELD: problem`. */
export class DocumentError extends UserError {
  override readonly name: string = 'DocumentError';

  constructor(
    readonly place: Place,
    problem: string,
  ) {
    const line = place.line === undefined ? '' : `, line ${place.line}`;
    const field = place.path?.length ? `${formatPath(place.path)}: ` : '';
    // An endless name must not push the cure out of an Event or a condition.
    const text = (field + problem).replace(/\S+/g, (word) => truncate(word, 400));
    super(`${place.source}${line}: ${text}`.replace(/\s+/g, ' '));
  }
}

export interface SyntaxMistake {
  /** The parser's name for it, such as `TAB_AS_INDENT`. */
  readonly code: string;
  readonly cure: string | undefined;
}

/** Text that cannot be read as YAML at all. It never quotes the text, which may hold a secret. */
export class YamlError extends DocumentError {
  constructor(
    place: Place,
    readonly problem: string,
    readonly syntax?: SyntaxMistake,
  ) {
    super(place, syntax?.cure ? `${problem}; ${syntax.cure}` : problem);
  }
}

/** Spells a path as `spec.containers[0].image`, or `metadata.labels["a.b/c"]`. */
export function formatPath(path: FieldPath): string {
  return path
    .map((step) =>
      typeof step === 'string' && /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
    )
    .join('')
    .replace(/^\./, '');
}
