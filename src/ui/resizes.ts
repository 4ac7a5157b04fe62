import { unlessMalformed } from '../base/errors.js';
import { requestOf } from '../claims/claim.js';
import { asksForMore, phaseOf } from '../claims/phase.js';
import { recordOf } from '../growth/plan/record.js';
import type { VolumeView } from '../inspect/views.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Resize } from './protocol.js';

/** A request that this process has seen on a claim. */
export interface SeenRequest {
  readonly atMs: number;
  /** The claim's capacity before. */
  readonly fromBytes: number;
  readonly toBytes: number;
  isRefused: boolean;
}

type Request = Omit<Resize, 'outcome'> & { fromBytes?: number | undefined; isRefused?: boolean };

/** Whether the driver refuses the size that the claim now asks for. */
export function isRefused(claim: PersistentVolumeClaim): boolean {
  if (!asksForMore(claim)) return false;
  const phase = unlessMalformed(() => phaseOf(claim, { nextTarget: requestOf(claim) }));
  return phase === 'Infeasible' || phase === 'NodeInfeasible';
}

/** A claim's requests with what became of them, oldest first: growth's record, and all others. */
export function resizesOf(
  claim: PersistentVolumeClaim,
  volume: Pick<VolumeView, 'requestBytes' | 'capacityBytes'>,
  seen: readonly SeenRequest[],
): Resize[] {
  const requests = withUndated(merged(claim, seen), volume);
  return requests.map(({ fromBytes, isRefused: wasRefused, ...request }, at) => {
    const next = requests[at + 1];
    const reachedBytes = next?.fromBytes ?? volume.capacityBytes;
    if (reachedBytes >= request.toBytes) return { ...request, outcome: 'Done' };
    if (next ? wasRefused : isRefused(claim)) return { ...request, outcome: 'Refused' };
    return {
      ...request,
      outcome: next || volume.requestBytes < request.toBytes ? 'Dropped' : 'Open',
    };
  });
}

function merged(claim: PersistentVolumeClaim, seen: readonly SeenRequest[]): Request[] {
  // The explanation says so if the record is damaged.
  const recorded = (unlessMalformed(() => recordOf(claim))?.resizes ?? []).map(
    ({ atMs, fromBytes, toBytes }) => ({
      atMs,
      fromBytes: fromBytes === undefined ? undefined : Number(fromBytes),
      toBytes: Number(toBytes),
      isAutomatic: true,
      isRefused: seen.some((it) => it.isRefused && it.toBytes === Number(toBytes)),
    }),
  );
  const others = seen
    .filter(({ toBytes }) => !recorded.some((it) => it.toBytes === toBytes))
    .map((it) => ({ ...it, isAutomatic: false }));
  return [...recorded, ...others].sort((a, b) => a.atMs - b.atMs);
}

/** A size that no known request explains was asked for while nobody kept a record. */
function withUndated(
  requests: readonly Request[],
  { requestBytes, capacityBytes }: Pick<VolumeView, 'requestBytes' | 'capacityBytes'>,
): Request[] {
  return requests.flatMap((request, at) => {
    const next = requests[at + 1];
    const toBytes = next ? (next.fromBytes ?? 0) : requestBytes;
    const isUnexplained = next
      ? toBytes > request.toBytes
      : toBytes > request.toBytes ||
        (toBytes < request.toBytes && toBytes > (request.fromBytes ?? capacityBytes));
    const undated = { atMs: request.atMs, isUndated: true, toBytes, isAutomatic: false };
    return isUnexplained ? [request, undated] : [request];
  });
}
