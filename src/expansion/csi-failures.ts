import { messageOf } from '../base/errors.js';
import { CsiError } from '../csi/errors.js';
import { expandKindOf, modifyKindOf } from './csi-failure-kinds.js';
import { hideSecrets, type SecretValues } from './csi-secrets.js';
import { VolumePluginError } from './plugin.js';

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
