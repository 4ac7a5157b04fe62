import {
  finishDocument,
  ignoredSettings,
  watchedBy,
  type DriverInputs,
} from './family/documents.js';
import type { DriverPlan } from './family/family.js';
import type { DriverObject } from './family/spec.js';
import { findUse } from './sync/in-use.js';
import { isAdoptable } from './sync/adoption.js';
import { annotated, planObject, unknownFieldsOf } from './sync/plan.js';
import type { OwnedObject } from './sync/keeper.js';
import { driverKinds, isService, kindOf, type DriverKind } from './manifests/kinds.js';
import { describeOwner, isOwnedBy, ownedSelector, type Owner } from './sync/ownership.js';
import type { Workload } from './workloads/pod-changes.js';
import { budgetsOf, driverNamesOf, isForced } from './sync/prune.js';
import { partOf, titleOf, toApply, toRemove, whySuspended } from './sync/prune.js';
import { titleOfReference } from './workloads/references.js';
import type { RenderedDocument } from './manifests/render.js';
import { declined, defaultMarksOf, saysDefault } from './sync/default-class.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import { configMaps, secrets, storageClasses } from '../kube/resources.js';
import type { Intent } from '../preview/intent.js';
import type { World } from '../preview/cluster-snapshot.js';

export interface DriverSubject {
  readonly instance: DriverObject;
  readonly owner: Owner;
  /** The CSI driver's. */
  readonly driverName: string;
  readonly namespace: string;
  readonly plan: () => Promise<DriverPlan>;
}

/** What one StorageDriver or EBSCSIDriver calls for, in the operator's order. */
export async function driverIntents(world: World, subject: DriverSubject): Promise<Intent[]> {
  const { instance, owner, namespace } = subject;
  const { spec, metadata } = instance;
  const title = `${owner.kind} ${owner.name}`;
  if (spec.managementState === 'Unmanaged') {
    world.note(`${title} is Unmanaged, so nothing is applied`);
    return [];
  }
  const owned = await ownedBy(world, owner);
  if (spec.managementState === 'Removed' || metadata.deletionTimestamp) {
    world.note(`${title} is to be removed, so it has no objects`);
    return prunes(world, subject, owned, undefined);
  }

  const given = { plan: await subject.plan(), spec, namespace };
  for (const setting of ignoredSettings(given)) world.note(`${title}: ${setting} has no effect`);
  const documents = toApply(given.plan.documents, spec);
  const suspension = whySuspended(given.plan, owned, spec);
  if (suspension) throw new Error(suspension);
  const inputs = { ...given, find: await findWatched(world, given) };
  const stale = await prunes(world, subject, owned, documents);
  const workloads = new Map(
    owned.filter(({ kind }) => isService(kind)).map((part) => [titleOf(part), part.object]),
  );
  const intents: Intent[] = [];

  async function add(document: RenderedDocument): Promise<void> {
    const kind = kindOf(document);
    const name = titleOf(partOf(document));
    const resource = await servedAs(world, kind);
    if (!resource) {
      world.note(`${name} is skipped: the cluster lacks its kind`);
      return;
    }
    const live = await world.live(resource, document.object.metadata);
    const knownUids = instance.status?.rollouts?.map(({ uid }) => uid);
    const isAdoption = live !== undefined && !isOwnedBy(live, owner, knownUids);
    if (isAdoption && kind.isNeverDeleted) return;
    if (isAdoption) await requireAdoptable(world, live, spec.adopt);

    const liveOf = (): Workload | undefined => (isAdoption ? undefined : (live as Workload));
    const planned = planObject(finishDocument(document, { ...inputs, liveOf }), {
      owner,
      live,
      adopt: spec.adopt,
      workloads: [...workloads.values()],
      unknownFields: unknownFieldsOf(live),
    });
    let { desired } = planned;
    if (world.cluster) desired = { ...desired, apiVersion: resource.apiVersion };
    if (kind.part === 'class') desired = await withDefaultMarks(world, desired, live, stale);
    if (isService(kind)) workloads.set(name, desired);
    const remark = isAdoption ? `adopted from ${describeOwner(live)}` : undefined;
    intents.push({ action: 'apply', resource, ...planned, desired, live, isAdoption, remark });
  }

  // Workloads first, since the selector that an adopted one keeps decides its Service's.
  const services = documents.filter((it) => isService(kindOf(it)));
  for (const document of new Set([...services, ...documents])) {
    await world.attempt(`${title}: ${titleOf(partOf(document))}`, () => add(document));
  }
  const rank = ({ resource }: Intent): number =>
    driverKinds.findIndex((kind) => kind.resource.kind === resource.kind);
  return [...intents.sort((a, b) => rank(a) - rank(b)), ...stale];
}

/** @param wanted `undefined` if the whole driver is to go. */
async function prunes(
  { cluster }: World,
  { instance, driverName }: DriverSubject,
  owned: readonly OwnedObject[],
  wanted: readonly RenderedDocument[] | undefined,
): Promise<Intent[]> {
  const stale = toRemove(owned, wanted ?? [], instance.spec);
  const needed = stale.filter(({ kind }) => kind.isNeededToRun);
  const guarded = wanted ? [...needed, ...budgetsOf(needed, stale)] : stale;
  const known = [driverName, ...(instance.status?.driverNames ?? [])];
  const driverNames = driverNamesOf(known, [...(wanted ?? []), ...owned]);
  const use =
    cluster && guarded.length > 0 && !isForced(instance)
      ? await findUse(cluster.client, { driverNames, signal: cluster.signal })
      : undefined;
  // The operator may be able to read what this caller cannot.
  const wait = use?.user
    ? `held back: ${use.message}`
    : 'held back if the driver is in use, which could not be read';
  return stale.map((part) => ({
    action: 'prune',
    resource: part.kind.resource,
    live: part.object,
    remark: use && guarded.includes(part) ? wait : undefined,
  }));
}

async function servedAs(world: World, kind: DriverKind): Promise<Resource | undefined> {
  return kind.isOptional ? world.served(kind.resource, [...kind.versions]) : kind.resource;
}

async function ownedBy(world: World, owner: Owner): Promise<OwnedObject[]> {
  const byKind = driverKinds
    .filter(({ isNeverDeleted }) => !isNeverDeleted)
    .map(async (kind) => {
      const found = await world.attempt(
        `could not read ${resourceName(kind.resource)}`,
        async () => {
          const resource = await servedAs(world, kind);
          return resource && world.listLive(resource, { labelSelector: ownedSelector });
        },
      );
      return (found ?? []).filter((it) => isOwnedBy(it, owner)).map((object) => ({ kind, object }));
    });
  return (await Promise.all(byKind)).flat();
}

async function findWatched(
  world: World,
  inputs: DriverInputs,
): Promise<NonNullable<DriverInputs['find']>> {
  const found = new Map<string, KubeObject | undefined>();
  for (const reference of watchedBy(inputs)) {
    const title = titleOfReference(reference);
    const isSecret = reference.kind === 'Secret';
    if (isSecret && world.cluster && world.given(secrets, reference)) {
      world.problems.add(
        `${title} is in the files and is not compared; a change to it restarts pods`,
      );
    }
    const read = (): Promise<KubeObject | undefined> =>
      isSecret ? world.live(secrets, reference) : world.find(configMaps, reference);
    const object =
      inputs.plan.documents.find(
        ({ object }) => object.kind === reference.kind && keyOf(object) === keyOf(reference),
      )?.object ?? (await world.attempt(`could not read ${title}`, read));
    if (!object && !world.cluster) {
      world.note(`only a cluster knows ${title}, so what the pods get from it is left out`);
    }
    found.set(title, object);
  }
  return (reference) => found.get(titleOfReference(reference));
}

async function requireAdoptable(
  { cluster }: World,
  live: KubeObject,
  adopt = false,
): Promise<void> {
  const isFree = cluster && (await isAdoptable(cluster.client, live, cluster.signal));
  if (isFree && adopt) return;
  const cure = isFree ? 'set adopt: true to take it over' : 'delete it, or use another name';
  throw new Error(`it belongs to ${describeOwner(live)} and would be left alone; ${cure}`);
}

/** A class that exists keeps its marks, and a new one yields to the default that there is. */
async function withDefaultMarks(
  world: World,
  desired: KubeObject,
  live: KubeObject | undefined,
  stale: readonly Intent[],
): Promise<KubeObject> {
  const marks = defaultMarksOf(desired);
  if (live || !saysDefault(marks)) return desired;
  const isContested = (await world.listLive(storageClasses, {})).some(
    (other) =>
      saysDefault(defaultMarksOf(other)) &&
      !stale.some((it) => it.live?.metadata.uid === other.metadata.uid),
  );
  return isContested ? annotated(desired, declined(marks)) : desired;
}
