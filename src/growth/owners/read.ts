import { isForbidden, isNotFound } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import { defineResource, resourceName } from '../../kube/resource.js';
import { grantAdvice, missingSetting } from './advice.js';
import { findAll, firstOn, parsePath } from './field-path.js';
import type { Autoscaler } from './kind.js';
import type { OwnerLookup, OwnerState, Ownership } from './owner.js';
import { resourceAt } from './row.js';
import { sizeIn } from './size.js';

export interface ReadOwnerOptions extends CallOptions {
  /** `Respect` asks only whether the operator grows the claim by itself, or leaves it to others. */
  readonly purpose: 'Respect' | 'Update';
}

/** A missing permission or owner becomes `obstacle` or `doubt`. Any other error is thrown. */
export async function readOwner(
  client: Client,
  ownership: Ownership,
  { purpose, ...call }: ReadOwnerOptions,
): Promise<OwnerState> {
  const { lookup, writes, row } = ownership;
  if (!lookup) {
    const obstacle = `The claim's labels and name fit none of the volumes that Stowage knows of ${row}. A ClaimOwner can describe it.`;
    return purpose === 'Update' ? { obstacle } : {};
  }
  const isWritten = purpose === 'Update' && writes !== 'Claims';
  const hasSettings = lookup.growsItselfIf.length + lookup.claimsOnlyIf.length > 0;
  const [own, scaled] = await Promise.all([
    isWritten || hasSettings
      ? readObject(client, ownership, lookup, { isWritten, hasSettings, call })
      : {},
    lookup.autoscaler && readAutoscalers(client, ownership, lookup.autoscaler, call),
  ]);
  return { ...own, ...scaled };
}

/** The owner's resource, if it exists. A missing permission is thrown. */
export async function findOwner(
  client: Client,
  ownership: Ownership,
  call: CallOptions,
): Promise<KubeObject | undefined> {
  const { lookup } = ownership;
  const object = lookup && (await findNamesake(client, ownership, lookup, call));
  return object && otherLabelOf(object, ownership) === undefined ? object : undefined;
}

function findNamesake(
  client: Client,
  { resource, namespace, name }: Ownership,
  { versions }: OwnerLookup,
  call: CallOptions,
): Promise<KubeObject | undefined> {
  return atFirstVersion(versions, (version) =>
    client.get(defineResource({ ...resource, version }), { namespace, name }, call),
  );
}

/** The key of a label which shows that the resource belongs to other claims. */
function otherLabelOf({ metadata }: KubeObject, { sharedLabels }: Ownership): string | undefined {
  return sharedLabels?.find(([key, value]) => (metadata.labels?.[key] ?? value) !== value)?.[0];
}

async function readObject(
  client: Client,
  ownership: Ownership,
  lookup: OwnerLookup,
  { isWritten, hasSettings, call }: { isWritten: boolean; hasSettings: boolean; call: CallOptions },
): Promise<OwnerState> {
  const { resource } = ownership;
  let object;
  try {
    object = await findNamesake(client, ownership, lookup, call);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return {
      ...(isWritten && {
        obstacle: `It may not get ${resourceName(resource)}. ${grantAdvice(ownership)}`,
      }),
      ...(hasSettings && { doubt: doubtOf(ownership, `get ${resourceName(resource)}`) }),
    };
  }
  if (!object) {
    const obstacle = `The claim's labels name it, but the namespace has no such ${resource.kind}. If it is gone for good, take those labels off the claim.`;
    return isWritten ? { obstacle } : {};
  }
  const key = otherLabelOf(object, ownership);
  if (key !== undefined) {
    const obstacle = `The ${resource.kind} of that name has another ${key} than the claim, so it is not the claim's own.`;
    return isWritten ? { obstacle } : {};
  }
  const size = sizeIn(object, ownership);
  const state = {
    object,
    ...(size && { field: size.field, sizeBytes: size.bytes }),
    ordinals: ordinalsIn(object, lookup),
  };
  if (firstOn(object, lookup.claimsOnlyIf)) return { ...state, writes: 'Claims' };
  const on = firstOn(object, lookup.growsItselfIf);
  return {
    ...state,
    growsItself: on && `${on.field} is ${on.value === true ? 'true' : 'set'}`,
    obstacle: isWritten ? obstacleOf(ownership, state) : undefined,
  };
}

function obstacleOf(ownership: Ownership, state: OwnerState): string | undefined {
  const owner = { ...ownership, ...state };
  if (owner.object?.metadata.deletionTimestamp) return 'It is being deleted.';
  if (owner.sizeBytes === undefined) return `It has no size in ${owner.field}.`;
  const setting = missingSetting(owner);
  return setting && `${owner.operator} would grow no claim; set ${setting} to true.`;
}

/** `undefined` for an empty list too, which an operator may write before it has assigned any. */
function ordinalsIn(object: KubeObject, { ordinalsField }: OwnerLookup): number[] | undefined {
  const listed = ordinalsField ? findAll(object, ordinalsField).flatMap(({ value }) => value) : [];
  return listed.length > 0 && listed.every((it) => typeof it === 'number') ? listed : undefined;
}

async function readAutoscalers(
  client: Client,
  ownership: Ownership,
  { resource, nameField, growsIf }: Autoscaler,
  call: CallOptions,
): Promise<OwnerState> {
  const { namespace, name } = ownership;
  try {
    const list = await atFirstVersion(resource.versions, (version) =>
      client.list(resourceAt(resource, version), { ...call, namespace }),
    );
    const found = list?.items.find(
      (item) =>
        findAll(item, parsePath(nameField)).some(({ value }) => value === name) &&
        firstOn(item, [parsePath(growsIf)]),
    );
    return found
      ? { growsItself: `the ${resource.kind} ${found.metadata.name} sets ${growsIf}` }
      : {};
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { doubt: doubtOf(ownership, `list ${resourceName(resourceAt(resource))}`) };
  }
}

function doubtOf({ operator }: Ownership, right: string): string {
  return `Stowage cannot tell whether ${operator} grows this claim by itself, because it may not ${right}. Apply the roles of this release, or grant that right.`;
}

/** `undefined` if no version has it. */
async function atFirstVersion<T>(
  versions: readonly string[],
  ask: (version: string) => Promise<T>,
): Promise<T | undefined> {
  for (const version of versions) {
    try {
      return await ask(version);
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }
  return undefined;
}
