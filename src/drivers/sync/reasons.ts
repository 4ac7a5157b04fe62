import { messageOf } from '../../base/errors.js';
import { ApiError } from '../../kube/api-error.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import { locateRefusal } from '../manifests/refusal.js';
import type { Use } from './in-use.js';
import { describeLoss, type Loss } from './losses/loss.js';
import { describeFinalizers } from './recreate.js';
import { ACCEPT_LOSSES, FORCE_REMOVAL } from './state.js';
import { titleOf, type OwnedObject, type RefuseStep, type Step } from './steps.js';

export type HoldReason =
  | { readonly type: 'InUse'; readonly use: Use }
  /** The object with this title was refused. It may be the successor, or still need the old one. */
  | { readonly type: 'AwaitsRefused'; readonly title: string }
  | { readonly type: 'EmptySource'; readonly source: string };

export type RefusalReason =
  | { readonly type: 'NameTaken'; readonly owner: string; readonly canAdopt: boolean }
  | { readonly type: 'HasFinalizer'; readonly finalizers: readonly string[] }
  | { readonly type: 'WouldLose'; readonly losses: readonly Loss[] }
  | { readonly type: 'RunsElsewhere'; readonly namespace: string; readonly owner: string }
  | { readonly type: 'Failed'; readonly error: unknown };

/** For one object, so that a condition stays readable. */
const MOST_LOSSES_NAMED = 80;

export const LOSS_CURE = `add them to the spec or the manifests, or set the annotation ${ACCEPT_LOSSES}: "true" to go ahead without them`;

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
    case 'WouldLose':
      return describeWaits([step])?.message ?? '';
    case 'RunsElsewhere':
      return `the driver already runs in the namespace ${reason.namespace}, where ${reason.owner} has the ${step.kind.resource.kind} ${step.object.metadata.name}, so nothing is installed; to take it over, set namespace: ${reason.namespace} and adopt: true`;
    case 'Failed': {
      const { error } = reason;
      return messageOf(
        document && error instanceof ApiError ? locateRefusal(error, document) : error,
      );
    }
  }
}

/** One message, with its condition's reason, for all the steps that make an adoption wait. */
export function describeWaits(
  steps: readonly Step[],
): { reason: string; message: string } | undefined {
  const refused = steps.filter((it) => it.action === 'refuse');
  const copy = refused.find(({ reason }) => reason.type === 'RunsElsewhere');
  if (copy) return { reason: 'RunsElsewhere', message: describeRefusal(copy) };
  const lists = refused.flatMap((step) => {
    if (step.reason.type !== 'WouldLose') return [];
    const { losses } = step.reason;
    const more = losses.length > MOST_LOSSES_NAMED ? ', and more, which stowage diff lists' : '';
    const named = losses.slice(0, MOST_LOSSES_NAMED).map(describeLoss).join(', ');
    return `In ${titleOf(step)}, ${named}${more}`;
  });
  if (lists.length === 0) return undefined;
  const message = [`The adoption waits, since it would lose settings; ${LOSS_CURE}`, ...lists];
  return { reason: 'AdoptionWaits', message: message.join('. ') };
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
