import { constants } from 'node:os';
import { errorCode, messageOf } from '../base/errors.js';
import type { MoverRefusal, MoverResult } from './contract.js';

/** Another run would end the same way. */
export class Refusal extends Error {
  readonly reason: MoverRefusal;

  constructor(reason: MoverRefusal, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** The copy is not the same as the source. */
export class Difference extends Error {}

const { ENOSPC, EDQUOT, EPERM, EACCES, ENOTSUP, ENOSYS, E2BIG, ERANGE } = constants.errno;
const { EFBIG, EMLINK, ENAMETOOLONG, EILSEQ } = constants.errno;
const NOT_ALLOWED = [EPERM, EACCES, ENOTSUP, ENOSYS, EILSEQ];
const OVER_A_LIMIT = [E2BIG, ERANGE, EFBIG, EMLINK, ENAMETOOLONG];

/** What a failed system call means for the move, if trying again would not help. */
export function refusalOf(errno: number, cause: string): Refusal | undefined {
  if (errno === ENOSPC || errno === EDQUOT) {
    return new Refusal('TargetFull', `The new volume is full: ${cause}.`);
  }
  if (!NOT_ALLOWED.includes(errno) && !OVER_A_LIMIT.includes(errno)) return undefined;
  return new Refusal('CannotPreserve', `A file cannot be copied as it is: ${cause}.`);
}

/** The file was deleted, or it or a directory above it was replaced by something else. */
export function isGone(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ELOOP', 'EISDIR', 'ENXIO', 'ESPIPE'].includes(
    errorCode(error) ?? '',
  );
}

/** Even in JSON's six-byte escapes, this many characters fit a termination message's 4096 bytes. */
const MESSAGE_LENGTH = 640;

export function resultOf(error: unknown): MoverResult {
  const errno = (error as NodeJS.ErrnoException | undefined)?.errno ?? 0;
  const cause = refusalOf(-errno, messageOf(error)) ?? error;
  const text = messageOf(cause);
  const half = MESSAGE_LENGTH / 2;
  // A long path is in the middle, and the cause at the end.
  const message = text.length > 2 * half ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
  if (cause instanceof Refusal) return { outcome: 'Refused', reason: cause.reason, message };
  return { outcome: cause instanceof Difference ? 'Differs' : 'Failed', message };
}
