import { UserError } from '../base/errors.js';

export interface TerminalErrorOptions extends ErrorOptions {
  /** One CamelCase word, for the condition and the Event. Default: `InvalidSpec`. */
  readonly reason?: string | undefined;
}

/**
 * A failure that trying again cannot mend. Throw it from `reconcile`: it is not retried, and an
 * `ObjectController` shows it in the status. Whatever wakes the object still causes a new run.
 *
 * @example
 * ```ts
 * import { TerminalError } from 'stowage';
 *
 * function checkImage(image: string): void {
 *   if (image.includes(':')) return;
 *   throw new TerminalError(`spec.image "${image}" needs a tag`, { reason: 'UntaggedImage' });
 * }
 * ```
 */
export class TerminalError extends UserError {
  override readonly name = 'TerminalError';
  readonly reason: string;

  constructor(message: string, { reason = 'InvalidSpec', ...options }: TerminalErrorOptions = {}) {
    super(message, options);
    this.reason = reason;
  }
}
