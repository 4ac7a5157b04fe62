import { hashOf, member } from '../../base/json.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { APPLIED_HASH, carry, mayNeedReplacement } from '../../runtime/apply.js';
import { hasDrifted, hasForeignFields } from '../../runtime/managed-fields.js';
import { defaultMarksOf, withDefaultMarks } from './default-class.js';
import type { ObjectPlan } from './plan-object.js';

interface Cluster {
  readonly client: Client;
  readonly signal: AbortSignal;
}

interface Application extends ObjectPlan {
  readonly resource: Resource;
  readonly live: KubeObject | undefined;
  /** Adoption removes the object's owner references. */
  readonly isAdoption?: boolean;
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
      if (!mayNeedReplacement(error, exclusiveFields)) throw error;
      return undefined;
    });
  const isComplete = applied && !hasForeignFields(applied, exclusiveFields);
  const after = isComplete ? applied : await replaced(cluster, intent, live);
  const metadata = applied?.metadata ?? mergedMetadata(live, desired);
  return { ...after, metadata: { ...metadata, ...(isAdoption && { ownerReferences: undefined }) } };
}

export function mergedMetadata(
  { metadata }: KubeObject,
  desired: KubeObject,
): KubeObject['metadata'] {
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
