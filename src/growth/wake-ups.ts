import { jsonEqual } from '../base/json.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import type { PersistentVolumeClaim, StatefulSet } from '../kube/resources.js';
import type { Informer } from '../runtime/informer.js';
import { wakeOn, type Source } from '../runtime/source.js';
import type { GrowthCaches } from './caches.js';
import { blockageOf } from './plan/blockage.js';
import { labelledLike } from './plan/groups.js';
import type { GrowthPolicy } from './policy/policy.js';

const ANY_NAMESPACE = '*';

/** What calls for a new plan of a claim without a new measurement, or a change of that claim. */
export function wakeUps(caches: GrowthCaches): Source[] {
  return [
    caches.deletedSets.source,
    ...blockagesThatMayEnd(caches),
    ...groupsThatMayDiffer(caches),
  ];
}

function blockagesThatMayEnd(caches: GrowthCaches): Source[] {
  const { claims, policies, classes, namespaces, quotas } = caches;
  claims.addIndex('blocked', namespaceIfBlocked);
  const blockedIn = (namespace = ''): string[] => claims.byIndex('blocked', namespace).map(keyOf);
  const all = (): string[] => blockedIn(ANY_NAMESPACE);
  return [
    wakeOn(policies, { keys: all, when: hasNewSpec }),
    wakeOn(classes, { keys: all }),
    wakeOn(namespaces, { keys: ({ metadata }) => blockedIn(metadata.name) }),
    wakeOn(quotas, { keys: ({ metadata }) => blockedIn(metadata.namespace) }),
  ];
}

function groupsThatMayDiffer(caches: GrowthCaches): Source[] {
  const { claims, policies, namespaces, sets } = caches;
  const groupByOf = (claim: PersistentVolumeClaim): string | undefined =>
    caches.factsOf(claim)?.policy?.spec.groupBy;
  const grouped = (among: () => PersistentVolumeClaim[]): string[] =>
    policies.list().some(({ spec }) => spec.groupBy) ? among().filter(groupByOf).map(keyOf) : [];
  const peersOf = (claim: PersistentVolumeClaim): string[] =>
    labelledLike(caches, claim, groupByOf(claim)).map(keyOf);
  const inNamespace = (name = ''): string[] => grouped(() => caches.claimsIn(name));
  return [
    onNews(claims, peersOf, hasNewStanding),
    onNews(policies, () => grouped(() => claims.list()), hasNewSpec),
    onNews(
      namespaces,
      ({ metadata }) => inNamespace(metadata.name),
      () => true,
    ),
    onNews(sets, ({ metadata }) => inNamespace(metadata.namespace), hasNewSpec),
  ];
}

/** Unlike `wakeOn`, it leaves out the start and the resyncs, when every claim is planned anyway. */
function onNews<T extends KubeObject>(
  informer: Informer<T>,
  keysOf: (object: T) => string[],
  when: (now: T, before: T) => boolean,
): Source {
  return {
    informers: [informer],
    start: (add) =>
      informer.subscribe((change) => {
        if (change.type === 'added' && change.initial) return;
        if (change.type === 'modified' && !when(change.object, change.previous)) return;
        for (const key of keysOf(change.object)) add(key, { keepBackoff: true });
      }),
  };
}

function namespaceIfBlocked(claim: PersistentVolumeClaim): string[] {
  return blockageOf(claim) ? [claim.metadata.namespace ?? '', ANY_NAMESPACE] : [];
}

export function hasNewSpec<T extends GrowthPolicy | StatefulSet>(now: T, before: T): boolean {
  return !jsonEqual(now.spec, before.spec);
}

function hasNewStanding(now: PersistentVolumeClaim, before: PersistentVolumeClaim): boolean {
  const standingOf = ({ metadata, spec, status }: PersistentVolumeClaim): unknown[] => [
    metadata.labels,
    spec?.resources,
    status?.capacity,
  ];
  return !jsonEqual(standingOf(now), standingOf(before));
}
