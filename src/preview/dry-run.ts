import { member } from '../base/json.js';
import { dryRunApply, mergedMetadata } from '../drivers/sync/dry-run-apply.js';
import { needsRecreation, recreate } from '../drivers/sync/recreate.js';
import { isNotFound } from '../kube/api-error.js';
import type { Intent, Outcome } from './intent.js';
import type { Cluster } from './cluster-snapshot.js';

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
