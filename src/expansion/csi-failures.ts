import { messageOf, UserError } from '../base/errors.js';
import { classifyError, CsiError, hasCode } from '../csi/errors.js';
import { hideSecrets, type SecretValues } from './csi-secrets.js';
import { VolumePluginError, type FailureKind } from './plugin.js';

// These errors have no `cause`: it would carry the unfiltered text into logs.

/** What a failed expansion means, with the code and the driver's text as its message. */
export function expandFailure(error: unknown, secrets: SecretValues = {}): VolumePluginError {
  return new VolumePluginError(expandKindOf(error), hideSecrets(messageOf(error), secrets));
}

/** What a failed change of class means, with the code as its reason. */
export function modifyFailure(error: unknown, secrets: SecretValues = {}): VolumePluginError {
  if (!(error instanceof CsiError)) return expandFailure(error, secrets);
  const message = hideSecrets(error.details || error.message, secrets);
  return new VolumePluginError(modifyKindOf(error), message, { reason: error.codeName });
}

export function expandKindOf(error: unknown): FailureKind {
  // An unusable driver needs a person, but says nothing about a call from before its restart.
  if (error instanceof UserError) return 'stalled';
  if (hasCode(error, 'FailedPrecondition')) return 'in-use';
  if (hasCode(error, 'ResourceExhausted')) return 'stalled';
  return classifyError(error);
}

function modifyKindOf(error: CsiError): FailureKind {
  if (error.codeName === 'InvalidArgument') return 'infeasible';
  return classifyError(error) === 'uncertain' ? 'uncertain' : 'final';
}
