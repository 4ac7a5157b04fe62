// Where the old size and class are still written down, and would come back from.
import { classNameOf, requestOf } from '../../claims/claim.js';
import { isLeftByScaleDown, stemOf, templateOfClaim } from '../../growth/stateful-sets/plan.js';
import { LAST_APPLIED, type KubeObject } from '../../kube/object.js';
import type { PersistentVolumeClaim, StatefulSet } from '../../kube/resources.js';
import type { Finding } from '../kind.js';
import { changeOf, type CheckFacts } from './facts.js';
import { finding, type Findings } from './finding.js';

/** Labels and annotations. Argo CD and Flux come first, since they may use the other two. */
const APPLIERS = [
  ['argocd.argoproj.io/tracking-id', 'Argo CD'],
  ['argocd.argoproj.io/instance', 'Argo CD'],
  ['kustomize.toolkit.fluxcd.io/name', 'Flux'],
  ['helm.toolkit.fluxcd.io/name', 'Flux'],
  ['meta.helm.sh/release-name', 'Helm'],
  [LAST_APPLIED, 'kubectl apply'],
] as const;

/** The tool that applies an object from a manifest. */
export function applierOf({ metadata }: KubeObject): string | undefined {
  const marks = { ...metadata.labels, ...metadata.annotations };
  return APPLIERS.find(([key]) => key in marks)?.[1];
}

export interface Maker {
  readonly set: StatefulSet;
  /** The template's. */
  readonly name: string;
  readonly template: PersistentVolumeClaim;
  /** False for a claim that a scale-down has left behind. */
  readonly hasReplica: boolean;
}

/** The StatefulSet whose template has made the claim. */
export function makerOf({ claim, statefulSets = [] }: CheckFacts): Maker | undefined {
  const makers = statefulSets.flatMap((set) =>
    (set.spec?.volumeClaimTemplates ?? []).flatMap(({ metadata, spec }) => {
      const name = metadata?.name ?? '';
      if (`${name}-${set.metadata.name}` !== stemOf(claim.metadata.name)) return [];
      const hasReplica = templateOfClaim(set, claim, statefulSets) === name;
      return { set, name, template: { metadata: { ...metadata, name }, spec }, hasReplica };
    }),
  );
  return isLeftByScaleDown(claim, statefulSets) ? makers[0] : makers.find((it) => it.hasReplica);
}

export function judgeManifests(facts: CheckFacts): Findings {
  return { warnings: [staleManifest(facts), staleTemplate(facts)] };
}

function staleManifest(facts: CheckFacts): Finding | undefined {
  const applier = applierOf(facts.claim);
  if (!applier) return undefined;
  const { next, isShrunk, hasOtherClass } = changeOf(facts);
  const effect = isShrunk && !hasOtherClass ? 'grows the volume back' : 'fails';
  return finding(
    'ManifestDiffers',
    `The claim ${facts.claim.metadata.name} is applied by ${applier}, and applying its old manifest after the move ${effect}.`,
    `Pause any automatic sync, and set the size ${next.size} and the class ${next.storageClassName} in the manifest before it is applied again.`,
  );
}

function staleTemplate(facts: CheckFacts): Finding | undefined {
  const maker = makerOf(facts);
  // An operator makes the template from its own resource.
  if (!maker || facts.owner) return undefined;
  const { set, name, template } = maker;
  const { next, bytes, isResized, hasOtherClass } = changeOf(facts);
  const stale = [
    ...(isResized && requestOf(template).bytes !== bytes ? [`the size ${next.size}`] : []),
    ...(hasOtherClass && classNameOf(template) !== next.storageClassName
      ? [`the class ${next.storageClassName}`]
      : []),
  ].join(' and ');
  if (!stale) return undefined;
  const applier = applierOf(set);
  return finding(
    'TemplateDiffers',
    `A new replica of the StatefulSet ${set.metadata.name} will not get ${stale}, since its template ${name} stays as it is.`,
    `After the move, change the template in ${applier ? `what ${applier} applies` : 'its manifest'}, delete the StatefulSet with --cascade=orphan, and create it again.`,
  );
}
