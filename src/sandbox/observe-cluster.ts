import type { KubeObject, ObjectRef } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { persistentVolumeClaims, pods, type Pod } from '../kube/resources.js';
import { observe } from './observe.js';
import type { Stage } from './stage.js';

interface Field<T> {
  readonly what: string;
  readonly field: (object: T) => string | number | undefined;
  readonly expected: string | number;
}

export function observeField<T extends KubeObject>(
  { plane, signal }: Stage,
  resource: Resource<T>,
  ref: ObjectRef,
  { what, field, expected }: Field<T>,
): Promise<void> {
  const read = async (): Promise<string | number | undefined> =>
    field(await plane.client.get(resource, ref, { signal }));
  return observe({ what: `the ${what} of ${resource.kind} ${ref.name}`, read, expected }, signal);
}

export function observeCapacity(stage: Stage, claim: ObjectRef, expected: string): Promise<void> {
  return observeField(stage, persistentVolumeClaims, claim, {
    what: 'capacity',
    field: ({ status }) => status?.capacity?.storage,
    expected,
  });
}

/** Call it once the pod's claim is bound: the scheduler backs off from it otherwise. */
export async function runPod(stage: Stage, pod: Pod): Promise<void> {
  await stage.plane.client.create(pods, pod, { signal: stage.signal });
  await observeField(stage, pods, pod.metadata, {
    what: 'phase',
    field: ({ status }) => status?.phase,
    expected: 'Running',
  });
}
