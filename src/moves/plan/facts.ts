import { claimNameOf } from '../../claims/pods.js';
import type {
  Namespace,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
} from '../../kube/resources.js';
import type { CheckStage, Verdict } from '../check/verdict.js';
import type { MoveStatus, VolumeMove } from '../kind.js';
import { isMoverOf } from '../mover-state.js';
import { claimNamesOf, spareClaimNameOf, type Side } from '../names.js';
import { phaseOfMove, wantsRollback } from '../phases.js';
import { isMarkedBy } from '../volume-marks.js';

/** What one pass has read from the API server, in this order. */
export interface MoveFacts {
  readonly nowMs: number;
  readonly moverImage: string;
  readonly move: VolumeMove;
  /** By name: the two that the status names, and the one that the workload's claim is on. */
  readonly volumes: ReadonlyMap<string, PersistentVolume>;
  /** By name: the workload's claim and the two spare ones, where they exist. */
  readonly claims: ReadonlyMap<string, PersistentVolumeClaim>;
  readonly namespace: Namespace;
  /** The node that the movers are bound to. */
  readonly node?: Node | undefined;
  /** Only where `checkStageOf` asks for one. */
  readonly verdict?: Verdict | undefined;
  /** Whether dry runs of a pod and a claim were refused by the hold. Only where `needsProbe`. */
  readonly probe?: Probe | undefined;
  /** All pods that name one of the three claims, the movers among them. */
  readonly pods: readonly Pod[];
}

export interface Probe {
  readonly pod?: boolean;
  readonly claim?: boolean;
  /** Why a dry run had no clear answer, as when a webhook is down. */
  readonly error?: string;
}

export function checkStageOf(move: VolumeMove): CheckStage | undefined {
  const phase = phaseOfMove(move);
  if (move.metadata.deletionTimestamp) return undefined;
  if (phase === 'Checking') return 'start';
  if (phase === 'AwaitingCutover' && move.spec.cutover !== 'Manual') return 'cutover';
  return phase === 'Keeping' && wantsRollback(move) ? 'rollback' : undefined;
}

export function needsProbe(move: VolumeMove): boolean {
  const phase = phaseOfMove(move);
  if (phase === 'Releasing' || phase === 'Abandoning') return !move.status?.releasedAt;
  return phase === 'Holding' || phase === 'Switching';
}

/** One of the move's two volumes. */
export interface End {
  readonly side: Side;
  readonly volume: PersistentVolume | undefined;
  /** The claim that this volume has while the workload's claim is on the other. */
  readonly spare: PersistentVolumeClaim | undefined;
}

/** The facts, and what every part of the plan derives from them. */
export interface Situation extends MoveFacts {
  readonly status: MoveStatus;
  /** The workload's. */
  readonly claim: PersistentVolumeClaim | undefined;
  /** The volume that the claim leaves, which in a rollback is the new one. */
  readonly from: End;
  readonly to: End;
  readonly movers: readonly Pod[];
  /** The pods that are not this move's. */
  readonly foreignPods: readonly Pod[];
}

export function situationOf(facts: MoveFacts): Situation {
  const { move, volumes, claims, pods } = facts;
  const { status = {} } = move;
  const end = (side: Side): End => ({
    side,
    volume: volumes.get(status[side]?.volumeName ?? ''),
    spare: claims.get(spareClaimNameOf(move, side)),
  });
  return {
    ...facts,
    status,
    claim: claims.get(move.spec.claimName),
    from: end(status.isRollback ? 'target' : 'source'),
    to: end(status.isRollback ? 'source' : 'target'),
    movers: pods.filter((pod) => isMoverOf(pod, move)),
    foreignPods: pods.filter((pod) => !isMoverOf(pod, move)),
  };
}

/** The volume, if this move has marked it and nobody has given it to another claim since. */
export function ownVolumeOf({ move }: Situation, { volume }: End): PersistentVolume | undefined {
  const { namespace, name = '' } = volume?.spec?.claimRef ?? {};
  const isNamed = namespace === move.metadata.namespace && claimNamesOf(move).includes(name);
  return volume && isNamed && isMarkedBy(volume, move) ? volume : undefined;
}

/** Also true of a pod that has ended, since that still keeps a claim from being deleted. */
export function namesClaim(pod: Pod, claimName: string): boolean {
  return (pod.spec?.volumes ?? []).some((volume) => claimNameOf(pod, volume) === claimName);
}

/** Whether this long has passed since `start`, which by default is when the phase began. */
export function hasLasted(
  { nowMs, status }: Situation,
  durationMs: number,
  start = status.since,
): boolean {
  return start !== undefined && nowMs - Date.parse(start) > durationMs;
}
