import { indexBy } from '../base/groups.js';
import type { ConfigMap } from '../kube/resources.js';
import { configMapName, MANIFESTS_OF, MANIFESTS_VERSION } from './manifests/imported.js';

/** On a version's first ConfigMap. It rises with each version that the spec has named. */
export const REVISION = 'stowage.dev/manifests-revision';
/** Besides the current one. */
const KEPT_VERSIONS = 3;
/** A version that the spec has never named may be waiting for it. */
const UNUSED_GRACE_MS = 24 * 3_600_000;

export interface HistoryFacts {
  readonly driver: string;
  /** The ConfigMap that its spec names. */
  readonly current: string;
  /** All in Stowage's namespace. */
  readonly configMaps: readonly ConfigMap[];
  /** The ConfigMaps that any StorageDriver names. */
  readonly named: ReadonlySet<string>;
  readonly nowMs: number;
}

export interface HistoryPlan {
  /** The current version, if it does not have the highest revision yet. */
  readonly mark?: { readonly configMap: ConfigMap; readonly revision: number } | undefined;
  /** A version's first ConfigMap comes last, so that a deletion that was cut short is resumed. */
  readonly obsolete: readonly ConfigMap[];
}

interface Version {
  readonly first: ConfigMap | undefined;
  readonly parts: readonly ConfigMap[];
  /** 0 if the spec has never named it. */
  readonly revision: number;
  readonly createdMs: number;
}

/** Which of the ConfigMaps that `stowage import` made for a driver are no longer kept. Pure. */
export function planHistory(facts: HistoryFacts): HistoryPlan {
  const versions = versionsOf(facts);
  const current = versions.find(({ first }) => first?.metadata.name === facts.current);
  if (!current?.first) return { obsolete: [] };
  const others = versions
    .filter((version) => version !== current)
    .sort((a, b) => b.revision - a.revision || b.createdMs - a.createdMs);
  const highest = others[0]?.revision ?? 0;
  const isOvertaken = ({ createdMs }: Version): boolean =>
    createdMs < current.createdMs && facts.nowMs - createdMs > UNUSED_GRACE_MS;
  const obsolete = others
    .filter((version) => version.revision > 0 || isOvertaken(version))
    .slice(KEPT_VERSIONS)
    .filter(({ parts }) => !parts.some(({ metadata }) => facts.named.has(metadata.name)))
    .flatMap(({ parts }) => parts.toSorted((a, b) => (a.metadata.name < b.metadata.name ? 1 : -1)));
  const mark = { configMap: current.first, revision: highest + 1 };
  return { mark: current.revision > highest ? undefined : mark, obsolete };
}

function versionsOf({ driver, configMaps }: HistoryFacts): Version[] {
  const versionOf = ({ metadata }: ConfigMap): string => metadata.labels?.[MANIFESTS_VERSION] ?? '';
  // Someone's copy has the labels too, but another name.
  const isOurs = (configMap: ConfigMap): boolean => {
    const { name, labels, ownerReferences } = configMap.metadata;
    const first = configMapName(driver, versionOf(configMap), 0);
    const isNamedSo = name.startsWith(first) && /^(-\d+)?$/.test(name.slice(first.length));
    const isLabelled = labels?.[MANIFESTS_OF] === driver;
    return isLabelled && isNamedSo && configMap.immutable === true && !ownerReferences?.length;
  };
  return [...indexBy(configMaps.filter(isOurs), (it) => [versionOf(it)])].map(
    ([version, parts]) => {
      const first = parts.find(
        ({ metadata }) => metadata.name === configMapName(driver, version, 0),
      );
      const times = parts.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? ''));
      const revision = Number(first?.metadata.annotations?.[REVISION]) || 0;
      return { first, parts, revision, createdMs: Math.max(...times) };
    },
  );
}
