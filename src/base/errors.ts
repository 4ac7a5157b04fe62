/** A problem that the user can mend. Its message is one line that names the cause and the cure. */
export class UserError extends Error {
  override readonly name: string = 'UserError';
}

/** What `read` gives, or `undefined` if it throws a `UserError`, which something else must report. */
export function unlessMalformed<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

export function messageOf(error: unknown): string {
  // A host name with several addresses fails with an AggregateError that has no message.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

export function toError(error: unknown): Error {
  return error instanceof Error ? error : new Error(String(error));
}

/** The `code` of a system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  const code = error instanceof Error && 'code' in error ? error.code : undefined;
  return typeof code === 'string' ? code : undefined;
}
