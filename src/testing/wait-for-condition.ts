import { member } from '../base/json.js';
import type { Client } from '../kube/client.js';
import { keyOf, type KubeObject, type ObjectRef } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { poll } from './poll.js';

export interface WaitForConditionOptions {
  /** Such as `Ready`. */
  readonly type: string;
  /** Default: `True`. */
  readonly status?: 'True' | 'False' | 'Unknown' | undefined;
  /** Default: any. */
  readonly reason?: string | undefined;
  /** Default: 45 s. */
  readonly timeoutMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/**
 * Waits until an object exists and has a condition, and gives the object. A condition about an
 * earlier generation does not count, so you can call this right after an edit. On a timeout, the
 * error says what was there instead.
 *
 * @example
 * ```ts
 * import { customResourceDefinitions } from 'stowage';
 * import { startControlPlane, waitForCondition } from 'stowage/testing';
 *
 * const { client } = await startControlPlane();
 * const ref = { name: 'websites.example.com' };
 * await waitForCondition(client, customResourceDefinitions, ref, { type: 'Established' });
 * ```
 */
export async function waitForCondition<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  ref: ObjectRef,
  options: WaitForConditionOptions,
): Promise<T> {
  const { type, status = 'True', reason, timeoutMs = 45_000, signal } = options;
  let object: T | undefined;
  const holds = async (): Promise<boolean> => {
    object = await client.find(resource, ref, { signal });
    return object !== undefined && mismatchOf(object, options) === undefined;
  };
  if ((await poll(holds, { signal, timeoutMs })) && object) return object;
  const wanted = `${type}=${status}${reason ? ` (${reason})` : ''}`;
  const found = object ? mismatchOf(object, options) : 'it does not exist';
  throw new Error(
    `${resource.kind} ${keyOf(ref)} did not reach ${wanted} within ${timeoutMs / 1000} s: ${found ?? ''}`,
  );
}

/** What keeps the object from having the condition, if anything. */
function mismatchOf(
  object: KubeObject,
  { type, status = 'True', reason }: WaitForConditionOptions,
): string | undefined {
  const objectStatus = member(object, 'status');
  const conditions = member(objectStatus, 'conditions');
  const condition: unknown = Array.isArray(conditions)
    ? conditions.find((it) => member(it, 'type') === type)
    : undefined;
  if (!condition) return 'it has no such condition';
  const { generation = 0 } = object.metadata;
  const observed =
    member(condition, 'observedGeneration') ?? member(objectStatus, 'observedGeneration');
  if (typeof observed === 'number' && observed < generation) {
    return `its condition is about generation ${observed}, not ${generation}`;
  }
  const matches =
    member(condition, 'status') === status && (!reason || member(condition, 'reason') === reason);
  return matches ? undefined : `it has ${JSON.stringify(condition)}`;
}
