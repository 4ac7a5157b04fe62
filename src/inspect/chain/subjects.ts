import { counted } from '../../base/text.js';
import { classNameOf } from '../../claims/claim.js';
import { hasEnded } from '../../claims/pods.js';
import { stemOf } from '../../growth/stateful-sets/plan.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import type { VolumeMove } from '../../moves/kind.js';
import { volumeMoves } from '../../moves/resources.js';
import { backgroundOf } from '../claim/diagnosis.js';
import { someOf } from '../claim/finding.js';
import type { Standing } from '../move/moves.js';
import { claimNamesOfMaker } from '../waste/workloads.js';
import type { Assessment } from './assessment.js';
import type { Strand } from './links.js';
import { claimNamesOf, type SeenKinds } from './snapshot.js';
import { trimChainClaim, trimChainPod, trimChainVolume } from './trim.js';
import { needsAction, subjectOf, worstFirst, type Trouble } from './trouble.js';

/** What there is to say of one object. */
export interface Account {
  /** Worst first. */
  readonly troubles: readonly Trouble[];
  /** The verdict, unless a trouble is more news. */
  readonly calm?: { readonly reason: string; readonly summary: string };
  readonly strands: readonly Strand[];
  /** What the verdict rests on and could not be listed, in the plural. */
  readonly lacks?: string | undefined;
  readonly background?: readonly string[];
  /** Default: those of the strands' claims. */
  readonly moves?: readonly Standing[];
}

/** How `explain` treats one kind. */
export interface SubjectKind<T extends KubeObject = KubeObject> {
  readonly resource: Resource<T>;
  /** As kubectl abbreviates it. */
  readonly word: string;
  readonly seenAs: keyof SeenKinds;
  trim?(object: T): T;
  accountOf(object: T, assessment: Assessment): Account;
  /** The claims that such an object needs, for when a hold is why it does not exist. */
  claimsOfMissing?(ref: ObjectRef, assessment: Assessment): ObjectRef[];
}

const claimKind: SubjectKind<kinds.PersistentVolumeClaim> = {
  resource: kinds.persistentVolumeClaims,
  word: 'pvc',
  seenAs: 'claims',
  trim: trimChainClaim,
  accountOf: (claim, assessment) => ({
    troubles: assessment.ofClaim(claim).troubles,
    strands: claimStrands(claim, assessment),
    lacks: lacksPods(claim, assessment),
    background: backgroundOf(assessment.factsOf(claim)),
  }),
  claimsOfMissing: (ref) => [ref],
};

const podKind: SubjectKind<kinds.Pod> = {
  resource: kinds.pods,
  word: 'pod',
  seenAs: 'pods',
  trim: trimChainPod,
  accountOf: (pod, assessment) => ({
    troubles: assessment.ofPod(pod),
    calm: calmOfPod(pod),
    strands: podStrands(pod),
  }),
  // Only a StatefulSet's pod comes back under its name.
  claimsOfMissing({ namespace, name }, { snapshot }) {
    const set = snapshot.seen.statefulSets.get(keyOf({ namespace, name: stemOf(name) ?? '' }));
    if (!set) return [];
    const made = (set.spec?.volumeClaimTemplates ?? []).map(
      (it) => `${it.metadata?.name ?? ''}-${name}`,
    );
    return [...made, ...claimNamesOfMaker(set)].map((it) => ({ namespace, name: it }));
  },
};

const volumeKind: SubjectKind<kinds.PersistentVolume> = {
  resource: kinds.persistentVolumes,
  word: 'pv',
  seenAs: 'volumes',
  trim: trimChainVolume,
  accountOf(volume, assessment) {
    const claim = assessment.claimBoundTo(volume);
    const phase = volume.status?.phase ?? 'Pending';
    const { claims } = assessment.snapshot.seen;
    const lacksClaim = phase === 'Bound' && !claims.covers(volume.spec?.claimRef?.namespace);
    const whose = claim ? ` to the claim ${keyOf(claim)}` : '';
    return {
      troubles: assessment.ofVolume(volume),
      calm: { reason: 'Sound', summary: `The volume is ${phase}${whose}, and no fault shows.` },
      strands: claim ? claimStrands(claim, assessment) : [{ volumeName: volume.metadata.name }],
      lacks: claim ? lacksPods(claim, assessment) : lacksClaim ? 'claims' : undefined,
      moves: assessment.moves.ofVolume(volume),
    };
  },
};

function workloadKind(resource: Resource, word: string, seenAs: keyof SeenKinds): SubjectKind {
  return {
    ...{ resource, word, seenAs },
    accountOf(object, assessment) {
      const subject = subjectOf(resource.kind, object);
      const pods = assessment.snapshot.podsOf(subject).filter((pod) => !hasEnded(pod));
      const strands = pods.flatMap(podStrands);
      const calm =
        strands.length > 0
          ? {
              reason: 'Sound',
              summary: `No fault shows in the storage of its ${counted(pods.length, 'pod')}.`,
            }
          : { reason: 'NoStorage', summary: 'It has no pod that uses a claim.' };
      const moving = assessment.moves.claimsOfWorkload(object);
      const troubles = assessment.ofWorkload(subject, moving);
      // These claims have no pod yet.
      const podless = troubles
        .filter((it) => it.subject.kind === resource.kind)
        .flatMap(({ claims }) => claims.map((name) => ({ claim: { ...subject, name } })));
      const held = moving
        .filter(({ name }) => !strands.some(({ claim }) => claim?.name === name))
        .map((claim) => ({ claim }));
      return {
        troubles,
        calm,
        strands: [...podless, ...held, ...strands],
        lacks: lacksPods(object, assessment),
      };
    },
  };
}

const classKind: SubjectKind<kinds.StorageClass> = {
  resource: kinds.storageClasses,
  word: 'storageclass',
  seenAs: 'classes',
  accountOf(storageClass, assessment) {
    const { metadata, provisioner, allowVolumeExpansion, reclaimPolicy } = storageClass;
    const claims = assessment.snapshot.seen.claims
      .list()
      .filter((it) => classNameOf(it) === metadata.name);
    const areAllSeen = assessment.snapshot.seen.claims.covers();
    const troubled = claims.filter((it) => assessment.ofClaim(it).troubles.some(needsAction));
    return {
      troubles: assessment.ofClass(storageClass),
      calm: { reason: 'Sound', summary: 'No fault shows in the class itself.' },
      strands: [{ className: metadata.name }],
      lacks: areAllSeen ? undefined : 'the claims of some namespaces',
      background: [
        `Its provisioner is ${provisioner}, its reclaim policy is ${reclaimPolicy ?? 'Delete'}, and it ${allowVolumeExpansion ? 'allows' : 'does not allow'} expansion.`,
        `It has ${areAllSeen ? '' : 'at least '}${counted(claims.length, 'claim')}.`,
        ...(troubled.length > 0
          ? [`Of those, action is needed for ${someOf(troubled.map(keyOf))}.`]
          : []),
      ],
    };
  },
};

const moveKind: SubjectKind<VolumeMove> = {
  resource: volumeMoves,
  word: 'volumemove',
  seenAs: 'moves',
  accountOf({ metadata, spec }, assessment) {
    const { namespace, uid } = metadata;
    const moves = [assessment.moves.withUid(uid) ?? []].flat();
    const own = moves.map(({ trouble }) => trouble);
    const claimOf = (name: string): kinds.PersistentVolumeClaim | undefined =>
      assessment.snapshot.seen.claims.get(keyOf({ namespace, name }));
    // What is wrong with its new claim or its movers may be why it is stalled.
    const causes = own
      .filter(needsAction)
      .flatMap(({ claims }) => claims.filter((name) => name !== spec.claimName))
      .flatMap((name) => claimOf(name) ?? [])
      .flatMap((spare) => assessment.ofClaim(spare).troubles.filter(needsAction));
    const claim = claimOf(spec.claimName);
    return {
      troubles: [...new Set([...own, ...causes])].sort(worstFirst),
      strands: claim
        ? claimStrands(claim, assessment)
        : [{ claim: { namespace, name: spec.claimName } }],
      moves,
    };
  },
};

export const subjectKinds: readonly SubjectKind[] = [
  podKind,
  claimKind,
  volumeKind,
  workloadKind(kinds.statefulSets, 'sts', 'statefulSets'),
  workloadKind(kinds.deployments, 'deploy', 'deployments'),
  classKind,
  moveKind,
];

/** Of a claim or a pod that does not exist, if a hold is the cause. */
export function accountOfMissing(
  kind: SubjectKind,
  ref: ObjectRef,
  assessment: Assessment,
): Account | undefined {
  const claims = kind.claimsOfMissing?.(ref, assessment) ?? [];
  const held = claims.filter((it) => assessment.moves.isHeld(it));
  if (held.length === 0) return undefined;
  return {
    troubles: assessment.ofMovesOf(held).filter((it) => it.link ?? needsAction(it)),
    strands: held.map((claim) => ({ claim })),
    background: [`${kind.word}/${ref.name} does not exist at the moment.`],
  };
}

export function subjectKindOf(kind: string | undefined): SubjectKind | undefined {
  return subjectKinds.find(({ resource }) => resource.kind === kind);
}

/** As `explain` and kubectl take it. */
export function wordFor(kind: string): string {
  return subjectKindOf(kind)?.word ?? kind.toLowerCase();
}

function lacksPods({ metadata }: KubeObject, { snapshot }: Assessment): string | undefined {
  return snapshot.seen.pods.covers(metadata.namespace) ? undefined : 'pods';
}

function calmOfPod(pod: kinds.Pod): NonNullable<Account['calm']> {
  if (podStrands(pod).length === 0) {
    return { reason: 'NoStorage', summary: 'The pod uses no claim and no CSI volume.' };
  }
  return hasEnded(pod)
    ? { reason: 'PodEnded', summary: 'The pod has ended, and needs its volumes no more.' }
    : { reason: 'Sound', summary: 'No fault shows in the pod’s storage.' };
}

function podStrands(pod: kinds.Pod): Strand[] {
  const { namespace } = pod.metadata;
  const inline = pod.spec?.volumes?.some(({ csi }) => csi) ? [{ pod }] : [];
  return [...claimNamesOf(pod).map((name) => ({ pod, claim: { namespace, name } })), ...inline];
}

function claimStrands(claim: kinds.PersistentVolumeClaim, { snapshot }: Assessment): Strand[] {
  const { metadata } = claim;
  // A pod that has ended matters only in that it holds up a deletion.
  const pods = snapshot
    .podsNaming(claim)
    .filter((pod) => metadata.deletionTimestamp ?? !hasEnded(pod));
  return pods.length > 0 ? pods.map((pod) => ({ pod, claim: metadata })) : [{ claim: metadata }];
}
