import { UserError } from '../base/errors.js';
import { nearest, printable } from '../base/text.js';
import type { Client } from '../kube/client.js';
import { persistentVolumeClaims, persistentVolumes } from '../kube/resources.js';
import { explainSubject } from './chain/explain.js';
import type { SubjectKind } from './chain/subjects.js';
import { ClusterState, type ClusterStateOptions, type Measuring } from './cluster-state.js';
import { explainDriver } from './driver/explain.js';
import { explainForeignDriver, readForeignDrivers } from './driver/explain-foreign.js';
import { DriverState, type DriverQuery } from './driver/state.js';
import { GapReader } from './reader.js';
import type { Explanation } from './views.js';

/** Explains an object in the connection's namespace, or throws a hint at what was meant. */
export async function aboutSubject(
  client: Client,
  kind: SubjectKind,
  name: string,
  usage: Measuring,
  signal: AbortSignal,
): Promise<Explanation> {
  const { resource } = kind;
  const namespace = resource.namespaced ? client.connection.namespace : undefined;
  const claims = await claimsAround(client, kind, name, signal);
  const state = await ClusterState.create(client, { ...usage, claims });
  await state.read(signal);
  await state.planning.headroom.ask(state.policies.list(), signal);
  signal.throwIfAborted();
  const explanation = await explainSubject(state, { kind: resource.kind, namespace, name }, signal);
  if (explanation) return explanation;
  const noun = resource === persistentVolumeClaims ? 'claim' : resource.kind;
  const where = namespace === undefined ? '' : ` in the namespace ${namespace}`;
  const hint = await hintAt(client, kind, name, signal);
  throw new UserError(`there is no ${noun} ${name}${where}; ${hint}`);
}

/** Which claims and pods have to be read. */
async function claimsAround(
  client: Client,
  { seenAs }: SubjectKind,
  name: string,
  signal: AbortSignal,
): Promise<NonNullable<ClusterStateOptions['claims']>> {
  const { namespace } = client.connection;
  if (seenAs === 'classes') return {};
  if (seenAs === 'claims') return { namespace };
  if (seenAs !== 'volumes') return { namespace, isConfined: true };
  const volume = await client.find(persistentVolumes, { name }, { signal });
  return { namespace: volume?.spec?.claimRef?.namespace ?? namespace };
}

async function hintAt(
  client: Client,
  { resource, word }: SubjectKind,
  name: string,
  signal: AbortSignal,
): Promise<string> {
  const reader = new GapReader(client, signal);
  const [namesake] =
    (await reader.list(resource, { fieldSelector: `metadata.name=${name}` })) ?? [];
  if (namesake) return `did you mean -n ${namesake.metadata.namespace ?? ''}?`;
  const namespace = resource.namespaced ? client.connection.namespace : undefined;
  const neighbours = await reader.list(resource, { namespace });
  const near = nearest(name, neighbours?.map(({ metadata }) => metadata.name) ?? []);
  if (near) return `did you mean ${word}/${near}?`;
  return `kubectl get ${word}${resource.namespaced ? ' -A' : ''} lists them`;
}

/** Explains a driver, or throws a hint at what was meant. */
export async function aboutDriver(
  client: Client,
  query: DriverQuery,
  signal: AbortSignal,
): Promise<Explanation> {
  const state = await DriverState.create(client);
  await state.read(signal);
  return explainAnyDriver(state, query, signal);
}

/** Whoever installed it. */
export async function explainAnyDriver(
  state: DriverState,
  query: DriverQuery,
  signal: AbortSignal,
): Promise<Explanation> {
  if (query.kind ?? state.has(query)) return explainDriver(state, state.require(query), signal);
  const { drivers, gaps } = await readForeignDrivers(state, signal);
  const driver = drivers.find(({ name }) => name === query.name);
  if (driver) return explainForeignDriver(state.client, driver, gaps, signal);
  const [gap] = gaps;
  if (gap) {
    const why = `${gap.what}: ${gap.why}`;
    throw new UserError(printable(`cannot tell whether ${query.name} exists: ${why}`));
  }
  const names = drivers.map(({ name }) => name);
  return explainDriver(state, state.require(query, names), signal);
}
