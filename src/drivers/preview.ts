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
import { driverKinds, isWorkload, kindOf, type DriverKind } from './manifests/kinds.js';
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
import type { ClusterSnapshot } from '../preview/cluster-snapshot.js';

export interface DriverSubject {
  readonly instance: DriverObject;
  readonly owner: Owner;
  /** The CSI driver's. */
  readonly driverName: string;
  readonly namespace: string;
  readonly plan: () => Promise<DriverPlan>;
}

/** What every resource of one driver kind calls for. One that fails holds up no other. */
export async function previewDrivers<T extends DriverObject>(
  snapshot: ClusterSnapshot,
  resource: Resource<T>,
  describe: (instance: T) => Omit<DriverSubject, 'instance' | 'owner'>,
): Promise<Intent[]> {
  const intents: Intent[] = [];
  for (const instance of await snapshot.list(resource)) {
    const owner = { kind: resource.kind, name: instance.metadata.name };
    const found = await snapshot.attempt(`${owner.kind} ${owner.name}`, () =>
      driverIntents(snapshot, { instance, owner, ...describe(instance) }),
    );
    intents.push(...(found ?? []));
  }
  return intents;
}

/** What one driver calls for, in the operator's order. */
async function driverIntents(snapshot: ClusterSnapshot, subject: DriverSubject): Promise<Intent[]> {
  const { instance, owner, namespace } = subject;
  const { spec, metadata } = instance;
  const title = `${owner.kind} ${owner.name}`;
  if (spec.managementState === 'Unmanaged') {
    snapshot.note(`${title} is Unmanaged, so nothing is applied`);
    return [];
  }
  const owned = await ownedBy(snapshot, owner);
  if (spec.managementState === 'Removed' || metadata.deletionTimestamp) {
    snapshot.note(`${title} is to be removed, so it has no objects`);
    return prunes(snapshot, subject, owned, undefined);
  }

  const given = { plan: await subject.plan(), spec, namespace };
  for (const setting of ignoredSettings(given)) snapshot.note(`${title}: ${setting} has no effect`);
  const documents = toApply(given.plan.documents, spec);
  const suspension = whySuspended(given.plan, owned, spec);
  if (suspension) throw new Error(suspension);
  const inputs = { ...given, find: await findWatched(snapshot, given) };
  const stale = await prunes(snapshot, subject, owned, documents);
  const workloads = new Map(
    owned.filter(({ kind }) => isWorkload(kind)).map((part) => [titleOf(part), part.object]),
  );
  const intents: Intent[] = [];

  async function add(document: RenderedDocument): Promise<void> {
    const kind = kindOf(document);
    const name = titleOf(partOf(document));
    const resource = await servedAs(snapshot, kind);
    if (!resource) {
      snapshot.note(`${name} is skipped: the cluster lacks its kind`);
      return;
    }
    const live = await snapshot.live(resource, document.object.metadata);
    const knownUids = instance.status?.rollouts?.map(({ uid }) => uid);
    const isAdoption = live !== undefined && !isOwnedBy(live, owner, knownUids);
    if (isAdoption && kind.isNeverDeleted) return;
    if (isAdoption) await requireAdoptable(snapshot, live, spec.adopt);

    const liveOf = (): Workload | undefined => (isAdoption ? undefined : (live as Workload));
    const planned = planObject(finishDocument(document, { ...inputs, liveOf }), {
      owner,
      live,
      adopt: spec.adopt,
      workloads: [...workloads.values()],
      unknownFields: unknownFieldsOf(live),
    });
    let { desired } = planned;
    if (snapshot.cluster) desired = { ...desired, apiVersion: resource.apiVersion };
    if (kind.part === 'class') desired = await withDefaultMarks(snapshot, desired, live, stale);
    if (isWorkload(kind)) workloads.set(name, desired);
    const remark = isAdoption ? `adopted from ${describeOwner(live)}` : undefined;
    intents.push({ action: 'apply', resource, ...planned, desired, live, isAdoption, remark });
  }

  // Workloads first, since the selector that an adopted one keeps decides its Service's.
  const services = documents.filter((it) => isWorkload(kindOf(it)));
  for (const document of new Set([...services, ...documents])) {
    await snapshot.attempt(`${title}: ${titleOf(partOf(document))}`, () => add(document));
  }
  const rank = ({ resource }: Intent): number =>
    driverKinds.findIndex((kind) => kind.resource.kind === resource.kind);
  return [...intents.sort((a, b) => rank(a) - rank(b)), ...stale];
}

/** @param wanted `undefined` if the whole driver is to go. */
async function prunes(
  { cluster }: ClusterSnapshot,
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

async function servedAs(
  snapshot: ClusterSnapshot,
  kind: DriverKind,
): Promise<Resource | undefined> {
  return kind.isOptional ? snapshot.served(kind.resource, [...kind.versions]) : kind.resource;
}

async function ownedBy(snapshot: ClusterSnapshot, owner: Owner): Promise<OwnedObject[]> {
  const byKind = driverKinds
    .filter(({ isNeverDeleted }) => !isNeverDeleted)
    .map(async (kind) => {
      const found = await snapshot.attempt(
        `could not read ${resourceName(kind.resource)}`,
        async () => {
          const resource = await servedAs(snapshot, kind);
          return resource && snapshot.listLive(resource, { labelSelector: ownedSelector });
        },
      );
      return (found ?? []).filter((it) => isOwnedBy(it, owner)).map((object) => ({ kind, object }));
    });
  return (await Promise.all(byKind)).flat();
}

async function findWatched(
  snapshot: ClusterSnapshot,
  inputs: DriverInputs,
): Promise<NonNullable<DriverInputs['find']>> {
  const found = new Map<string, KubeObject | undefined>();
  for (const reference of watchedBy(inputs)) {
    const title = titleOfReference(reference);
    const isSecret = reference.kind === 'Secret';
    if (isSecret && snapshot.cluster && snapshot.given(secrets, reference)) {
      snapshot.problems.add(
        `${title} is in the files and is not compared; a change to it restarts pods`,
      );
    }
    const read = (): Promise<KubeObject | undefined> =>
      isSecret ? snapshot.live(secrets, reference) : snapshot.find(configMaps, reference);
    const object =
      inputs.plan.documents.find(
        ({ object }) => object.kind === reference.kind && keyOf(object) === keyOf(reference),
      )?.object ?? (await snapshot.attempt(`could not read ${title}`, read));
    if (!object && !snapshot.cluster) {
      snapshot.note(`only a cluster knows ${title}, so what the pods get from it is left out`);
    }
    found.set(title, object);
  }
  return (reference) => found.get(titleOfReference(reference));
}

async function requireAdoptable(
  { cluster }: ClusterSnapshot,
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
  snapshot: ClusterSnapshot,
  desired: KubeObject,
  live: KubeObject | undefined,
  stale: readonly Intent[],
): Promise<KubeObject> {
  const marks = defaultMarksOf(desired);
  if (live || !saysDefault(marks)) return desired;
  const isContested = (await snapshot.listLive(storageClasses, {})).some(
    (other) =>
      saysDefault(defaultMarksOf(other)) &&
      !stale.some((it) => it.live?.metadata.uid === other.metadata.uid),
  );
  return isContested ? annotated(desired, declined(marks)) : desired;
}
