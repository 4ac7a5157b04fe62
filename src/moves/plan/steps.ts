import { timestamp } from '../../base/clock.js';
import { MOVE, moveNameOf } from '../../claims/moving.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import {
  namespaces,
  persistentVolumeClaims,
  pods,
  type PersistentVolumeClaim,
  type Pod,
} from '../../kube/resources.js';
import { findingText } from '../check/finding.js';
import { holdPatch } from '../hold.js';
import type { Finding, MoveStatus, Workload } from '../kind.js';
import { claimsTargetReadOnly } from '../mover-pod.js';
import { moverStateOf } from '../mover-state.js';
import type { Phase } from '../phases.js';
import type { Situation } from './facts.js';

/** One write. A patch or a deletion is guarded by the version of `object`, and a pod's by its UID. */
export type Step =
  | {
      readonly type: 'create';
      readonly resource: Resource;
      readonly object: KubeObject;
      /** The API server's refusal counts as an answer. */
      readonly mayFail?: boolean;
    }
  | {
      readonly type: 'delete';
      readonly resource: Resource;
      readonly object: KubeObject;
      readonly gracePeriodSeconds?: number;
    }
  | {
      readonly type: 'patch';
      readonly resource: Resource;
      readonly object: KubeObject;
      readonly patch: object;
    }
  | { readonly type: 'evict'; readonly object: Pod }
  /** Annotates a controller, which would otherwise wait out its back-off before it made a pod. */
  | { readonly type: 'wake'; readonly workload: Workload };

/** Fields of the status to set. `undefined` removes one. */
export type StatusChange = Partial<MoveStatus>;

export interface Wait {
  readonly reason: string;
  readonly message: string;
  /** It will not pass unless someone acts. */
  readonly isStalled?: boolean | undefined;
  /** The mover whose progress is to be shown. */
  readonly mover?: Pod | undefined;
}

export type MovePlan =
  /** The steps do not depend on each other. `change` is recorded once all have been taken. */
  | { readonly type: 'act'; readonly steps: readonly Step[]; readonly change?: StatusChange }
  | { readonly type: 'wait'; readonly wait: Wait }
  /** Nothing will happen until someone changes the move. */
  | { readonly type: 'rest' };

/** How often steps may be repeated, over the whole move, before it is given up. */
const MOST_SETBACKS = 5;

/** `undefined` if there is nothing to do, so that plans can be chained with `??`. */
export function act(...steps: (Step | undefined)[]): MovePlan | undefined {
  const due = steps.filter((step) => step !== undefined);
  return due.length > 0 ? { type: 'act', steps: due } : undefined;
}

export function record(change: StatusChange): MovePlan {
  return { type: 'act', steps: [], change };
}

export function wait(reason: string, message: string, more: Partial<Wait> = {}): MovePlan {
  return { type: 'wait', wait: { reason, message, ...more } };
}

export function stall(finding: Finding): MovePlan {
  return wait(finding.reason, findingText(finding), { isStalled: true });
}

/** A phase is recorded before any of its steps is taken. Entering it again starts a new mover. */
export function enter(
  { nowMs, status }: Situation,
  phase: Phase,
  change: StatusChange = {},
): MovePlan {
  return record({ phase, since: timestamp(nowMs), run: (status.run ?? 0) + 1, ...change });
}

export function abandon(situation: Situation, failure: Finding, change?: StatusChange): MovePlan {
  return enter(situation, 'Abandoning', { ...change, failure });
}

/** Goes back to `phase`, unless that has happened too often. */
export function setBack(
  situation: Situation,
  phase: Phase,
  failure: Finding,
  change: StatusChange = {},
): MovePlan {
  const setbacks = (situation.status.setbacks ?? 0) + 1;
  if (setbacks > MOST_SETBACKS) return abandon(situation, failure);
  return enter(situation, phase, { setbacks, ...change });
}

export function hold({ namespace, move }: Situation, names: readonly string[]): Step | undefined {
  const patch = holdPatch(namespace, move.metadata.uid ?? '', names);
  return patch && { type: 'patch', resource: namespaces, object: namespace, patch };
}

export function markClaim({ move }: Situation, claim: PersistentVolumeClaim): Step | undefined {
  return moveNameOf(claim) === move.metadata.name ? undefined : annotate(claim, move.metadata.name);
}

export function unmarkClaim(
  { move }: Situation,
  claim: PersistentVolumeClaim | undefined,
): Step | undefined {
  return claim && moveNameOf(claim) === move.metadata.name ? annotate(claim, null) : undefined;
}

function annotate(object: PersistentVolumeClaim, value: string | null): Step {
  const patch = { metadata: { annotations: { [MOVE]: value } } };
  return { type: 'patch', resource: persistentVolumeClaims, object, patch };
}

export function deleteClaim(object: PersistentVolumeClaim | undefined): Step | undefined {
  if (!object || object.metadata.deletionTimestamp) return undefined;
  return { type: 'delete', resource: persistentVolumeClaims, object };
}

export function deleteMovers(movers: readonly Pod[]): Step[] {
  return movers
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((object) => ({ type: 'delete', resource: pods, object }));
}

/**
 * Kubelet takes two seconds to let a pod go, and unmounts its volumes meanwhile. It then mounts an
 * attached volume only after its next report, up to ten seconds later. The workload need not wait for
 * either, but it must not inherit a volume that was mounted read-only.
 */
export function dismissMovers(movers: readonly Pod[]): Step[] {
  const mayGoAtOnce = (pod: Pod): boolean =>
    moverStateOf(pod).outcome === 'Done' && !claimsTargetReadOnly(pod);
  return [
    ...deleteMovers(movers.filter((pod) => !mayGoAtOnce(pod))),
    ...deleteMovers(movers.filter(mayGoAtOnce)).map((step) => ({ ...step, gracePeriodSeconds: 0 })),
  ];
}

/** The API server lets a pod that waits or has ended go, whatever its disruption budget says. */
export function evict(foreignPods: readonly Pod[]): Step[] {
  return foreignPods
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((object) => ({ type: 'evict', object }));
}

export function namesOf(objects: readonly KubeObject[]): string {
  const names = objects.map(({ metadata }) => metadata.name).sort();
  return names.length > 5 ? `${names.slice(0, 5).join(', ')} and others` : names.join(', ');
}
