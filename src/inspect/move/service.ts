// Whether an operator works on a move. A move's status says nothing once its operator has gone.
import { member } from '../../base/json.js';
import { keyOf } from '../../kube/object.js';
import { isLive, renewedAtMs } from '../../leases/liveness.js';
import { MOVES_LEASE } from '../../moves/election.js';
import type { VolumeMove } from '../../moves/kind.js';
import { isOver, phaseOfMove } from '../../moves/phases.js';
import { findCondition } from '../../runtime/conditions.js';
import type { StorageSnapshot } from '../chain/snapshot.js';

/** A running operator answers a new or changed move well within this time. */
const ANSWER_MS = 60_000;
/** Beyond every time after which the operator itself gives up such a wait, or calls it stalled. */
const BRIEF_WAIT_MS = 300_000;
/** The operator looks at a move that only keeps a volume every few minutes. */
const DISPOSAL_MS = 600_000;
const BRIEF_PHASES = ['Checking', 'Holding', 'Switching', 'Releasing', 'Reverting', 'Abandoning'];

export function isStalled({ status }: VolumeMove): boolean {
  return findCondition(status?.conditions, 'Stalled')?.status === 'True';
}

/** What shows that no operator serves the move, as the end of a sentence. */
export function whyUnserved(move: VolumeMove, snapshot: StorageSnapshot): string | undefined {
  const { metadata, spec, status } = move;
  if (isOver(move)) return undefined;
  if (!status?.phase) {
    const isLate = snapshot.ageMs(metadata.creationTimestamp) > ANSWER_MS;
    return isLate ? 'it has no status after a minute' : undefined;
  }
  if (lacksLeader(snapshot)) return `no replica renews the Lease ${keyOf(MOVES_LEASE)}`;
  const unchangedMs = Math.min(...editTimesOf(move).map((it) => snapshot.ageMs(it)));
  if ((status.observedGeneration ?? 0) < (metadata.generation ?? 0) && unchangedMs > ANSWER_MS) {
    return 'its last change has not been taken up';
  }
  if (isStalled(move)) return undefined;

  const { reason, keepUntil } = status;
  const stallEnd = findCondition(status.conditions, 'Stalled')?.lastTransitionTime;
  const idleMs = Math.min(unchangedMs, snapshot.ageMs(stallEnd), snapshot.ageMs(status.since));
  const phase = phaseOfMove(move);
  if (phase === 'Keeping' && keepUntil) {
    const overdueMs = Math.min(idleMs, snapshot.ageMs(keepUntil));
    const isOverdue = overdueMs > (reason === 'Disposing' ? DISPOSAL_MS : ANSWER_MS);
    return isOverdue ? `it has not ended, although its time was up at ${keepUntil}` : undefined;
  }
  const isBrief =
    phase === 'AwaitingCutover'
      ? spec.cutover !== 'Manual'
      : BRIEF_PHASES.includes(phase) || reason === phase || reason === 'MoverStarting';
  return isBrief && idleMs > BRIEF_WAIT_MS
    ? `it is still at a step of the phase ${phase} that takes only moments`
    : undefined;
}

function lacksLeader({ seen: { leases }, nowMs }: StorageSnapshot): boolean {
  const lease = leases.get(keyOf(MOVES_LEASE));
  if (!lease) return leases.covers(MOVES_LEASE.namespace);
  // Between two leaders, nobody holds it for a moment.
  return !isLive(lease, nowMs) && nowMs - renewedAtMs(lease) > ANSWER_MS;
}

function editTimesOf({ metadata }: VolumeMove): (string | undefined)[] {
  const { creationTimestamp, deletionTimestamp, managedFields = [] } = metadata;
  const edits = managedFields.filter(({ fieldsV1 }) => member(fieldsV1, 'f:spec') !== undefined);
  return [creationTimestamp, deletionTimestamp, ...edits.map(({ time }) => time)];
}
