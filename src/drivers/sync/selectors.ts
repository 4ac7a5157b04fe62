import type { LabelSelector } from 'kubernetes-types/meta/v1.js';
import { isRecord, jsonEqual, member, omit, parseJson, stableJson } from '../../base/json.js';
import type { KubeObject } from '../../kube/object.js';
import type { Deployment } from '../../kube/resources.js';
import { matchesSelector } from '../../kube/selectors.js';

type Labels = Readonly<Record<string, string>>;

/** On a workload whose selector is not its manifest's: the pod labels that the manifest has. */
export const MANIFEST_POD_LABELS = 'stowage.dev/manifest-pod-labels';

export function hasKeptSelector({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[MANIFEST_POD_LABELS] !== undefined;
}

/**
 * A selector cannot change, so an adopted workload keeps it, with the pod labels that it needs.
 * Where these overrule the manifest's, the pods' own affinity and spread follow.
 */
export function keepSelector(desired: KubeObject, live: KubeObject): KubeObject {
  const { spec } = desired as Partial<Deployment>;
  const selector = (live as Deployment).spec?.selector;
  if (!selector || !isRecord(spec?.template) || jsonEqual(selector, spec.selector)) return desired;
  const written = podLabelsOf(desired);
  const current = podLabelsOf(live);
  const unmet = (selector.matchExpressions ?? [])
    .filter((expression) => !matchesSelector({ matchExpressions: [expression] }, written))
    .map(({ key }) => key);
  const labels = {
    ...omit(written, unmet),
    ...Object.fromEntries(Object.entries(current).filter(([key]) => unmet.includes(key))),
    ...selector.matchLabels,
  };
  const follow = (value: unknown, name?: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => follow(item));
    if (!isRecord(value)) return value;
    if (name === 'labelSelector') return translate(value, written, labels);
    return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, follow(it, key)]));
  };
  const { metadata, spec: pod } = spec.template as NonNullable<Deployment['spec']>['template'];
  const template = { ...spec.template, metadata: { ...metadata, labels }, spec: follow(pod) };
  const annotations = {
    ...desired.metadata.annotations,
    [MANIFEST_POD_LABELS]: stableJson(written),
  };
  const kept = {
    ...desired,
    metadata: { ...desired.metadata, annotations },
    spec: { ...spec, selector, template },
  };
  return kept;
}

const selectorFields: Readonly<Record<string, string>> = {
  Service: 'selector',
  PodDisruptionBudget: 'selector',
  NetworkPolicy: 'podSelector',
};

export function selectsPods({ kind = '' }: KubeObject): boolean {
  return kind in selectorFields;
}

/** Points a Service, budget or policy at the adopted pods that it was written for, if it would select none. */
export function followAdoptedPods(
  desired: KubeObject,
  workloads: readonly KubeObject[],
): KubeObject {
  const field = selectorFields[desired.kind ?? ''];
  const spec = member(desired, 'spec');
  const value = field && member(spec, field);
  if (!field || !isRecord(spec) || !isRecord(value)) return desired;
  const isPlain = desired.kind === 'Service';
  const selector: LabelSelector = isPlain ? { matchLabels: value as Labels } : value;
  const near = workloads.filter((it) => it.metadata.namespace === desired.metadata.namespace);
  if (near.some((workload) => matchesSelector(selector, podLabelsOf(workload)))) return desired;
  for (const workload of near) {
    const written = manifestPodLabelsOf(workload);
    if (!written || !matchesSelector(selector, written)) continue;
    const moved = translate(selector, written, podLabelsOf(workload));
    // An empty selector would select every pod, or none.
    if (Object.keys(moved.matchLabels ?? {}).length === 0) continue;
    const followed = {
      ...desired,
      spec: { ...spec, [field]: isPlain ? moved.matchLabels : moved },
    };
    return followed;
  }
  return desired;
}

/** `selector`, asking for the `actual` labels wherever it asked for the `written` ones. */
function translate(selector: LabelSelector, written: Labels, actual: Labels): LabelSelector {
  if (!matchesSelector(selector, written) || matchesSelector(selector, actual)) return selector;
  const { matchLabels = {}, matchExpressions = [] } = selector;
  const met = matchExpressions.filter((it) => matchesSelector({ matchExpressions: [it] }, actual));
  const keys = [
    ...Object.keys(matchLabels),
    ...matchExpressions.filter((it) => !met.includes(it)).map(({ key }) => key),
  ];
  return {
    matchLabels: Object.fromEntries(Object.entries(actual).filter(([key]) => keys.includes(key))),
    ...(met.length > 0 && { matchExpressions: met }),
  };
}

function podLabelsOf(workload: KubeObject): Labels {
  const labels = ['spec', 'template', 'metadata', 'labels'].reduce<unknown>(member, workload);
  return isRecord(labels) ? (labels as Labels) : {};
}

function manifestPodLabelsOf({ metadata }: KubeObject): Labels | undefined {
  const labels = parseJson(metadata.annotations?.[MANIFEST_POD_LABELS] ?? '');
  return isRecord(labels) ? (labels as Labels) : undefined;
}
