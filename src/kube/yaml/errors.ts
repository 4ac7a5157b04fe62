import { UserError } from '../../base/errors.js';
import { truncate } from '../../base/text.js';

/** The way to a field: keys of maps and positions in lists. */
export type FieldPath = readonly (string | number)[];

/** What one source may hold. Anything past these is refused before it costs time or memory. */
export const documentLimits = {
  /** Bytes of text, and also characters once aliases are expanded. The API server's own limit. */
  bytes: 3 * 1024 * 1024,
  /** Words, marks, spaces and line ends: about 50,000 lines of an ordinary manifest. */
  tokens: 400_000,
  /** Levels of nesting. */
  depth: 100,
  /** Keys and values, with aliases expanded. */
  values: 200_000,
} as const;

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

/** Spells a path as `spec.containers[0].image`, or `metadata.labels["a.b/c"]`. */
function formatPath(path: FieldPath): string {
  return path
    .map((step) =>
      typeof step === 'string' && /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
    )
    .join('')
    .replace(/^\./, '');
}
