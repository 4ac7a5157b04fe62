import { UserError } from '../base/errors.js';
import { isRecord, jsonEqual, member } from '../base/json.js';
import { isNotFound } from '../kube/api-error.js';
import type { Client, WriteOptions } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { withVersion } from './guarded-write.js';

export interface ObjectWithStatus extends KubeObject {
  readonly status?: object | undefined;
}

/** Whether each field that `status` names has that value already. */
export function hasStatus(object: ObjectWithStatus, status: object): boolean {
  return Object.entries(status).every(([name, value]) =>
    jsonEqual(member(object.status, name), value),
  );
}

/**
 * Sets the fields that `status` names, and sends nothing if they are equal already. Each is replaced
 * whole, `undefined` removes one, and the others stay. The write is guarded by the version of
 * `object`, so a status never describes a spec that you have not seen. Gives the object as it is now.
 *
 * @example
 * ```ts
 * import { patchStatus, type Client, type KubeObject, type Resource } from 'stowage';
 *
 * interface Backup extends KubeObject {
 *   status?: { phase?: string; error?: string };
 * }
 * declare const backups: Resource<Backup>;
 *
 * const markDone = (client: Client, backup: Backup): Promise<Backup> =>
 *   patchStatus(client, backups, backup, { phase: 'Done', error: undefined });
 * ```
 */
export async function patchStatus<T extends ObjectWithStatus>(
  client: Client,
  resource: Resource<T>,
  object: NoInfer<T>,
  status: Partial<NonNullable<NoInfer<T>['status']>>,
  options: Omit<WriteOptions, 'subresource'> = {},
): Promise<T> {
  if (hasStatus(object, status)) return object;
  const patch = withVersion(object, { status: replacing(object.status, status) });
  try {
    return await client.patch(resource, object.metadata, patch, {
      ...options,
      subresource: 'status',
    });
  } catch (error) {
    throw await explainNotFound(client, resource, object, error, options.signal);
  }
}

/** The server words a missing status subresource as it does a missing object. */
export async function explainNotFound(
  client: Client,
  resource: Resource,
  { metadata }: KubeObject,
  cause: unknown,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  if (!isNotFound(cause)) return cause;
  const live = await client.find(resource, metadata, { signal }).catch(() => undefined);
  return live && live.metadata.uid === metadata.uid
    ? new UserError(`${resource.kind} has no status subresource; add it to the CRD`, { cause })
    : cause;
}

/** A merge patch keeps what it does not name, so each key that should go is set to null. */
function replacing(before: unknown, fields: object): object {
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]: [string, unknown]) => {
      const old = member(before, name);
      if (!isRecord(value) || !isRecord(old)) return [name, value ?? null];
      const removed = Object.fromEntries(Object.keys(old).map((key) => [key, undefined]));
      return [name, replacing(old, { ...removed, ...value })];
    }),
  );
}
