import { findOwner } from '../../growth/owners/read.js';
import { claimOwners } from '../../growth/owners/resources.js';
import { OwnerTable } from '../../growth/owners/table.js';
import { growthPolicies } from '../../growth/resources.js';
import { admissionPolicies, admissionPolicyBindings } from '../../kube/admission.js';
import { isForbidden } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { HOLD_POLICY } from '../hold.js';
import { isMoverOf } from '../mover-state.js';
import { namesClaim } from '../plan/facts.js';
import { volumeMoves } from '../resources.js';
import { isWorkloadKnown, nextClassOf, nextVolumeOf, nodeNamesOf, spareNameOf } from './facts.js';
import type { CheckFacts, OwnerFacts } from './facts.js';
import { actsAtOnce } from './owner-rules.js';
import { Reader } from './reader.js';

type Subject = Pick<CheckFacts, 'stage' | 'isOperator' | 'move' | 'claim'>;

export async function readFacts(
  client: Client,
  subject: Subject,
  call: CallOptions,
): Promise<CheckFacts> {
  const { stage, move, claim } = subject;
  const { name, namespace = '' } = claim.metadata;
  const reader = new Reader(client, namespace, call);
  const isStopped = (pod: kinds.Pod): boolean =>
    [name, spareNameOf(subject)].some((it) => namesClaim(pod, it)) &&
    !(move.metadata.uid && isMoverOf(pod, move));
  const read = await allOf({
    namespace: reader.find(kinds.namespaces, namespace),
    volume: reader.find(kinds.persistentVolumes, claim.spec?.volumeName),
    nextVolume: reader.find(kinds.persistentVolumes, nextVolumeOf(subject).volumeName),
    claims: reader.list(kinds.persistentVolumeClaims),
    pods: reader.list(kinds.pods, isStopped),
    moves: reader.list(volumeMoves),
    quotas: reader.list(kinds.resourceQuotas),
    budgets: reader.list(kinds.podDisruptionBudgets),
    statefulSets: reader.list(kinds.statefulSets),
    classes: reader.list(kinds.storageClasses),
    policies: reader.list(growthPolicies),
    claimOwners: reader.list(claimOwners),
    hold: readHold(client, reader, call),
  });
  const facts = { ...subject, ...read, nowMs: client.clock.now(), unread: reader.unread };
  const [owner, places] = await Promise.all([
    readOwnerOf(client, facts, call),
    stage !== 'rollback' && isWorkloadKnown(facts) ? readNodes(reader, facts) : {},
  ]);
  return { ...facts, ...places, owner };
}

async function readHold(
  client: Client,
  reader: Reader,
  call: CallOptions,
): Promise<CheckFacts['hold']> {
  const found = await Promise.all(
    [admissionPolicies, admissionPolicyBindings].map((resource) =>
      reader.findAll(resource, [HOLD_POLICY]),
    ),
  );
  if (found.includes(undefined)) return undefined;
  if (found.flat().length === found.length) return 'Installed';
  return (await client.serves(admissionPolicies, call)) ? 'Missing' : 'Unsupported';
}

async function readNodes(
  reader: Reader,
  facts: CheckFacts,
): Promise<Pick<CheckFacts, 'nodes' | 'csiNodes'>> {
  const names = nodeNamesOf(facts);
  const provisioner = facts.stage === 'start' ? nextClassOf(facts)?.provisioner : undefined;
  // Other provisioners have a slash in their name, and register on no node.
  const driver = !provisioner?.includes('/') && (await reader.find(kinds.csiDrivers, provisioner));
  const read = <T extends KubeObject>(resource: Resource<T>): Promise<T[] | undefined> =>
    names.length > 0 ? reader.findAll(resource, names) : reader.list(resource);
  const [nodes, csiNodes] = await Promise.all([
    read(kinds.nodes),
    driver ? read(kinds.csiNodes) : undefined,
  ]);
  return { nodes, csiNodes };
}

async function readOwnerOf(
  client: Client,
  { claim, claimOwners: rows = [] }: CheckFacts,
  call: CallOptions,
): Promise<OwnerFacts | undefined> {
  const ownership = new OwnerTable(rows).ownershipOf(claim);
  if (!ownership) return undefined;
  if (!ownership.lookup || !actsAtOnce(ownership)) return { ownership };
  try {
    const object = await findOwner(client, ownership, call);
    return object && { ownership, object };
  } catch (error) {
    if (!isForbidden(error)) throw error;
    return { ownership };
  }
}

async function allOf<T extends Record<string, Promise<unknown>>>(
  promises: T,
): Promise<{ [K in keyof T]: Awaited<T[K]> }> {
  const entries = Object.entries(promises).map(async ([key, promise]) => [key, await promise]);
  return Object.fromEntries(await Promise.all(entries)) as { [K in keyof T]: Awaited<T[K]> };
}
