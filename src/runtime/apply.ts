import { messageOf } from '../base/errors.js';
import { hashOf, isRecord, member } from '../base/json.js';
import { ApiError, conflict, isConflict } from '../kube/api-error.js';
import type { CallOptions, Client, FieldValidation } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import {
  takeOverFields,
  hasDrifted,
  hasForeignFields,
  type ExclusiveFields,
} from './managed-fields.js';

/** Identifies what was last applied, so that a restart need not write to find out. */
export const APPLIED_HASH = 'stowage.dev/applied-hash';

export interface ApplyOptions<T> extends CallOptions {
  /**
   * The object as it is now, with its `managedFields`, from a cache or a read; `undefined` if there
   * is none. Passing one says that it is yours to change.
   */
  readonly live: T | undefined;
  /**
   * Top-level members, such as `spec`, that are wholly ours: what others have added there is
   * removed, also what an earlier operator wrote. Elsewhere others' fields stay.
   */
  readonly exclusive?: readonly string[];
  /** Paths within `exclusive` that others may set all the same, such as `['spec', 'replicas']`. */
  readonly tolerated?: readonly (readonly string[])[];
  /** Default: the client's. */
  readonly fieldValidation?: FieldValidation | undefined;
}

export interface Applied<T> {
  readonly action: 'created' | 'updated' | 'unchanged';
  /** The object as it is now. Give it to the cache's `remember`. */
  readonly object: T;
}

/**
 * Makes an object match `desired` by server-side apply. It sends nothing when `live` matches
 * already, whatever the server has defaulted. If `live` is out of date (the object was deleted or
 * replaced, or exists after all), it fails and changes nothing.
 *
 * @example
 * ```ts
 * import { apply, configMaps, type Client } from 'stowage';
 *
 * async function keepSettings(client: Client): Promise<void> {
 *   const desired = { metadata: { namespace: 'default', name: 'settings' }, data: { a: '1' } };
 *   const live = await client.find(configMaps, desired.metadata);
 *   const { action } = await apply(client, configMaps, desired, { live, exclusive: ['data'] });
 *   console.log(action);
 * }
 * ```
 */
export async function apply<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  desired: NoInfer<T>,
  { live, exclusive = [], tolerated = [], ...call }: ApplyOptions<NoInfer<T>>,
): Promise<Applied<T>> {
  const exclusiveFields = { manager: client.fieldManager, exclusive, tolerated };
  const annotations = { ...desired.metadata.annotations, [APPLIED_HASH]: hashOf(desired) };
  const stamped = { ...desired, metadata: { ...desired.metadata, annotations } };
  if (!live) {
    // The server ignores a version when it creates, so this one fails only if the name is taken.
    const guarded = { ...stamped, metadata: { ...stamped.metadata, resourceVersion: '1' } };
    const options = { ...call, type: 'apply' } as const;
    try {
      const object = await client.patch(resource, desired.metadata, guarded, options);
      return { action: 'created', object };
    } catch (error) {
      if (!isConflict(error)) throw error;
      throw conflict(
        `${resource.kind} "${desired.metadata.name}" could not be created. If it exists, the cache is behind, or the object lacks a label that the cache selects by: ${messageOf(error)}`,
      );
    }
  }
  const isSettled =
    live.metadata.annotations?.[APPLIED_HASH] === annotations[APPLIED_HASH] &&
    !hasDrifted(stamped, live, exclusiveFields);
  if (isSettled) return { action: 'unchanged', object: live };

  const options = { exclusiveFields, call };
  let object = await overwrite(client, resource, stamped, live, options);
  // The answer can show owners that `live` did not: it was stale, or had no record of them.
  if (hasForeignFields(object, exclusiveFields)) {
    object = await overwrite(client, resource, stamped, object, options);
  }
  const isSame = object.metadata.resourceVersion === live.metadata.resourceVersion;
  return { action: isSame ? 'unchanged' : 'updated', object };
}

/** Brings an existing object to the desired state. */
async function overwrite<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  desired: T,
  live: T,
  { exclusiveFields, call }: { exclusiveFields: ExclusiveFields; call: CallOptions },
): Promise<T> {
  const claim = async (object: T): Promise<T> => {
    const managedFields = takeOverFields(object, resource.apiVersion, exclusiveFields);
    if (!managedFields) return object;
    const patch = { metadata: { resourceVersion: object.metadata.resourceVersion, managedFields } };
    return client.patch(resource, object.metadata, patch, call);
  };
  const force = ({ metadata: { uid } }: T): Promise<T> => {
    const guarded = { ...desired, metadata: { ...desired.metadata, uid } };
    return client.patch(resource, desired.metadata, guarded, {
      ...call,
      type: 'apply',
      force: true,
    });
  };

  const claimed = await claim(live);
  try {
    return await force(claimed);
  } catch (error) {
    if (invalidFieldsIn(error)?.includes('metadata.uid')) {
      throw conflict(`${resource.kind} "${live.metadata.name}" was replaced meanwhile`);
    }
    if (!mayNeedReplacement(error, exclusiveFields)) throw error;
    // Apply cannot remove defaults, which nobody owns: a Deployment's `rollingUpdate` would
    // forbid the strategy `Recreate` for ever.
    const patch = replacementPatch(desired, claimed, exclusiveFields);
    const replaced = await client.patch(resource, live.metadata, patch, { ...call, type: 'json' });
    return force(await claim(replaced));
  }
}

/** Whether an apply that failed with `error` may succeed once the exclusive members are replaced whole. */
export function mayNeedReplacement(error: unknown, { exclusive }: ExclusiveFields): boolean {
  const fields = invalidFieldsIn(error);
  if (!fields || exclusive.length === 0) return false;
  // A replacement leaves the metadata out, so it would write half of an invalid state.
  return !fields.some((field) => field.startsWith('metadata'));
}

/** `undefined` unless the server refused an object as invalid. */
function invalidFieldsIn(error: unknown): string[] | undefined {
  if (!(error instanceof ApiError) || error.code !== 422) return undefined;
  return error.causes.map(({ field = '' }) => field);
}

/** A JSON patch that replaces each exclusive member whole, guarded by the version of `live`. */
function replacementPatch(
  desired: KubeObject,
  live: KubeObject,
  { exclusive, tolerated }: ExclusiveFields,
): object[] {
  const whole = tolerated.reduce<unknown>((all, path) => carry(all, live, path), desired);
  const replacements = exclusive.flatMap((name) => {
    const value = member(desired, name) === undefined ? undefined : member(whole, name);
    return value === undefined ? [] : [{ op: 'add', path: `/${name}`, value }];
  });
  const value = live.metadata.resourceVersion;
  return [{ op: 'replace', path: '/metadata/resourceVersion', value }, ...replacements];
}

/** `desired`, with what `live` has at `path` unless `desired` has something there itself. */
export function carry(
  desired: unknown,
  live: unknown,
  [name, ...rest]: readonly string[],
): unknown {
  if (name === undefined) return desired ?? live;
  const value = carry(member(desired, name), member(live, name), rest);
  return value === undefined ? desired : { ...(isRecord(desired) && desired), [name]: value };
}
