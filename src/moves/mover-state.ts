import { isRecord, parseJson } from '../base/json.js';
import { hasEnded } from '../claims/pods.js';
import type { Pod } from '../kube/resources.js';
import type { MoverResult } from '../mover/contract.js';
import { findCondition } from '../runtime/conditions.js';
import type { VolumeMove } from './kind.js';
import { MOVER_CONTAINER } from './mover-pod.js';
import { MOVE_UID } from './volume-marks.js';

export type MoverState =
  | MoverResult
  /** `cause` is set if something is in the way. */
  | { readonly outcome: 'Starting'; readonly cause?: string | undefined }
  | { readonly outcome: 'Running' };

/** By its label, since `kubectl delete --cascade=orphan` takes its owner away. */
export function isMoverOf(pod: Pod, { metadata }: VolumeMove): boolean {
  return metadata.uid !== undefined && pod.metadata.labels?.[MOVE_UID] === metadata.uid;
}

export function taskOf({ spec }: Pod): string | undefined {
  return spec?.containers.find(({ name }) => name === MOVER_CONTAINER)?.args?.[0];
}

export function isAnchor(pod: Pod): boolean {
  return taskOf(pod) === 'anchor';
}

/** It goes by the container and not by the pod's phase, which comes later and waits for any sidecar. */
export function moverStateOf(pod: Pod): MoverState {
  const { containerStatuses, conditions, message, reason } = pod.status ?? {};
  const state = containerStatuses?.find(({ name }) => name === MOVER_CONTAINER)?.state;
  if (state?.terminated) {
    const { exitCode, reason = 'Error', message = '' } = state.terminated;
    const result = parseJson(message);
    if (isRecord(result) && (result.outcome === 'Done') === (exitCode === 0)) {
      return result as MoverResult;
    }
    return { outcome: 'Failed', message: `it ended with ${reason}, exit code ${exitCode}` };
  }
  if (hasEnded(pod)) return { outcome: 'Failed', message: message ?? reason ?? 'it was stopped' };
  if (state?.running) return { outcome: 'Running' };
  const cause = state?.waiting?.message ?? findCondition(conditions, 'PodScheduled')?.message;
  return { outcome: 'Starting', cause };
}
