import { UserError } from '../../base/errors.js';
import { nearest } from '../../base/text.js';
import type { UsageSource } from '../../growth/usage/usage.js';
import { ClusterState } from '../../inspect/cluster-state.js';
import { driverFactsOf } from '../../inspect/driver/facts.js';
import { explainClaim } from '../../inspect/claim/explain.js';
import { explainDriver, type DriverQuery } from '../../inspect/driver/explain.js';
import type { Explanation } from '../../inspect/views.js';
import { isForbidden } from '../../kube/api-error.js';
import type { Client, ListOptions } from '../../kube/client.js';
import { persistentVolumeClaims, type PersistentVolumeClaim } from '../../kube/resources.js';
import type { ExplainFlags } from '../explain.js';
import { printable, printData, quietRuntime, withCluster } from '../laptop.js';
import { prepareUsageSource } from '../usage-flags.js';
import { parseTarget } from './target.js';
import { explanationText, forSameCluster } from './text.js';

const NEEDS_ACTION = 2;

/** A driver's explanation shows no usage, so no node is asked. */
const NO_USAGE: UsageSource = { name: 'none', collect: () => Promise.resolve() };

export async function explain(
  first: string,
  second: string | undefined,
  flags: ExplainFlags,
): Promise<void> {
  const { kind, name } = parseTarget(first, second);
  const sourceIn = await prepareUsageSource(flags);
  // An interrupted run must not pass for "nothing needs action".
  process.exitCode = 1;
  await withCluster(flags, async (client, signal) => {
    const isClaim = kind === 'PersistentVolumeClaim';
    const found = isClaim
      ? await aboutClaim(client, name, sourceIn(quietRuntime(client)), signal)
      : await aboutDriver(client, { kind, name, namespace: flags.namespace }, signal);
    const explanation = forSameCluster(found, flags);
    const title = isClaim
      ? `pvc/${name} in ${client.connection.namespace}`
      : `${(kind ?? 'driver').toLowerCase()}/${name}`;
    if (flags.output) await printData(explanation, flags.output);
    else process.stdout.write(explanationText(title, explanation));
    process.exitCode = explanation.needsAction ? NEEDS_ACTION : 0;
  });
}

async function aboutClaim(
  client: Client,
  name: string,
  source: UsageSource,
  signal: AbortSignal,
): Promise<Explanation> {
  const { namespace } = client.connection;
  const claims = { namespace, fieldSelector: `metadata.name=${name}` };
  const state = new ClusterState(client, { claims, source });
  await state.read(signal);
  signal.throwIfAborted();
  const explanation = await explainClaim(state, `${namespace}/${name}`, signal);
  if (explanation) return explanation;
  const hint = await claimHint(client, name, signal);
  throw new UserError(`there is no claim ${name} in the namespace ${namespace}; ${hint}`);
}

async function claimHint(client: Client, name: string, signal: AbortSignal): Promise<string> {
  const list = async (options: ListOptions): Promise<PersistentVolumeClaim[]> => {
    try {
      return (await client.list(persistentVolumeClaims, { ...options, signal })).items;
    } catch (error) {
      if (isForbidden(error)) return [];
      throw error;
    }
  };
  const [namesake] = await list({ fieldSelector: `metadata.name=${name}` });
  if (namesake) return `did you mean -n ${namesake.metadata.namespace ?? ''}?`;
  const neighbours = await list({ namespace: client.connection.namespace });
  const near = nearest(
    name,
    neighbours.map(({ metadata }) => metadata.name),
  );
  return near ? `did you mean pvc/${near}?` : 'kubectl get pvc -A lists the claims';
}

async function aboutDriver(
  client: Client,
  query: DriverQuery,
  signal: AbortSignal,
): Promise<Explanation> {
  const state = new ClusterState(client, { source: NO_USAGE });
  await state.read(signal);
  signal.throwIfAborted();
  const explanation = await explainDriver(state, query, signal);
  if (explanation) return explanation;

  const { kind, name } = query;
  const families = {
    StorageDriver: state.storageDrivers,
    EBSCSIDriver: state.ebsDrivers,
    Driver: state.cephDrivers,
  };
  const gap = (kind ? [families[kind]] : Object.values(families)).find((it) => it.gap)?.gap;
  if (gap) {
    throw new UserError(printable(`cannot tell whether ${name} exists: ${gap.what}: ${gap.why}`));
  }
  const names = driverFactsOf(state).map(({ object }) => object.metadata.name);
  const near = nearest(name, names);
  const hint = near && near !== name ? `did you mean driver/${near}?` : 'stowage status lists them';
  const where = query.namespace && kind === 'Driver' ? ` in ${query.namespace}` : '';
  throw new UserError(`there is no ${kind ?? 'driver resource'} ${name}${where}; ${hint}`);
}
