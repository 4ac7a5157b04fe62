import { messageOf } from '../../base/errors.js';
import { jsonEqual } from '../../base/json.js';
import { truncate } from '../../base/text.js';
import { ApiError, isConflict, isNotFound, isRefusal } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import { defineResource, resourceName } from '../../kube/resource.js';
import { grantAdvice } from './advice.js';
import type { Owner } from './owner.js';
import { sizeIn, sizePatch } from './size.js';

const LONGEST_QUOTE = 400;

export interface RaiseOwnerOptions extends CallOptions {
  readonly dryRun?: boolean | undefined;
}

export type RaiseOwnerResult =
  /** `Changed`: the owner is no longer as it was read, so read it again. */
  | { readonly outcome: 'Raised' | 'Changed' }
  /** The same write would be refused again. `why` is whole sentences. */
  | { readonly outcome: 'Refused'; readonly why: string };

/**
 * Writes the size of an owner that `readOwner` has read, and nothing else. One that is large enough
 * counts as raised. It throws any error that may pass.
 */
export async function raiseOwner(
  client: Client,
  owner: Owner,
  bytes: bigint,
  { dryRun, ...call }: RaiseOwnerOptions,
): Promise<RaiseOwnerResult> {
  const { object, namespace, name } = owner;
  const patch = sizePatch(owner, bytes);
  if (!patch) return refused(owner.obstacle ?? `It has no size in ${owner.field}.`);
  const hasEnough = (it: unknown): boolean => (sizeIn(it, owner)?.bytes ?? 0n) >= bytes;
  if (hasEnough(object)) return { outcome: 'Raised' };

  const version = object?.apiVersion?.split('/')[1] ?? owner.resource.version;
  const resource = defineResource({ ...owner.resource, version });
  const ref = { namespace, name };
  try {
    const answer = await client.patch(resource, ref, patch, { ...call, dryRun, type: 'json' });
    return hasEnough(answer)
      ? { outcome: 'Raised' }
      : refused('A mutating admission webhook or policy holds its size below that.');
  } catch (error) {
    if (isNotFound(error) || isConflict(error)) return { outcome: 'Changed' };
    if (!(error instanceof ApiError) || !isRefusal(error) || error.code === 401) throw error;
    if (error.code === 403 && error.message.includes(' cannot patch resource ')) {
      return refused(`It may not patch ${resourceName(resource)}. ${grantAdvice(owner)}`);
    }
    // A failed test has the same code as an invalid object, and no cause.
    const now = await client.find(resource, ref, call);
    if (!jsonEqual(patch, sizePatch({ ...owner, object: now }, bytes)))
      return { outcome: 'Changed' };
    const words = truncate(messageOf(error), LONGEST_QUOTE).replace(/\.$/, '');
    return refused(`The API server refused: ${words}.`);
  }
}

function refused(why: string): RaiseOwnerResult {
  return { outcome: 'Refused', why };
}
