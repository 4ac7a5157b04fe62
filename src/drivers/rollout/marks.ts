import type { KubeObject } from '../../kube/object.js';
import type { DaemonSet } from '../../kube/resources.js';

/** On a Ceph Driver: the settings that other drivers have in `spec.rollout`. */
export const ROLLOUT = 'stowage.dev/rollout';
/** With the value `true` on a driver's resource, no further node is changed. */
export const PAUSED = 'stowage.dev/rollout-paused';
/** On a driver's resource. Each new value has a failed version tried again. */
export const RETRY = 'stowage.dev/rollout-retry';
/** On a DaemonSet whose pods Stowage replaces. */
export const STAGED = 'stowage.dev/staged';
/** A label on a Node that a rollout has cordoned, and so may uncordon. */
export const CORDONED_BY = 'stowage.dev/cordoned-by';
/** A label on a probe's pod and claim. */
export const PROBE_OF = 'stowage.dev/probe-of';

/** What the user has asked of a rollout, beside the spec. */
export function requestsOf({ metadata: { annotations = {} } }: KubeObject): {
  isPaused: boolean;
  retry: string | undefined;
} {
  return { isPaused: annotations[PAUSED] === 'true', retry: annotations[RETRY] };
}

export function isStaged({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[STAGED] === 'true';
}

/** A DaemonSet that replaces no pod by itself. Any other object is returned as it is. */
export function staged<T extends KubeObject>(object: T): T {
  if (object.kind !== 'DaemonSet') return object;
  const { metadata, spec } = object as DaemonSet;
  return {
    ...object,
    metadata: { ...metadata, annotations: { ...metadata.annotations, [STAGED]: 'true' } },
    spec: { ...spec, updateStrategy: { type: 'OnDelete' } },
  };
}
