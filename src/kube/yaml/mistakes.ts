import { DocumentError } from './errors.js';

/** A condition's message has room for about this many. */
const MOST_LISTED = 20;

/** Several mistakes, placed at the first. */
export class DocumentErrors extends DocumentError {
  constructor(readonly errors: readonly [DocumentError, ...DocumentError[]]) {
    super(errors[0].place, '');
    const listed = errors.slice(0, MOST_LISTED).map(({ message }, at) => `(${at + 1}) ${message}`);
    this.message = `${errors.length} problems: ${listed.join(' ')}`;
  }
}

/** Gathers the mistakes in many documents, so that one run names them all. */
export class Mistakes {
  readonly #errors: DocumentError[] = [];

  add(error: DocumentError): void {
    this.#errors.push(...(error instanceof DocumentErrors ? error.errors : [error]));
  }

  /** The results for the items that hold no mistake. */
  map<T, R>(items: readonly T[], work: (item: T) => R): R[] {
    return items.flatMap((item) => {
      try {
        return [work(item)];
      } catch (error) {
        if (!(error instanceof DocumentError)) throw error;
        this.add(error);
        return [];
      }
    });
  }

  throwIfAny(): void {
    const [first, ...rest] = this.#errors;
    if (first) throw rest.length > 0 ? new DocumentErrors([first, ...rest]) : first;
  }
}
