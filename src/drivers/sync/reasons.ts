import { messageOf } from '../../base/errors.js';
import { ApiError } from '../../kube/api-error.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import { locateRefusal } from '../manifests/refusal.js';
import type { Use } from './in-use.js';
import { describeFinalizers } from './recreate.js';
import { FORCE_REMOVAL } from './state.js';
import { titleOf, type OwnedObject, type RefuseStep, type Step } from './steps.js';

export type HoldReason =
  | { readonly type: 'InUse'; readonly use: Use }
  /** The object with this title was refused. It may be the successor, or still need the old one. */
  | { readonly type: 'AwaitsRefused'; readonly title: string }
  | { readonly type: 'EmptySource'; readonly source: string };

export type RefusalReason =
  | { readonly type: 'NameTaken'; readonly owner: string; readonly canAdopt: boolean }
  | { readonly type: 'HasFinalizer'; readonly finalizers: readonly string[] }
  | { readonly type: 'Failed'; readonly error: unknown };

/** Says where in the manifests the mistake is, if it is there. */
export function describeRefusal(step: RefuseStep): string {
  const { reason, document } = step;
  switch (reason.type) {
    case 'NameTaken': {
      const cure = reason.canAdopt
        ? 'delete it, use another name, or set adopt: true'
        : 'delete it, or use another name';
      const problem = `${titleOf(step)} belongs to ${reason.owner} and is left alone; ${cure}`;
      return document ? new DocumentError(document.placeOf(), problem).message : problem;
    }
    case 'HasFinalizer':
      return describeFinalizers(titleOf(step), reason.finalizers);
    case 'Failed': {
      const { error } = reason;
      return messageOf(
        document && error instanceof ApiError ? locateRefusal(error, document) : error,
      );
    }
  }
}

/** @param what The objects that are held. */
export function describeHold(reason: HoldReason, what: string): string {
  switch (reason.type) {
    case 'InUse': {
      const cure = reason.use.user ? 'remove all that uses it' : 'mend that';
      return `Removal of ${what} waits: ${reason.use.message}; ${cure}, or set the annotation ${FORCE_REMOVAL}: "true"`;
    }
    case 'AwaitsRefused':
      return `${what} is kept while ${reason.title} is refused`;
    case 'EmptySource':
      return `a key of the manifests holds no objects (${reason.source}), so nothing is applied or pruned; fill it, or remove the key to prune ${what}`;
  }
}

/** One message for all the steps that are held for a reason of this type, if there are any. */
export function describeHolds(
  steps: readonly Step[],
  type: HoldReason['type'],
  what?: string,
): string | undefined {
  const held = steps.filter((it) => it.action === 'hold').filter((it) => it.reason.type === type);
  return held[0] && describeHold(held[0].reason, what ?? listTitles(held));
}

/** The first few titles, for a message. */
export function listTitles(objects: readonly OwnedObject[]): string {
  const shown = objects.slice(0, 5).map(titleOf).join(', ');
  return objects.length > 5 ? `${shown} and more` : shown;
}
