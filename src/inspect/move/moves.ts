import { indexBy } from '../../base/groups.js';
import { moveNameOf } from '../../claims/moving.js';
import { stemOf, stemsOfSet } from '../../growth/stateful-sets/plan.js';
import { controllerOf, keyOf, type ObjectRef } from '../../kube/object.js';
import type * as kinds from '../../kube/resources.js';
import { holdsIn } from '../../moves/hold.js';
import type { VolumeMove } from '../../moves/kind.js';
import { claimNamesOf } from '../../moves/names.js';
import { orphanedHoldsIn } from '../../moves/orphans/plan.js';
import { isHeld, isOver, phaseOfMove } from '../../moves/phases.js';
import { volumeMoves } from '../../moves/resources.js';
import { moveUidOf } from '../../moves/volume-marks.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import { needsAction, subjectOf, type Trouble } from '../chain/trouble.js';
import { claimNamesOfMaker, type PodMaker } from '../waste/workloads.js';
import { leftClaimProblem, leftHoldProblem, leftVolumeProblem } from './leftovers.js';
import { moveProblem } from './standing.js';

const CLAIM = 'PersistentVolumeClaim';
/** In these, the move deletes and creates claims, and takes volumes from one to another. */
const REBINDING = ['Switching', 'Reverting', 'Releasing', 'Abandoning'];
const NONE: readonly never[] = [];

export interface Standing {
  readonly move: VolumeMove;
  /** `Info` if the move is sound. */
  readonly trouble: Trouble;
}

/** The moves in a snapshot, and the holds whose move is gone, by what they concern. */
export class Moves {
  /** The newest first. */
  readonly all: readonly Standing[];
  readonly leftHolds: readonly Trouble[];
  readonly #snapshot: StorageSnapshot;
  readonly #byUid: ReadonlyMap<string | undefined, Standing>;
  readonly #byClaim: ReadonlyMap<string, readonly Standing[]>;
  readonly #leftHoldsByClaim: ReadonlyMap<string, readonly Trouble[]>;
  readonly #byStem: ReadonlyMap<string, readonly ObjectRef[]>;

  /** For `snapshot.index`. */
  static readonly of = (snapshot: StorageSnapshot): Moves => new Moves(snapshot);

  private constructor(snapshot: StorageSnapshot) {
    this.#snapshot = snapshot;
    const moves = snapshot.seen.moves.list().sort(newestFirst);
    const rivals = indexBy(moves, (move) => [claimKeyOf(move)]);
    this.all = moves.map((move) => {
      const [newest] = rivals.get(claimKeyOf(move)) ?? [];
      const problem = moveProblem(move, newest === move ? undefined : newest, snapshot);
      const subject = subjectOf(volumeMoves.kind, move);
      // A move that has ended has given up its other claims.
      const claims = isOver(move) ? [move.spec.claimName] : claimNamesOf(move);
      return { move, trouble: { ...problem, subject, claims } };
    });
    this.#byUid = new Map(this.all.map((it) => [it.move.metadata.uid, it]));
    this.#byClaim = indexBy(this.all, ({ trouble }) => claimsOf(trouble).map(keyOf));
    this.leftHolds = snapshot.seen.namespaces.list().flatMap((it) => this.#leftHoldsIn(it, moves));
    this.#leftHoldsByClaim = indexBy(this.leftHolds, (it) => claimsOf(it).map(keyOf));
    const claims = [...this.all.map(({ trouble }) => trouble), ...this.leftHolds].flatMap(claimsOf);
    this.#byStem = indexBy(claims, ({ namespace, name }) => [
      keyOf({ namespace, name: stemOf(name) ?? '' }),
    ]);
  }

  withUid(uid: string | undefined): Standing | undefined {
    return this.#byUid.get(uid);
  }

  /** Those that have not ended, and the claim's newest. It need not exist. */
  ofClaim(claim: ObjectRef): readonly Standing[] {
    const found = this.#byClaim.size > 0 ? this.#byClaim.get(keyOf(claim)) : undefined;
    return found?.filter(({ move }, at) => at === 0 || !isOver(move)) ?? NONE;
  }

  /** An earlier volume of a claim names it too, and has no part in its moves. */
  ofVolume(volume: kinds.PersistentVolume): readonly Standing[] {
    const { namespace, name = '' } = volume.spec?.claimRef ?? {};
    const marker = this.withUid(moveUidOf(volume));
    if (marker) return [marker];
    return this.ofClaim({ namespace, name }).filter(
      ({ move: { spec, status } }) =>
        name !== spec.claimName ||
        [status?.source, status?.target].some((it) => it?.volumeName === volume.metadata.name),
    );
  }

  ofMover(pod: kinds.Pod): Standing | undefined {
    return this.withUid(controllerOf(pod)?.uid);
  }

  /** The move whose new or kept volume has this claim. */
  ofSpare(claim: ObjectRef): Standing | undefined {
    return this.ofClaim(claim).find(({ move }) => move.spec.claimName !== claim.name);
  }

  /** The claims of a workload that a move or a hold names. They may have no pod, or be missing. */
  claimsOfWorkload(workload: PodMaker): ObjectRef[] {
    const { namespace } = workload.metadata;
    const named = claimNamesOfMaker(workload).map((name) => ({ namespace, name }));
    const made = stemsOfSet(workload as kinds.StatefulSet).flatMap(
      (stem) => this.#byStem.get(stem) ?? [],
    );
    const claims = [...named, ...made].filter((it) => this.troublesOfClaim(it).length > 0);
    return [...new Map(claims.map((it) => [it.name, it])).values()];
  }

  /** Those of the claim's moves, and of holds on its name. */
  troublesOfClaim(claim: ObjectRef): readonly Trouble[] {
    if (this.all.length + this.leftHolds.length === 0) return NONE;
    return [...this.#leftHoldsOn(claim), ...this.ofClaim(claim).map(({ trouble }) => trouble)];
  }

  /** Whether a hold keeps the claim's pods from being made, and a controller from making the claim. */
  isHeld(claim: ObjectRef): boolean {
    const isByMove = this.ofClaim(claim).some(({ move }) => isHeld(move) || isRebinding(move));
    return isByMove || this.#leftHoldsOn(claim).length > 0;
  }

  /**
   * Whether a move speaks for how the claim is bound. The usual cures, such as clearing a volume's
   * `claimRef`, would then put the data at risk.
   */
  speaksFor(claim: ObjectRef): boolean {
    const spare = this.ofSpare(claim);
    const isOnItsWay =
      spare && phaseOfMove(spare.move) !== 'Keeping' && !needsAction(spare.trouble);
    return isOnItsWay === true || this.isHeld(claim);
  }

  /** The claim's mark, if its move is gone. Under a hold, the hold is to be dealt with first. */
  leftOnClaim(claim: kinds.PersistentVolumeClaim): Trouble | undefined {
    const { namespace, name } = claim.metadata;
    const { moves } = this.#snapshot.seen;
    const moveName = moveNameOf(claim);
    if (moveName === undefined || !moves.covers(namespace)) return undefined;
    if (moves.get(keyOf({ namespace, name: moveName })) ?? this.isHeld(claim.metadata)) {
      return undefined;
    }
    const subject = subjectOf(CLAIM, claim);
    return { ...leftClaimProblem(claim, moveName), subject, claims: [name] };
  }

  /** What stands in for the rules about a volume that a move has marked. */
  troublesOfVolume(
    volume: kinds.PersistentVolume,
    claims: readonly string[],
  ): readonly Trouble[] | undefined {
    const uid = moveUidOf(volume);
    if (uid === undefined) return undefined;
    const standing = this.withUid(uid);
    if (standing) return isRebinding(standing.move) ? [standing.trouble] : undefined;
    const { namespace, name = '' } = volume.spec?.claimRef ?? {};
    const holds = this.#leftHoldsOn({ namespace, name });
    if (holds.length > 0) return holds;
    const snapshot = this.#snapshot;
    if (!snapshot.seen.moves.covers(namespace)) return undefined;
    const subject = subjectOf('PersistentVolume', volume);
    return [{ ...leftVolumeProblem(volume, uid, snapshot), subject, claims }];
  }

  #leftHoldsOn(claim: ObjectRef): readonly Trouble[] {
    return (this.leftHolds.length > 0 && this.#leftHoldsByClaim.get(keyOf(claim))) || NONE;
  }

  #leftHoldsIn(object: kinds.Namespace, moves: readonly VolumeMove[]): Trouble[] {
    const { name: namespace } = object.metadata;
    if (!this.#snapshot.seen.moves.covers(namespace)) return [];
    return orphanedHoldsIn(object, moves).map(({ moveUid, claimName: name }) => {
      const claims = [name, ...(holdsIn(object).get(moveUid) ?? []).slice(1)] as const;
      const problem = leftHoldProblem({ namespace, moveUid, claimNames: claims }, this.#snapshot);
      return { ...problem, subject: { kind: CLAIM, namespace, name }, claims };
    });
  }
}

function isRebinding(move: VolumeMove): boolean {
  return REBINDING.includes(phaseOfMove(move));
}

function claimKeyOf({ metadata, spec }: VolumeMove): string {
  return keyOf({ namespace: metadata.namespace, name: spec.claimName });
}

function claimsOf({ subject: { namespace }, claims }: Trouble): ObjectRef[] {
  return claims.map((name) => ({ namespace, name }));
}

/** Within one second, one that goes on has come after one that has ended. */
function newestFirst(a: VolumeMove, b: VolumeMove): number {
  const timeOf = ({ metadata }: VolumeMove): number => Date.parse(metadata.creationTimestamp ?? '');
  return timeOf(b) - timeOf(a) || Number(isOver(a)) - Number(isOver(b));
}
