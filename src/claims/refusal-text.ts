import { ApiError, isConflict, isNotFound, isRefusal } from '../kube/api-error.js';
import type { StorageClass } from '../kube/resources.js';

// The API server gives all of these refusals the same code and reason, and no causes, so only its
// words tell them apart. They decide how soon a write is tried again and what to advise, no more.

/** An API server that has just started says these until it has read its roles and namespaces. */
const SAID_WHILE_STARTING = / cannot \w+ resource |not yet ready to handle request/;
/** Admission also says this of a class that its cache does not have yet. */
const SAID_OF_FIXED_CLASS = /the storageclass that provisions the pvc must support resize/;

/** Whether the same write, to a claim of this class, would be turned down again. */
export function isLastingRefusal(error: unknown, storageClass?: StorageClass): boolean {
  const mayPass =
    error instanceof ApiError &&
    (error.code === 401 ||
      SAID_WHILE_STARTING.test(error.message) ||
      (storageClass?.allowVolumeExpansion === true && SAID_OF_FIXED_CLASS.test(error.message)));
  return isRefusal(error) && !isConflict(error) && !isNotFound(error) && !mayPass;
}

/** Whether a text quotes the refusal of a caller who lacks a permission. Admission answers 403 too. */
export function quotesMissingPermission(text: string): boolean {
  return / cannot \w+ resource "/.test(text);
}

/** Whether a text quotes the API server's refusal for a ResourceQuota. */
export function quotesQuotaRefusal(text: string): boolean {
  return text.includes('exceeded quota');
}
