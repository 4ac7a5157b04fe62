import { UserError } from '../base/errors.js';
import { nearest } from '../base/text.js';
import { classNameOf } from '../claims/claim.js';
import { quotaShortfall } from '../claims/quota.js';
import { readableBytes } from '../claims/readable-size.js';
import { parseClaimSizes, templateOfClaim, templatesOf } from '../growth/stateful-sets/plan.js';
import { isForbidden } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import { formatQuantity } from '../kube/quantity.js';
import type { Resource } from '../kube/resource.js';
import {
  persistentVolumeClaims,
  resourceQuotas,
  statefulSets,
  storageClasses,
  type PersistentVolumeClaim,
  type StatefulSet,
} from '../kube/resources.js';
import { isShrink, needsEdit, type Goal } from './plan.js';
import type { GrowRequest } from './request.js';

/** Where the command works. */
export interface Scope {
  readonly client: Client;
  readonly namespace: string;
  readonly signal: AbortSignal;
}

export interface Work {
  readonly goals: readonly Goal[];
  readonly set?: { readonly object: StatefulSet; readonly sizes: ReadonlyMap<string, bigint> };
}

/** Finds what the request names, and checks all that reads can tell. */
export async function findWork(scope: Scope, request: GrowRequest): Promise<Work> {
  const work =
    request.kind === 'set'
      ? await findSetWork(scope, request.name, request.sizes)
      : await findClaimWork(scope, request.name, request.bytes);
  const edits = work.goals.filter(needsEdit);
  const claimsByClass = new Map(edits.map(({ claim }) => [classNameOf(claim), claim]));
  for (const claim of claimsByClass.values()) await checkClass(scope, claim);
  if (edits.length > 1) await checkQuota(scope, edits);
  return work;
}

/** Undefined if the caller may not list the kind. */
export async function listIfAllowed<T extends KubeObject>(
  { client, namespace, signal }: Scope,
  resource: Resource<T>,
): Promise<T[] | undefined> {
  try {
    return (await client.list(resource, { namespace, signal })).items;
  } catch (error) {
    if (isForbidden(error)) return undefined;
    throw error;
  }
}

async function findClaimWork(scope: Scope, name: string, bytes: bigint): Promise<Work> {
  const claim = await getNamed(scope, persistentVolumeClaims, name);
  return { goals: [{ claim, bytes, isFloor: false }] };
}

async function findSetWork(scope: Scope, name: string, text: string): Promise<Work> {
  const { client, namespace, signal } = scope;
  const set = await getNamed(scope, statefulSets, name);
  if (set.metadata.deletionTimestamp)
    throw new UserError(`sts/${name} is being deleted, so it cannot grow`);
  const sizes = parseClaimSizes(text, templatesOf(set));
  const others = await listIfAllowed(scope, statefulSets);
  const { items } = await client.list(persistentVolumeClaims, { namespace, signal });
  const goals = [...sizes].flatMap(([template, bytes]) => {
    const own = items
      .filter((claim) => templateOfClaim(set, claim, others) === template)
      .map((claim) => ({ claim, bytes, isFloor: true }));
    if (own.length > 0 && own.every(isShrink)) {
      throw new UserError(
        `every claim of ${template} has more than ${formatQuantity(bytes)}, and a volume cannot shrink: ask for more`,
      );
    }
    return own;
  });
  return { goals, set: { object: set, sizes } };
}

async function getNamed<T extends KubeObject>(
  scope: Scope,
  resource: Resource<T>,
  name: string,
): Promise<T> {
  const { client, namespace, signal } = scope;
  const found = await client.find(resource, { namespace, name }, { signal });
  if (found) return found;
  const names = (await listIfAllowed(scope, resource))?.map(({ metadata }) => metadata.name);
  const near = nearest(name, names ?? []);
  const cure = near ? `did you mean ${near}?` : 'check the name, or give its namespace with -n';
  throw new UserError(`namespace ${namespace} has no ${resource.kind} ${name}: ${cure}`);
}

/** Dry runs judge each edit alone, so edits that fit one by one may still not fit together. */
async function checkQuota(scope: Scope, edits: readonly Goal[]): Promise<void> {
  const shortfall = quotaShortfall(edits, await listIfAllowed(scope, resourceQuotas));
  if (!shortfall) return;
  const { quota, resource, neededBytes, freeBytes } = shortfall;
  throw new UserError(
    `the claims need ${readableBytes(neededBytes)} more, but quota ${quota} has ${readableBytes(freeBytes)} of ${resource} left: raise the quota or ask for less`,
  );
}

async function checkClass({ client, signal }: Scope, claim: PersistentVolumeClaim): Promise<void> {
  const name = classNameOf(claim);
  const refuse = (why: string): UserError =>
    new UserError(`pvc/${claim.metadata.name} cannot grow, because ${why}`);
  if (!name) throw refuse('it has no StorageClass: copy its data to a larger claim');
  let found;
  try {
    found = await client.find(storageClasses, { name }, { signal });
  } catch (error) {
    if (isForbidden(error)) return; // The dry run checks it too.
    throw error;
  }
  if (!found)
    throw refuse(
      `its StorageClass ${name} is gone: create it again, with allowVolumeExpansion: true`,
    );
  if (found.allowVolumeExpansion) return;
  throw refuse(
    `its StorageClass does not allow expansion: if the driver can do it, run kubectl patch storageclass ${name} -p '{"allowVolumeExpansion":true}'`,
  );
}
