import { UserError } from '../base/errors.js';
import { nearest } from '../base/text.js';
import type { Client } from '../kube/client.js';
import { persistentVolumeClaims } from '../kube/resources.js';
import { explainClaim } from './claim/explain.js';
import { ClusterState, type Measuring } from './cluster-state.js';
import { explainDriver } from './driver/explain.js';
import { DriverState, type DriverQuery } from './driver/state.js';
import { GapReader } from './reader.js';
import type { Explanation } from './views.js';

/** Explains a claim in the connection's namespace, or throws a hint at what was meant. */
export async function aboutClaim(
  client: Client,
  name: string,
  usage: Measuring,
  signal: AbortSignal,
): Promise<Explanation> {
  const { namespace } = client.connection;
  const claims = { namespace, fieldSelector: `metadata.name=${name}` };
  const state = await ClusterState.create(client, { ...usage, claims });
  await state.read(signal);
  await state.planning.headroom.ask(state.policies.list(), signal);
  signal.throwIfAborted();
  const explanation = await explainClaim(state, `${namespace}/${name}`, signal);
  if (explanation) return explanation;
  const hint = await claimHint(client, name, signal);
  throw new UserError(`there is no claim ${name} in the namespace ${namespace}; ${hint}`);
}

async function claimHint(client: Client, name: string, signal: AbortSignal): Promise<string> {
  const reader = new GapReader(client, signal);
  const fieldSelector = `metadata.name=${name}`;
  const [namesake] = (await reader.list(persistentVolumeClaims, { fieldSelector })) ?? [];
  if (namesake) return `did you mean -n ${namesake.metadata.namespace ?? ''}?`;
  const { namespace } = client.connection;
  const neighbours = await reader.list(persistentVolumeClaims, { namespace });
  const near = nearest(name, neighbours?.map(({ metadata }) => metadata.name) ?? []);
  return near ? `did you mean pvc/${near}?` : 'kubectl get pvc -A lists the claims';
}

/** Explains a driver, or throws a hint at what was meant. */
export async function aboutDriver(
  client: Client,
  query: DriverQuery,
  signal: AbortSignal,
): Promise<Explanation> {
  const state = await DriverState.create(client);
  await state.read(signal);
  return explainDriver(state, state.require(query), signal);
}
