import { UserError } from '../base/errors.js';
import { requestOf } from '../claims/claim.js';
import { raisePatch, raiseRequest, whyOverruled } from '../claims/raise.js';
import { RETRY_RESIZE } from '../expansion/fields.js';
import { CLAIM_SIZES } from '../growth/stateful-sets/plan.js';
import { ApiError } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Resource } from '../kube/resource.js';
import { persistentVolumeClaims, statefulSets } from '../kube/resources.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import { guardedWrite, withVersion, type Written } from '../runtime/guarded-write.js';
import { NEEDS_CLASSES } from './attributes-class.js';
import { editOwner } from './edit-owner.js';
import {
  hasFormerRequest,
  mergeClaimSizes,
  needsClass,
  needsEdit,
  needsRetry,
  type Goal,
} from './plan.js';
import { inBatches, type EditScope, type Scope } from './scope.js';
import type { Work } from './work.js';

export const CANNOT_LOWER = 'before Kubernetes 1.32 a request cannot be lowered';

class LoweringForbidden extends UserError {}

/** A line about a write, or a goal whose larger request this version of Kubernetes keeps. */
export type Edit = { readonly line: string; readonly isOfClaim?: true } | { readonly kept: Goal };

/** Makes the edits that are needed. */
export async function* edit(scope: EditScope, work: Work): AsyncGenerator<Edit> {
  const { set, goals, owners = [] } = work;
  // The annotation is first, or an operator could raise a lowered request to the old size again.
  if (set && set.sizes.size > 0) {
    let sizes = '';
    const edited = await editLatest(scope, statefulSets, set.object, async (latest) => {
      sizes = mergeClaimSizes(latest, set.sizes);
      if (sizes === latest.metadata.annotations?.[CLAIM_SIZES]) return latest;
      return annotate(scope, statefulSets, latest, { [CLAIM_SIZES]: sizes });
    });
    if (edited) yield { line: `sts/${set.object.metadata.name}: ${CLAIM_SIZES} set to ${sizes}` };
  }
  for await (const edits of inBatches(goals, (goal) => editOrKeep(scope, goal))) yield* edits;
  // Owners are last, since an operator whose disk is full may no longer raise its claims.
  for (const raise of owners) {
    const line = await editOwner(scope, raise);
    if (line) yield { line };
  }
}

/** A mistaken annotation is worth mending even where the requests that it caused must stay. */
async function editOrKeep(scope: EditScope, goal: Goal): Promise<Edit[]> {
  try {
    return await editClaim(scope, goal);
  } catch (error) {
    if (!(error instanceof LoweringForbidden && hasFormerRequest(goal))) throw error;
    return [...(await editClaim(scope, { ...goal, bytes: 0n })), { kept: goal }];
  }
}

async function editClaim(scope: EditScope, goal: Goal): Promise<Edit[]> {
  let changes: string[] = [];
  await editLatest(scope, persistentVolumeClaims, goal.claim, async (claim) => {
    const latest = { ...goal, claim };
    const [setsSize, setsClass] = [needsEdit(latest) && !goal.raisedBy, needsClass(latest)];
    let answer = claim;
    if (setsSize) answer = await setRequest(scope, latest);
    else if (needsRetry(latest) || setsClass) answer = await setOthers(scope, latest);
    if (setsClass && needsClass({ ...goal, claim: answer })) throw classDropped(latest);

    const [from, to] = [requestOf(claim).bytes, requestOf(answer).bytes];
    const verb = to < from ? `lowered from ${formatQuantity(from)}` : 'set';
    changes = [
      ...(setsSize ? [`request ${verb} to ${formatQuantity(to)}`] : []),
      ...(setsClass ? [`class set to ${goal.attributesClass ?? ''}`] : []),
      ...(!setsSize && needsRetry(latest) ? ['asked the resizer to try again now'] : []),
    ];
    return answer;
  });
  const line = `pvc/${goal.claim.metadata.name}: ${changes.join(', ')}`;
  return changes.length > 0 ? [{ line, isOfClaim: true }] : [];
}

async function setRequest(scope: EditScope, goal: Goal): Promise<PersistentVolumeClaim> {
  const subject = `pvc/${goal.claim.metadata.name} cannot be set to ${formatQuantity(goal.bytes)}`;
  try {
    const answer = await sendRequest(scope, goal);
    if (typeof answer !== 'string') return answer;
    throw new UserError(`${subject}: ${answer}`);
  } catch (error) {
    if (!forbidsLowering(error, goal)) throw error;
    throw new LoweringForbidden(
      `${subject}: ${CANNOT_LOWER}. Retain the volume, and bind a new claim to it`,
    );
  }
}

/** Gives the answer, or why admission overruled the request. */
async function sendRequest(
  { client, dryRun, signal }: EditScope,
  goal: Goal,
): Promise<PersistentVolumeClaim | string> {
  const { claim, bytes, attributesClass } = goal;
  if (!needsClass(goal)) {
    const result = await raiseRequest(client, goal, { dryRun, signal });
    if (result.outcome === 'Refused') throw result.error;
    return result.outcome === 'Raised' ? result.answer : result.why;
  }
  // In one write they reach the driver together, which EBS counts as one modification.
  const raise: { spec?: object } = raisePatch(goal);
  const patch = { ...raise, spec: { ...raise.spec, volumeAttributesClassName: attributesClass } };
  const options = { dryRun, signal };
  const answer = await client.patch(persistentVolumeClaims, claim.metadata, patch, options);
  return needsEdit({ ...goal, claim: answer }) ? whyOverruled(answer, bytes) : answer;
}

/** Writes the class, the wish to retry, or both. */
function setOthers(
  { client, dryRun, signal }: EditScope,
  goal: Goal,
): Promise<PersistentVolumeClaim> {
  const { metadata } = goal.claim;
  // The version tells this wish from every earlier one.
  const annotations = needsRetry(goal) ? { [RETRY_RESIZE]: metadata.resourceVersion } : undefined;
  const patch = withVersion(goal.claim, {
    metadata: { uid: metadata.uid, annotations },
    spec: { volumeAttributesClassName: goal.attributesClass },
  });
  return client.patch(persistentVolumeClaims, metadata, patch, { dryRun, signal });
}

function classDropped({ claim, attributesClass = '' }: Goal): UserError {
  return new UserError(
    `pvc/${claim.metadata.name} did not keep the class ${attributesClass}. Either a mutating admission webhook undoes the change, or the API server drops the field: ${NEEDS_CLASSES}`,
  );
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
