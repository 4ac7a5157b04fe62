import { isRecord, member, omit } from '../../base/json.js';
import { ApiError } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';

/** Fields of a CSIDriver's spec that a server does not know. */
export interface UnknownFields {
  readonly serverVersion: string;
  readonly fields: readonly string[];
}

/** The server's version and the fields left out for it, so that a restart need not try them. */
export const UNKNOWN_FIELDS = 'stowage.dev/unknown-fields';

/** A driver works without these, so a server that is too old for them is no failure. */
const newerField =
  /\.spec\.(nodeAllocatableUpdatePeriodSeconds|preventPodSchedulingIfMissing|serviceAccountTokenInSecrets): field not declared in schema/;

/** What was left out when `live` was last applied, unless the server has changed since. */
export async function recallUnknownFields(
  client: Client,
  live: KubeObject,
  signal: AbortSignal,
): Promise<UnknownFields | undefined> {
  const [serverVersion, ...fields] = live.metadata.annotations?.[UNKNOWN_FIELDS]?.split(' ') ?? [];
  const isCurrent = serverVersion && serverVersion === (await versionOf(client, signal));
  return isCurrent ? { serverVersion, fields } : undefined;
}

/** `known` and the field that the server has just refused, if it is a further one to leave out. */
export async function learnUnknownField(
  client: Client,
  refusal: unknown,
  known: UnknownFields | undefined,
  signal: AbortSignal,
): Promise<UnknownFields | undefined> {
  const field = refusal instanceof ApiError && newerField.exec(refusal.message)?.[1];
  const fields = known?.fields ?? [];
  if (!field || fields.includes(field)) return undefined;
  return { serverVersion: await versionOf(client, signal), fields: [...fields, field].sort() };
}

export function withoutUnknownFields(
  desired: KubeObject,
  { serverVersion, fields }: UnknownFields,
): KubeObject {
  const spec = member(desired, 'spec');
  if (!isRecord(spec)) return desired;
  const note = [serverVersion, ...fields].join(' ');
  const annotations = { ...desired.metadata.annotations, [UNKNOWN_FIELDS]: note };
  const metadata = { ...desired.metadata, annotations };
  const reduced = { ...desired, metadata, spec: omit(spec, fields) };
  return reduced;
}

const VERSION_LIFETIME_MS = 10 * 60_000;
const versions = new WeakMap<Client, { readonly gitVersion: string; readonly readAt: number }>();

async function versionOf(client: Client, signal: AbortSignal): Promise<string> {
  const now = client.clock.monotonic();
  const known = versions.get(client);
  if (known && now - known.readAt <= VERSION_LIFETIME_MS) return known.gitVersion;
  const { gitVersion } = await client.request<{ gitVersion: string }>({ path: '/version', signal });
  versions.set(client, { gitVersion, readAt: now });
  return gitVersion;
}
