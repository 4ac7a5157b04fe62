import { hashOf, isRecord, member, omit } from '../base/json.js';
import { annotated } from '../drivers/sync/plan.js';
import { newerCsiDriverField } from '../drivers/sync/writer.js';
import { needsRecreation, recreate } from '../drivers/sync/recreate.js';
import { defaultMarksOf } from '../drivers/sync/default-class.js';
import { ApiError, isNotFound } from '../kube/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { APPLIED_HASH, carry } from '../runtime/apply.js';
import { hasDrifted, hasForeignFields } from '../runtime/managed-fields.js';
import type { Intent } from './intent.js';
import type { Cluster } from './cluster-snapshot.js';

type Application = Extract<Intent, { action: 'apply' }>;

export interface Outcome {
  /** The object as the server would keep it; `undefined` if it would go. */
  readonly after: KubeObject | undefined;
  readonly isRecreated?: boolean;
}

/** Asks the server what an intent would lead to. Every request is a dry run. */
export async function dryRun(cluster: Cluster, intent: Intent): Promise<Outcome> {
  try {
    return await attempt(cluster, intent);
  } catch (error) {
    // The operator, too, leaves out what the server is too old for.
    const field = error instanceof ApiError && newerCsiDriverField.exec(error.message)?.[1];
    if (!field || intent.action !== 'apply') throw error;
    const spec = member(intent.desired, 'spec');
    if (!isRecord(spec) || !(field in spec)) throw error;
    const desired = { ...intent.desired, spec: omit(spec, [field]) };
    return dryRun(cluster, { ...intent, desired });
  }
}

async function attempt(cluster: Cluster, intent: Intent): Promise<Outcome> {
  if (intent.action === 'prune') return { after: undefined };
  const { client, signal } = cluster;
  const { resource, live, desired } = intent;
  if (intent.action === 'edit') return { after: desired };
  if (live) return change(cluster, intent, live);
  try {
    const options = { type: 'apply', dryRun: true, signal } as const;
    return { after: await client.patch(resource, desired.metadata, desired, options) };
  } catch (error) {
    // Its namespace, or the role that it binds, may be among what is yet to be created.
    if (isNotFound(error)) return { after: desired };
    throw error;
  }
}

async function change(cluster: Cluster, intent: Application, live: KubeObject): Promise<Outcome> {
  const { client, signal } = cluster;
  const { resource, desired, exclusive, tolerated, isAdoption } = intent;
  const exclusiveFields = { manager: client.fieldManager, exclusive, tolerated };
  const isApplied = live.metadata.annotations?.[APPLIED_HASH] === hashOf(desired);
  if (isApplied && !hasDrifted(desired, live, exclusiveFields)) return { after: live };

  let { metadata } = live;
  metadata = {
    ...metadata,
    labels: { ...metadata.labels, ...desired.metadata.labels },
    annotations: { ...metadata.annotations, ...desired.metadata.annotations },
  };
  const finished = (object: KubeObject): KubeObject => ({
    ...object,
    metadata: { ...metadata, ...(isAdoption && { ownerReferences: undefined }) },
  });
  try {
    const options = { type: 'apply', force: true, dryRun: true, signal } as const;
    const marked = annotated(desired, defaultMarksOf(live));
    const applied = await client
      .patch(resource, live.metadata, marked, options)
      .catch((error: unknown) => {
        const isInvalid = error instanceof ApiError && error.code === 422;
        if (!isInvalid || exclusive.length === 0) throw error;
        if (error.causes.some(({ field }) => field?.startsWith('metadata'))) throw error;
        return undefined;
      });
    metadata = applied?.metadata ?? metadata;
    if (applied && !hasForeignFields(applied, exclusiveFields)) return { after: finished(applied) };
    return { after: finished(await replaced(cluster, intent, live)) };
  } catch (error) {
    const spec = member(live, 'spec');
    const kept = exclusive.length === 0 && isRecord(spec);
    const successor = kept
      ? { ...desired, spec: { ...spec, ...(member(desired, 'spec') as object) } }
      : desired;
    if (!needsRecreation(error, successor, live)) throw error;
    const recreation = { live, replacement: successor, dryRun: true, signal };
    const created = await recreate(client, resource, recreation);
    return { after: finished(created), isRecreated: true };
  }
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
