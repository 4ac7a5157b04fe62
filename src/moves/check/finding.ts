import type { Finding } from '../kind.js';

/** What one rule has found. */
export interface Findings {
  readonly refusals?: readonly (Finding | undefined)[];
  readonly warnings?: readonly (Finding | undefined)[];
}

export function finding(reason: string, message: string, advice: string): Finding {
  return { reason, message, advice };
}

export function findingText({ message, advice }: Finding): string {
  return advice ? `${message} ${advice}` : message;
}
