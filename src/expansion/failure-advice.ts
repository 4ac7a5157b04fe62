import { truncate } from '../base/text.js';
import type { Size } from '../claims/claim.js';
import { CsiError } from '../csi/errors.js';
import { keyOf } from '../kube/object.js';
import type { PersistentVolume } from '../kube/resources.js';
import { expandKindOf } from './csi-failure-kinds.js';
import type { FailureKind } from './plugin.js';
import { readableSize } from '../claims/readable-size.js';

// Drivers' codes do not tell what to do: CephFS answers InvalidArgument to a wrong key, and EBS
// Internal to everything. So advice also goes by their words, and this is the only file that reads
// them. The resizer and `phaseOf` do not depend on it. `stowage grow` does, for the cause `size`:
// it stops waiting, and lowers a set's claim to the size that the user typed. By the code alone it
// would lower a request for a wrong key, and wait for ever for a size that EBS refuses.

const LONGEST_MESSAGE = 600;

export interface Failure {
  readonly kind: FailureKind;
  readonly message: string;
}

/** `earlier-change`: the backend takes no change so soon after the last. */
export type FailureCause = 'size' | 'in-use' | 'credentials' | 'earlier-change' | 'unknown';

const EARLIER_CHANGE = /\boptimizing\b|IncorrectModificationState|ModificationRateExceeded/i;
const CREDENTIALS =
  /(permission|access) ?denied|not permitted|unauthori[sz]ed|authenticat|AuthFailure|AuthorizationFailed|credentials|(?<!\[)\bsecrets?\b/i;
/** `stowage grow` lowers a request for this cause, so HTTP's own "too large" must not count. */
const TOO_LARGE =
  /code = OutOfRange|(?<!\b(entity|payload|content|body|message|headers?|fields) (is )?)too (large|big)|(size|capacity)\b[^:;]*(: \d[^:;]*)? exceeds\b/i;
/** What resizers add to an error that has no code. A driver's own "in use" may be about a lock. */
const ONLY_OFFLINE = /offline expansion|only offline/i;

const ADVICE = {
  uncertain:
    'The call may have taken effect, so this size is tried again. If it keeps failing, check the driver.',
  stalled:
    'The call may have taken effect, so this size is tried again even if the request is lowered. Check the driver and the free space of its backend.',
  final: "It will be tried again. If it keeps failing, check the driver's log.",
  infeasible:
    "The driver refuses the request as it is, perhaps not for its size. Check the driver's log.",
  'in-use': 'If the volume grows only offline, stop the pods that use this claim.',
  size: "If the size is too large, lower the claim's request.",
  credentials: "Check the driver's credentials.",
  'earlier-change':
    'The backend takes no change so soon after the last one, which can last hours. It will be tried again.',
} as const;

export function causeOf({ kind, message }: Failure): FailureCause {
  const words = withoutAdvice(message);
  if (kind === 'in-use') return kind;
  if (kind === 'stalled') return 'unknown';
  if (EARLIER_CHANGE.test(words)) return 'earlier-change';
  if (kind !== 'uncertain' && TOO_LARGE.test(words)) return 'size';
  if (CREDENTIALS.test(words)) return 'credentials';
  // A plugin without gRPC's codes says `infeasible` only of a size.
  const isOfSize = codeIn(words) === undefined || /\b(size|capacity)\b/i.test(words);
  return kind === 'infeasible' && isOfSize ? 'size' : 'unknown';
}

/** What a user is told of a failure, and what they can do about it. */
export function describeFailure(
  pluginName: string,
  volume: PersistentVolume,
  target: Size,
  failure: Failure,
): string {
  const { kind, message } = failure;
  const cause = kind === 'uncertain' ? 'unknown' : causeOf(failure);
  const secret = expandSecretOf(volume);
  const pointer =
    secret && mayBeCredentials(kind, cause) ? ` It is given the Secret ${keyOf(secret)}.` : '';
  const words = truncate(message, LONGEST_MESSAGE).replace(/\s+/g, ' ').replace(/[. ]$/, '');
  return `${pluginName} did not grow the volume to ${readableSize(target)}: ${words}. ${ADVICE[cause === 'unknown' ? kind : cause]}${pointer}`;
}

export function mayBeCredentials(kind: FailureKind, cause: FailureCause): boolean {
  return cause === 'credentials' || (cause === 'unknown' && kind === 'infeasible');
}

export function expandSecretOf(
  volume: PersistentVolume | undefined,
): { name: string; namespace: string | undefined } | undefined {
  const { name, namespace } = volume?.spec?.csi?.controllerExpandSecretRef ?? {};
  return name ? { name, namespace } : undefined;
}

/** The likely kind of a failure whose resizer recorded none, as external-resizer never does. */
export function guessKind(message: string): FailureKind {
  const code = codeIn(message);
  if (code) return expandKindOf(new CsiError(code, ''));
  return ONLY_OFFLINE.test(message) ? 'in-use' : 'uncertain';
}

function codeIn(message: string): CsiError['codeName'] | undefined {
  return /rpc error: code = (\w+)/.exec(message)?.[1] as CsiError['codeName'] | undefined;
}

function withoutAdvice(message: string): string {
  const starts = Object.values(ADVICE).map((advice) => message.lastIndexOf(advice));
  return message.slice(
    0,
    starts.find((start) => start >= 0),
  );
}
