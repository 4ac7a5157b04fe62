import { UserError } from '../base/errors.js';
import { requestOf } from '../claims/claim.js';
import { raiseRequest } from '../claims/raise.js';
import { RETRY_RESIZE } from '../expansion/fields.js';
import { CLAIM_SIZES } from '../growth/stateful-sets/plan.js';
import { ApiError } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Resource } from '../kube/resource.js';
import { persistentVolumeClaims, statefulSets } from '../kube/resources.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import { guardedWrite, withVersion, type Written } from '../runtime/guarded-write.js';
import type { Scope, Work } from './check.js';
import { mergeClaimSizes, needsEdit, needsRetry, type Goal } from './plan.js';

interface EditScope extends Scope {
  readonly dryRun: boolean;
}

/** Makes the edits that are needed, and yields a line for each. */
export async function* edit(scope: EditScope, { set, goals }: Work): AsyncGenerator<string> {
  // The annotation is first, or an operator could raise a lowered request to the old size again.
  if (set) {
    let sizes = '';
    const edited = await editLatest(scope, statefulSets, set.object, async (latest) => {
      sizes = mergeClaimSizes(latest, set.sizes);
      if (sizes === latest.metadata.annotations?.[CLAIM_SIZES]) return latest;
      return annotate(scope, statefulSets, latest, { [CLAIM_SIZES]: sizes });
    });
    if (edited) yield `sts/${set.object.metadata.name}: ${CLAIM_SIZES} set to ${sizes}`;
  }
  for (const goal of goals) {
    const line = await editClaim(scope, goal);
    if (line) yield `pvc/${goal.claim.metadata.name}: ${line}`;
  }
}

async function editClaim(scope: EditScope, goal: Goal): Promise<string | undefined> {
  const edited = await editLatest(scope, persistentVolumeClaims, goal.claim, async (claim) => {
    if (needsEdit({ ...goal, claim })) return setRequest(scope, { ...goal, claim });
    if (!needsRetry({ ...goal, claim })) return claim;
    // The version tells this wish from every earlier one.
    const wish = { [RETRY_RESIZE]: claim.metadata.resourceVersion };
    return annotate(scope, persistentVolumeClaims, claim, wish);
  });
  if (!edited) return undefined;
  return needsEdit({ ...goal, claim: edited.before })
    ? `request set to ${formatQuantity(requestOf(edited.after).bytes)}`
    : 'asked the resizer to try again now';
}

async function setRequest(
  { client, dryRun, signal }: EditScope,
  goal: Goal,
): Promise<PersistentVolumeClaim> {
  const result = await raiseRequest(client, goal, { dryRun, signal });
  if (result.outcome === 'Raised') return result.answer;
  if (result.outcome === 'Refused' && !forbidsLowering(result.error, goal)) throw result.error;
  const why =
    result.outcome === 'Overruled'
      ? result.why
      : 'before Kubernetes 1.32 a request cannot be lowered. Retain the volume, and bind a new claim to it';
  const size = formatQuantity(goal.bytes);
  throw new UserError(`pvc/${goal.claim.metadata.name} cannot be set to ${size}: ${why}`);
}

/** A goal always exceeds the capacity, so validation has no other objection to a lower request. */
function forbidsLowering(error: unknown, { claim, bytes }: Goal): boolean {
  return (
    bytes < requestOf(claim).bytes &&
    error instanceof ApiError &&
    error.causes.some(({ field }) => field === 'spec.resources.requests.storage')
  );
}

function annotate<T extends KubeObject>(
  { client, dryRun, signal }: EditScope,
  resource: Resource<T>,
  object: T,
  annotations: object,
): Promise<T> {
  const patch = withVersion(object, { metadata: { uid: object.metadata.uid, annotations } });
  return client.patch(resource, object.metadata, patch, { dryRun, signal });
}

/** After a conflict it reads the object and calls `write` again. Undefined if that wrote nothing. */
async function editLatest<T extends KubeObject>(
  { client, signal }: Scope,
  resource: Resource<T>,
  checked: T,
  write: (latest: T) => Promise<T>,
): Promise<Written<T> | undefined> {
  const written = await guardedWrite(client, resource, checked, { write, signal });
  if (written) return written.after === written.before ? undefined : written;
  throw new UserError(
    `${resource.kind} ${checked.metadata.name} was deleted or replaced meanwhile: run the command again`,
  );
}
