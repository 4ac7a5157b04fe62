import { hashOf, member } from '../base/json.js';
import { defaultMarksOf, withDefaultMarks } from '../drivers/sync/default-class.js';
import { needsRecreation, recreate } from '../drivers/sync/recreate.js';
import { ApiError, isNotFound } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { APPLIED_HASH, carry } from '../runtime/apply.js';
import { hasDrifted, hasForeignFields } from '../runtime/managed-fields.js';
import type { Intent, Outcome } from './intent.js';
import type { Cluster } from './cluster-snapshot.js';

type Application = Omit<Extract<Intent, { action: 'apply' }>, 'action'>;

/** Asks the server what an intent would lead to. Every request is a dry run. */
export async function dryRun(cluster: Cluster, intent: Intent): Promise<Outcome> {
  if (intent.outcome) return intent.outcome;
  if (intent.action === 'prune') return { after: undefined };
  const { resource, live, desired } = intent;
  if (intent.action === 'edit') return { after: desired };
  try {
    return { after: await dryRunApply(cluster, intent) };
  } catch (error) {
    // Its namespace may be among what is yet to be created.
    if (!live && isNotFound(error)) return { after: desired };
    if (!live) throw error;
    const spec = { ...(member(live, 'spec') as object), ...(member(desired, 'spec') as object) };
    const replacement = { ...desired, spec };
    if (!needsRecreation(error, replacement, live)) throw error;
    const recreation = { live, replacement, dryRun: true, signal: cluster.signal };
    const created = await recreate(cluster.client, resource, recreation);
    return { after: { ...created, metadata: mergedMetadata(live, desired) }, isRecreated: true };
  }
}

/** What `apply` would make of an object, or the server's refusal. */
export async function dryRunApply(cluster: Cluster, intent: Application): Promise<KubeObject> {
  const { client, signal } = cluster;
  const { resource, live, desired, exclusive, tolerated, isAdoption } = intent;
  const options = { type: 'apply', dryRun: true, signal } as const;
  if (!live) return client.patch(resource, desired.metadata, desired, options);
  const exclusiveFields = { manager: client.fieldManager, exclusive, tolerated };
  const isApplied = live.metadata.annotations?.[APPLIED_HASH] === hashOf(desired);
  if (isApplied && !hasDrifted(desired, live, exclusiveFields)) return live;

  const marked = withDefaultMarks(desired, { ...defaultMarksOf(desired), ...defaultMarksOf(live) });
  const applied = await client
    .patch(resource, live.metadata, marked, { ...options, force: true })
    .catch((error: unknown) => {
      const isInvalid = error instanceof ApiError && error.code === 422;
      if (!isInvalid || exclusive.length === 0) throw error;
      if (error.causes.some(({ field }) => field?.startsWith('metadata'))) throw error;
      return undefined;
    });
  const isComplete = applied && !hasForeignFields(applied, exclusiveFields);
  const after = isComplete ? applied : await replaced(cluster, intent, live);
  const metadata = applied?.metadata ?? mergedMetadata(live, desired);
  return { ...after, metadata: { ...metadata, ...(isAdoption && { ownerReferences: undefined }) } };
}

function mergedMetadata({ metadata }: KubeObject, desired: KubeObject): KubeObject['metadata'] {
  return {
    ...metadata,
    labels: { ...metadata.labels, ...desired.metadata.labels },
    annotations: { ...metadata.annotations, ...desired.metadata.annotations },
  };
}

/**
 * The operator first claims others' fields and then applies, which removes them. One dry run cannot
 * build on another, so this gets there in one step, by replacing the members that are wholly ours.
 */
function replaced(
  { client, signal }: Cluster,
  { resource, desired, exclusive, tolerated }: Application,
  live: KubeObject,
): Promise<KubeObject> {
  const whole = tolerated.reduce<unknown>((all, path) => carry(all, live, path), desired);
  const steps = exclusive.flatMap((name): object[] => {
    const value = member(whole, name);
    if (value !== undefined) return [{ op: 'add', path: `/${name}`, value }];
    return member(live, name) === undefined ? [] : [{ op: 'remove', path: `/${name}` }];
  });
  return client.patch(resource, live.metadata, steps, { type: 'json', dryRun: true, signal });
}
