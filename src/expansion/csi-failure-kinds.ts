import { UserError } from '../base/errors.js';
import { classifyError, hasCode, type CsiError } from '../csi/errors.js';
import type { FailureKind } from './plugin.js';

export function expandKindOf(error: unknown): FailureKind {
  // An unusable driver needs a person, but says nothing about a call from before its restart.
  if (error instanceof UserError) return 'stalled';
  if (hasCode(error, 'FailedPrecondition')) return 'in-use';
  if (hasCode(error, 'ResourceExhausted')) return 'stalled';
  return classifyError(error);
}

export function modifyKindOf(error: CsiError): FailureKind {
  if (error.codeName === 'InvalidArgument') return 'infeasible';
  return classifyError(error) === 'uncertain' ? 'uncertain' : 'final';
}
