import { hasEnded, isOnNode } from '../../claims/pods.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import type * as kinds from '../../kube/resources.js';
import { diagnoseClaim } from '../claim/diagnosis.js';
import type { ClaimFacts } from '../claim/facts.js';
import type { Finding } from '../claim/finding.js';
import { Moves } from '../move/moves.js';
import type { Subject } from '../views.js';
import { attachmentProblem, detachProblem } from './rules/attachment.js';
import { attributesClassProblem } from './rules/attributes-class.js';
import { claimProblem, missingClaimProblem } from './rules/claim.js';
import { containerProblem } from './rules/container.js';
import { heldElsewhereProblem } from './rules/held-elsewhere.js';
import { mountProblem } from './rules/mount.js';
import { registrationProblem } from './rules/registration.js';
import { schedulingProblem } from './rules/scheduling.js';
import { statefulSetProblem } from './rules/stateful-set.js';
import { classProblem } from './rules/storage-class.js';
import { volumeProblem } from './rules/volume.js';
import { claimNamesOf, type StorageSnapshot } from './snapshot.js';
import {
  distinct,
  needsAction,
  subjectOf,
  worstFirst,
  type Problem,
  type Trouble,
} from './trouble.js';

type Claim = kinds.PersistentVolumeClaim;

const NONE: readonly Trouble[] = [];

/** A claim's verdict, and all that it rests on. */
export interface ClaimAssessment {
  readonly finding: Required<Finding>;
  /** Worst first. One of them is the finding. */
  readonly troubles: readonly Trouble[];
}

/**
 * Applies the rules to a snapshot. `status`, `explain` and the page all ask it, so they cannot
 * disagree. It is pure. Each list has the worst first.
 */
export class Assessment {
  readonly snapshot: StorageSnapshot;
  readonly factsOf: (claim: Claim) => ClaimFacts;
  readonly moves: Moves;
  readonly #ofPods = new Map<kinds.Pod, readonly Trouble[]>();

  constructor(snapshot: StorageSnapshot, factsOf: (claim: Claim) => ClaimFacts) {
    this.snapshot = snapshot;
    this.factsOf = factsOf;
    this.moves = snapshot.index(Moves.of);
  }

  /** Its own troubles, its volume's and its moves', and those of its pods in which it has a part. */
  ofClaim(claim: Claim, facts = this.factsOf(claim)): ClaimAssessment {
    const { snapshot, moves } = this;
    const { name } = claim.metadata;
    const subject = subjectOf('PersistentVolumeClaim', claim);
    const own = (problem: Problem | undefined): Trouble[] => troubleOf(subject, problem, [name]);
    const binding = claimProblem(claim, snapshot);
    const isSpare = moves.ofSpare(claim.metadata) !== undefined;
    const sizing = binding || isSpare ? undefined : diagnoseClaim(facts);
    const ofSize = sizing && own(problemOf(sizing))[0];
    const volume = claim.status?.phase === 'Bound' ? snapshot.volumeOf(claim) : undefined;
    const others = [
      ...own(binding && moves.speaksFor(claim.metadata) ? undefined : binding),
      ...[moves.leftOnClaim(claim) ?? []].flat(),
      ...snapshot.podsNaming(claim).flatMap((pod) => this.#ownOf(pod)),
      ...own(attributesClassProblem(claim, snapshot)),
      ...(volume ? this.#ownOfVolume(volume, [name]) : []),
    ].filter(({ claims }) => claims.includes(name));
    // A resize is more news than a pod's ordinary wait.
    const isNews = (it: Trouble): boolean => needsAction(it) || it.subject === subject;
    const ahead = sizing?.state === 'Ok' ? others.filter(isNews) : others.filter(needsAction);
    const ofMoves = moves.troublesOfClaim(claim.metadata);
    // A move that only keeps a volume, or has ended, is less news than the claim's size.
    const first = ofMoves.filter(({ link }) => link !== undefined || isSpare);
    const troubles = [
      ...new Set([...first, ...ahead, ...(ofSize ? [ofSize] : []), ...others, ...ofMoves]),
    ];
    const [worst] = troubles.sort(worstFirst) as [Trouble];
    return { finding: sizing && worst === ofSize ? sizing : findingOf(worst, claim), troubles };
  }

  /** Its own troubles, and its claims'. What keeps another pod from the same claim is not its own. */
  ofPod(pod: kinds.Pod): Trouble[] {
    if (hasEnded(pod)) return [];
    const ofClaims = this.snapshot.claimsOf(pod).flatMap((claim) => this.ofClaim(claim).troubles);
    const shared = ofClaims.filter(({ subject }) => subject.kind !== 'Pod');
    const { namespace } = pod.metadata;
    const ofMoves = this.ofMovesOf(claimNamesOf(pod).map((name) => ({ namespace, name })));
    return [...new Set([...this.#ownOf(pod), ...shared, ...ofMoves])].sort(worstFirst);
  }

  /** What moves and holds there are on these claims, which need not exist. */
  ofMovesOf(claims: readonly ObjectRef[]): Trouble[] {
    return [...new Set(claims.flatMap((it) => this.moves.troublesOfClaim(it)))].sort(worstFirst);
  }

  ofVolume(volume: kinds.PersistentVolume): Trouble[] {
    const claim = this.claimBoundTo(volume);
    return claim ? [...this.ofClaim(claim).troubles] : this.#ownOfVolume(volume, []);
  }

  /** @param moving Its claims that a move or a hold names. */
  ofWorkload(workload: Subject, moving: readonly ObjectRef[] = []): Trouble[] {
    const statefulSet =
      workload.kind === 'StatefulSet'
        ? this.snapshot.seen.statefulSets.get(keyOf(workload))
        : undefined;
    const ofPods = this.snapshot.podsOf(workload).flatMap((pod) => this.ofPod(pod));
    const own = statefulSet ? this.#ownOfSet(statefulSet) : [];
    return distinct([...own, ...this.ofMovesOf(moving), ...ofPods]).sort(worstFirst);
  }

  ofClass(storageClass: kinds.StorageClass): Trouble[] {
    const subject = subjectOf('StorageClass', storageClass);
    return troubleOf(subject, classProblem(storageClass, this.snapshot), []);
  }

  /**
   * The troubles that no claim has a part in, and those of moves, whose claims may be missing.
   *
   * @param namespace `undefined` is the whole cluster.
   */
  apartFromClaims(namespace: string | undefined): Trouble[] {
    const { pods, statefulSets, volumes, classes } = this.snapshot.seen;
    const isIn = (other: string | undefined): boolean => (namespace ?? other) === other;
    const ofMoves = [...this.moves.leftHolds, ...this.moves.all.map(({ trouble }) => trouble)];
    return [
      ...ofMoves.filter(({ subject }) => isIn(subject.namespace)),
      ...pods.list().flatMap((it) => (isIn(it.metadata.namespace) ? this.#apartOf(it) : [])),
      ...statefulSets
        .list()
        .flatMap((it) => (isIn(it.metadata.namespace) ? this.#ownOfSet(it) : [])),
      ...volumes
        .list()
        .filter((it) => isIn(it.spec?.claimRef?.namespace) && !this.claimBoundTo(it))
        .flatMap((it) => this.#ownOfVolume(it, [])),
      ...(namespace === undefined ? classes.list().flatMap((it) => this.ofClass(it)) : []),
    ];
  }

  /** The part of `apartFromClaims` that concerns the pods and StatefulSets of these claims. */
  around(claims: readonly Claim[]): Trouble[] {
    const { snapshot } = this;
    const pods = [...new Set(claims.flatMap((it) => snapshot.podsNaming(it)))];
    // A StatefulSet names its claims TEMPLATE-SET-ORDINAL, and they may have no pod.
    const stems = new Set(claims.map((it) => keyOf(it).replace(/-\d+$/, '')));
    const sets = snapshot.seen.statefulSets
      .list()
      .filter(({ metadata: { namespace, name }, spec }) =>
        spec?.volumeClaimTemplates?.some((it) =>
          stems.has(keyOf({ namespace, name: `${it.metadata?.name ?? ''}-${name}` })),
        ),
      );
    const siblings = sets.flatMap((it) => snapshot.podsOf(subjectOf('StatefulSet', it)));
    return [
      ...[...pods, ...siblings].flatMap((it) => this.#apartOf(it)),
      ...sets.flatMap((it) => this.#ownOfSet(it)),
    ];
  }

  claimBoundTo({ metadata, spec }: kinds.PersistentVolume): Claim | undefined {
    const { namespace, name = '' } = spec?.claimRef ?? {};
    const claim = this.snapshot.seen.claims.get(keyOf({ namespace, name }));
    const isBound = claim?.status?.phase === 'Bound' && claim.spec?.volumeName === metadata.name;
    return isBound ? claim : undefined;
  }

  #apartOf(pod: kinds.Pod): Trouble[] {
    const { namespace } = pod.metadata;
    const exists = (name: string): unknown =>
      this.snapshot.seen.claims.get(keyOf({ namespace, name }));
    return this.#ownOf(pod).filter(({ claims }) => !claims.some(exists));
  }

  #ownOf(pod: kinds.Pod): readonly Trouble[] {
    const troubles = this.#ofPods.get(pod) ?? this.#besideMoves(pod, this.#findOwnOf(pod));
    this.#ofPods.set(pod, troubles.length > 0 ? troubles : NONE);
    return troubles;
  }

  /** A move waits for its movers with deadlines of its own, so theirs only say why it is stalled. */
  #besideMoves(pod: kinds.Pod, troubles: Trouble[]): Trouble[] {
    if (troubles.length === 0) return troubles;
    const standing = this.moves.ofMover(pod);
    if (standing) {
      const { severity } = standing.trouble;
      const causes = needsAction(standing.trouble) ? troubles.filter(needsAction) : [];
      return causes.map((it) => ({ ...it, severity }));
    }
    const { namespace } = pod.metadata;
    const isHeld = (name: string): boolean => this.moves.isHeld({ namespace, name });
    return troubles.filter((it) => it.link !== 'PersistentVolumeClaim' || !it.claims.some(isHeld));
  }

  /** A pod passes these stages in turn, so only the first that fails is a cause. */
  #findOwnOf(pod: kinds.Pod): Trouble[] {
    const { snapshot } = this;
    if (hasEnded(pod) || !pod.spec?.volumes?.length) return [];
    const subject = subjectOf('Pod', pod);
    const ofAll = (problem: Problem | undefined): Trouble[] =>
      troubleOf(subject, problem, claimNamesOf(pod));
    const claims = snapshot.claimsOf(pod);
    const ofEach = (rule: typeof attachmentProblem): Trouble[] =>
      claims.flatMap((it) => troubleOf(subject, rule(pod, it, snapshot), [it.metadata.name]));
    const stages = isOnNode(pod)
      ? [
          () => ofAll(missingClaimProblem(pod, snapshot)),
          () => ofEach(heldElsewhereProblem),
          () => ofAll(registrationProblem(pod, snapshot)),
          () => ofEach(attachmentProblem),
          () => ofAll(mountProblem(pod, snapshot)),
          () => ofAll(containerProblem(pod, snapshot, this.factsOf)),
        ]
      : [
          () => ofAll(missingClaimProblem(pod, snapshot)),
          () => ofAll(schedulingProblem(pod, snapshot)),
        ];
    for (const stage of stages) {
      const troubles = stage();
      if (troubles.length > 0) return troubles;
    }
    return [];
  }

  #ownOfVolume(volume: kinds.PersistentVolume, claims: readonly string[]): Trouble[] {
    const subject = subjectOf('PersistentVolume', volume);
    const by = (rule: typeof volumeProblem): Trouble[] =>
      troubleOf(subject, rule(volume, this.snapshot), claims);
    const ofMove = this.moves.troublesOfVolume(volume, claims);
    return [...by(detachProblem), ...(ofMove ?? by(volumeProblem))].sort(worstFirst);
  }

  #ownOfSet(statefulSet: kinds.StatefulSet): Trouble[] {
    const subject = subjectOf('StatefulSet', statefulSet);
    return troubleOf(subject, statefulSetProblem(statefulSet, this.snapshot), []);
  }
}

function troubleOf(
  subject: Subject,
  problem: Problem | undefined,
  claims: readonly string[],
): Trouble[] {
  return problem ? [{ claims, ...problem, subject }] : [];
}

function problemOf(finding: Required<Finding>): Problem {
  const { state, severity, reason, summary, details, next } = finding;
  const link = state === 'Ok' && severity === 'Info' ? undefined : 'PersistentVolumeClaim';
  return { severity, reason, summary, details, next, link };
}

function findingOf(trouble: Trouble, { metadata, status }: Claim): Required<Finding> {
  const { reason, severity, summary, details = [], next = [] } = trouble;
  const isBound = status?.phase === 'Bound' && !metadata.deletionTimestamp;
  const calm = isBound ? 'Ok' : 'Pending';
  const state = needsAction(trouble) && status?.phase !== 'Pending' ? 'Stuck' : calm;
  return { state, reason, severity, needsAction: needsAction(trouble), summary, details, next };
}
