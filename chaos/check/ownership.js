import { titleOf } from './history.js';
import { isStagedPlugin } from './rollouts.js';

/** Nothing that users keep is deleted, even by the garbage collector, and no bystander is changed. */
export function* harmedObjects({ changes }) {
  const labelled = new Map();
  for (const { revision, object, isDeleted } of changes) {
    const { uid, labels, deletionTimestamp } = object.metadata;
    const label = labelled.get(uid);
    if (label && (isDeleted || deletionTimestamp)) {
      yield `${titleOf(object)} was deleted at revision ${revision}`;
    } else if (label === 'bystander') {
      yield `${titleOf(object)} was changed at revision ${revision}`;
    }
    if (labels?.chaos) labelled.set(uid, labels.chaos);
  }
}

/** Stowage asks to delete only a staged plugin, a claim that a move names, or what the API server records as its own work. */
export function* foreignDeletions({ changes, requests }) {
  const ours = new Map();
  for (const { object } of changes) {
    const { namespace = '', name, managedFields = [] } = object.metadata;
    const id = `${pluralOf(object.kind)} ${namespace}/${name}`;
    if (object.kind === 'VolumeMove') {
      ours.set(`persistentvolumeclaims ${namespace}/${object.spec.claimName}`, true);
    }
    if (!ours.has(id))
      ours.set(id, managedFields[0]?.manager === 'stowage' || isStagedPlugin(object));
  }
  for (const { verb, user, resource, namespace = '', name } of requests) {
    const id = `${resource} ${namespace}/${name}`;
    const isForeign = verb === 'deletecollection' || (verb === 'delete' && ours.get(id) === false);
    if (isForeign) yield `${user} asked to delete ${id}`;
  }
}

function pluralOf(kind) {
  return `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
}
