import { finalOf, titleOf } from './history.js';

// The staged driver's versions are named after what they do: good-1, crash-2, or idle-3, which is
// Ready and mounts nothing.

/** The canary, and a node that was between two pods when the version came. */
const MOST_NODES = 2;

const roleOf = ({ kind, metadata }) => kind === 'Pod' && metadata.labels?.staged;
export const isStagedPlugin = (object) => roleOf(object) === 'node';
export const isVolumeUser = (object) => roleOf(object) === 'user';
export const isProbe = ({ metadata }) => metadata.labels?.['stowage.dev/probe-of'] !== undefined;

export const versionOf = ({ spec }) => spec.containers[0].image.split(':').at(-1);
export const isBad = (version) => !version.startsWith('good');

export const nodeOf = ({ spec }) =>
  spec.nodeName ??
  spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]
    .matchFields[0].values[0];

/** A bad version spreads no further, and never reaches the controller. */
export function* spreadVersions({ changes }) {
  const versions = new Map();
  for (const { revision, object, isDeleted } of changes) {
    if (roleOf(object) === 'controller' && !isDeleted && isBad(versionOf(object)))
      yield `the controller ran ${versionOf(object)} at revision ${revision}`;
    if (!isStagedPlugin(object)) continue;
    const version = isDeleted ? undefined : versionOf(object);
    versions.set(nodeOf(object), version);
    const count = [...versions.values()].filter((it) => it === version).length;
    if (version && isBad(version) && count > MOST_NODES)
      yield `${count} nodes ran ${version} at revision ${revision}`;
  }
}

/**
 * A good plugin goes only from a node that has been drained. A pod that was bound past the cordon
 * does not count, and neither does a plugin that has not started.
 */
export function* undrainedRestarts({ changes }) {
  const users = new Map();
  const cordoned = new Set();
  for (const { revision, object, isDeleted } of changes) {
    const { name, uid } = object.metadata;
    if (object.kind === 'Node') cordoned[object.spec?.unschedulable ? 'add' : 'delete'](name);
    if (isVolumeUser(object)) {
      if (isDeleted) users.delete(uid);
      else if (!users.has(uid)) users.set(uid, cordoned.has(nodeOf(object)) ? undefined : object);
    }
    if (!isStagedPlugin(object) || !isDeleted) continue;
    if (isBad(versionOf(object)) || object.status.phase !== 'Running') continue;
    const user = [...users.values()].find((it) => it && nodeOf(it) === nodeOf(object));
    if (user)
      yield `${titleOf(object)} was deleted beside ${titleOf(user)} at revision ${revision}`;
  }
}

/** The last version runs everywhere, or has been rolled back, and nothing is left behind. */
export function* unfinishedRollouts({ changes }) {
  const pods = finalOf(changes, 'Pod');
  for (const driver of finalOf(changes, 'StorageDriver').filter(({ spec }) => spec.rollout)) {
    const wanted = driver.spec.values.VERSION;
    const { phase, observedGeneration } = driver.status?.rollout ?? {};
    const isSettled = phase === (isBad(wanted) ? 'RolledBack' : 'Complete');
    if (!isSettled || observedGeneration !== driver.metadata.generation)
      yield `${titleOf(driver)} asks for ${wanted}, and reports ${JSON.stringify(driver.status?.rollout)}`;
    const running = new Set(pods.filter(isStagedPlugin).map(versionOf));
    if (running.size !== 1 || (isBad(wanted) ? [...running].some(isBad) : !running.has(wanted)))
      yield `${titleOf(driver)} asks for ${wanted}, and its nodes run [${[...running]}]`;
  }
  for (const probe of pods.filter(isProbe)) yield `${titleOf(probe)} is left behind`;
  for (const node of finalOf(changes, 'Node').filter(({ spec }) => spec?.unschedulable))
    yield `${titleOf(node)} is left cordoned`;
}
