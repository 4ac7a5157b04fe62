import { messageOf, UserError } from '../base/errors.js';
import { RETRY_RESIZE } from '../expansion/fields.js';
import { overruling } from '../claims/refusals.js';
import { CLAIM_SIZES } from '../growth/stateful-sets/plan.js';
import { isConflict } from '../kube/api-error.js';
import { requestOf } from '../claims/claim.js';
import type { KubeObject } from '../kube/object.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Resource } from '../kube/resource.js';
import { persistentVolumeClaims, statefulSets } from '../kube/resources.js';
import type { Scope, Work } from './check.js';
import { mergeClaimSizes, needsEdit, needsRetry, type Goal } from './plan.js';

const MOST_TRIES = 5;
const CANNOT_FALL = /can not be less than previous value/;

interface Patch {
  readonly metadata?: object;
  readonly spec?: object;
}

/** Makes the edits that are needed, and yields a line for each. */
export async function* edit(
  scope: Scope,
  { set, goals }: Work,
  dryRun: boolean,
): AsyncGenerator<string> {
  // The annotation is first, or an operator could raise a lowered request to the old size again.
  if (set) {
    let sizes = '';
    const edited = await patchGuarded(scope, statefulSets, set.object, dryRun, (current) => {
      sizes = mergeClaimSizes(current, set.sizes);
      if (sizes === current.metadata.annotations?.[CLAIM_SIZES]) return undefined;
      return { metadata: { annotations: { [CLAIM_SIZES]: sizes } } };
    });
    if (edited) yield `sts/${set.object.metadata.name}: ${CLAIM_SIZES} set to ${sizes}`;
  }
  for (const goal of goals) {
    const line = await editClaim(scope, goal, dryRun);
    if (line) yield `pvc/${goal.claim.metadata.name}: ${line}`;
  }
}

async function editClaim(scope: Scope, goal: Goal, dryRun: boolean): Promise<string | undefined> {
  const storage = formatQuantity(goal.bytes);
  const refuse = (why: string): UserError =>
    new UserError(`pvc/${goal.claim.metadata.name} cannot be set to ${storage}: ${why}`);
  const edited = await patchGuarded(scope, persistentVolumeClaims, goal.claim, dryRun, (claim) => {
    if (needsEdit({ ...goal, claim })) return { spec: { resources: { requests: { storage } } } };
    if (!needsRetry({ ...goal, claim })) return undefined;
    // The version tells this wish from every earlier one.
    return { metadata: { annotations: { [RETRY_RESIZE]: claim.metadata.resourceVersion } } };
  }).catch((error: unknown) => {
    throw CANNOT_FALL.test(messageOf(error))
      ? refuse(
          'before Kubernetes 1.32 a request cannot be lowered. Retain the volume, and bind a new claim to it',
        )
      : error;
  });
  if (!edited) return undefined;
  const { before, answer } = edited;
  if (!needsEdit({ ...goal, claim: before })) return 'asked the resizer to try again now';
  const overruled = overruling(answer, goal.bytes);
  if (overruled) throw refuse(overruled);
  const request = requestOf(answer);
  if (request.bytes === requestOf(before).bytes) {
    throw refuse(`a mutating admission webhook or policy holds the request at ${request.text}`);
  }
  return `request set to ${formatQuantity(request.bytes)}`;
}

/** Patches only the version that `decide` saw. After a conflict it reads and decides again. */
async function patchGuarded<T extends KubeObject>(
  { client, signal }: Scope,
  resource: Resource<T>,
  checked: T,
  dryRun: boolean,
  decide: (current: T) => Patch | undefined,
): Promise<{ before: T; answer: T } | undefined> {
  const { name, uid } = checked.metadata;
  let current = checked;
  for (let tries = 1; ; tries++) {
    const patch = decide(current);
    if (!patch) return undefined;
    const metadata = { ...patch.metadata, uid, resourceVersion: current.metadata.resourceVersion };
    try {
      const answer = await client.patch(
        resource,
        checked.metadata,
        { ...patch, metadata },
        { dryRun, signal },
      );
      return { before: current, answer };
    } catch (error) {
      if (!isConflict(error) || tries === MOST_TRIES) throw error;
    }
    current = await client.get(resource, checked.metadata, { signal });
    if (current.metadata.uid !== uid) {
      throw new UserError(`${resource.kind} ${name} was replaced meanwhile: run the command again`);
    }
  }
}
