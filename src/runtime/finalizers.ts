import { isNotFound } from '../kube/api-error.js';
import type { CallOptions, Client } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { withVersion } from './guarded-write.js';

export interface FinalizerOptions extends CallOptions {
  /** Such as `example.com/cleanup`. */
  readonly finalizer: string;
}

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

/**
 * Call it before the first side effect. It writes only if the finalizer is missing, guarded by the
 * object's version, and returns the object as it is afterwards.
 */
export async function addFinalizer<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: T,
  { finalizer, ...call }: FinalizerOptions,
): Promise<T> {
  if (hasFinalizer(object, finalizer)) return object;
  const finalizers = [...(object.metadata.finalizers ?? []), finalizer];
  return client.patch(resource, object.metadata, finalizersPatch(object, finalizers), call);
}

/** Call it after the last side effect. An object that is gone already is no error. */
export async function removeFinalizer<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: T,
  { finalizer, ...call }: FinalizerOptions,
): Promise<T | undefined> {
  if (!hasFinalizer(object, finalizer)) return object;
  const finalizers = object.metadata.finalizers?.filter((name) => name !== finalizer) ?? [];
  try {
    return await client.patch(resource, object.metadata, finalizersPatch(object, finalizers), call);
  } catch (error) {
    if (isNotFound(error)) return undefined;
    throw error;
  }
}

// The patch replaces the whole list, so without the guard it could drop someone else's entry.
function finalizersPatch(object: KubeObject, finalizers: readonly string[]): object {
  return withVersion(object, { metadata: { finalizers } });
}
