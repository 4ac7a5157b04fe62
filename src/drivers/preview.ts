import { randomUUID } from 'node:crypto';
import { isForbidden, isNotFound } from '../kube/api-error.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import { clusterRoles, configMaps, roles, secrets, type Secret } from '../kube/resources.js';
import type { ClusterSnapshot } from '../preview/cluster-snapshot.js';
import type { Intent } from '../preview/intent.js';
import { RolloutPreview } from '../preview/stages/rollout-preview.js';
import { ignoredSettings, watchedBy, type DriverInputs } from './family/documents.js';
import type { DriverPlan } from './family/family.js';
import type { DriverObject } from './family/spec.js';
import { versionOf } from './family/staging.js';
import { driverNamesOf, finishAloneWith, finishWith, syncStateOf } from './family/sync-request.js';
import { outdatedCrds, outsideRoles, unprovidedRoles } from './manifests/concerns.js';
import { certificates, driverKinds, type DriverKind } from './manifests/kinds.js';
import { webhookGate } from './manifests/webhooks.js';
import { defaultMarksOf, withDefaultMarks } from './sync/default-class.js';
import { dryRunApply } from './sync/dry-run-apply.js';
import { findUse } from './sync/in-use.js';
import { describeLoss, type Loss } from './sync/losses/loss.js';
import { describeOwner, isOwnedBy, ownedSelector, type Owner } from './sync/ownership.js';
import { describeHold, describeHolds, describeRefusal, LOSS_CURE } from './sync/reasons.js';
import { recreate } from './sync/recreate.js';
import { runSync, type SyncTarget } from './sync/run-sync.js';
import { isWrite, titleOf, type OwnedObject, type Step } from './sync/steps.js';
import { workloadsAmong } from './sync/summary.js';
import { titleOfReference, type Reference } from './workloads/references.js';

interface DriverSubject {
  /** The CSI driver's. */
  readonly driverName: string;
  readonly namespace: string;
  readonly plan: () => Promise<DriverPlan>;
}

/** What every resource of one driver kind calls for. One that fails holds up no other. */
export async function previewDrivers<T extends DriverObject>(
  snapshot: ClusterSnapshot,
  resource: Resource<T>,
  describe: (instance: T) => DriverSubject,
): Promise<Intent[]> {
  const intents: Intent[] = [];
  for (const instance of await snapshot.list(resource)) {
    const found = await snapshot.attempt(`${resource.kind} ${instance.metadata.name}`, () =>
      driverIntents(snapshot, instance, { resource, ...describe(instance) }),
    );
    intents.push(...(found ?? []));
  }
  return intents;
}

/** The operator's steps for one driver, carried out as dry runs. */
async function driverIntents(
  snapshot: ClusterSnapshot,
  instance: DriverObject,
  { resource, namespace, ...subject }: DriverSubject & { readonly resource: Resource },
): Promise<Intent[]> {
  const { cluster } = snapshot;
  const { kind } = resource;
  const title = `${kind} ${instance.metadata.name}`;
  const state = syncStateOf(kind, instance);
  if (state.managementState === 'Unmanaged') {
    snapshot.note(`${title} is Unmanaged, so nothing is applied`);
    return [];
  }
  const isLeaving = state.managementState === 'Removed';
  if (isLeaving) snapshot.note(`${title} is to be removed, so it has no objects`);
  // Removal needs no manifests.
  const plan = await (isLeaving ? subject.plan().catch(() => ({ documents: [] })) : subject.plan());
  const inputs: DriverInputs = { plan, spec: instance.spec, namespace };
  for (const setting of isLeaving ? [] : ignoredSettings(inputs)) {
    snapshot.note(`${title}: ${setting} has no effect`);
  }

  const owned = await ownedBy(snapshot, state.owner);
  const known = [subject.driverName, ...(instance.status?.driverNames ?? [])];
  const driverNames = driverNamesOf(known, [...plan.documents, ...owned]);
  const staging = { spec: instance.spec.rollout, home: snapshot.namespace };
  const rollout = new RolloutPreview(snapshot, { resource, instance, driverNames, ...staging });
  const waits = new Set<string>();
  const hasCertManager = (await snapshot.served(certificates)) !== undefined;
  const facts = { documents: plan.documents, workloads: workloadsAmong(owned), hasCertManager };
  const { steps } = await runSync(dryRunTarget(snapshot, owned), {
    documents: plan.documents,
    emptySources: inputs.plan.emptySources,
    adoption: inputs.plan.adoption,
    state,
    async prepare() {
      const watched = await findWatched(snapshot, inputs);
      await rollout.start(() => versionOf(plan.documents, finishAloneWith(inputs, watched)));
      return finishWith(inputs, watched);
    },
    gate: () => (cluster ? webhookGate(facts, rollout.gate, (it) => waits.add(it)) : rollout.gate),
    findUse: cluster && (() => findUse(cluster.client, { driverNames, signal: cluster.signal })),
  });
  const suspension = describeHolds(steps, 'EmptySource');
  if (suspension) throw new Error(suspension);
  snapshot.held.push(...waits);
  for (const concern of isLeaving ? [] : await concernsOf(snapshot, inputs.plan, steps)) {
    snapshot.note(`${title}: ${concern}`);
  }
  for (const step of steps.filter(isWrite)) {
    if (step.action !== 'update') snapshot.promised.set(titleOf(step), step.object);
  }
  const intents = steps.flatMap((step) => show(snapshot, title, step) ?? []);
  await rollout.finish(intents);
  return intents;
}

/** The change that a step makes. A step that makes none is told to the snapshot. */
function show(snapshot: ClusterSnapshot, driver: string, step: Step): Intent | undefined {
  const { kind, object } = step;
  const title = titleOf(step);
  const tell = (losses: readonly Loss[] = []): number =>
    snapshot.losses.push(...losses.map((it) => `${title}: ${describeLoss(it)}`));
  switch (step.action) {
    case 'skip':
      if (step.reason === 'KindMissing') {
        snapshot.note(`${title} is skipped: the cluster lacks its kind`);
      }
      return undefined;
    case 'refuse':
      if (step.reason.type === 'WouldLose') {
        tell(step.reason.losses);
        snapshot.problems.add(
          `${driver}: the adoption would wait, since it loses settings; ${LOSS_CURE}`,
        );
      } else snapshot.problems.add(`${driver}: ${title}: ${describeRefusal(step)}`);
      return undefined;
    case 'prune':
      return { action: 'prune', resource: kind.resource, live: object };
    case 'hold': {
      if (step.reason.type !== 'InUse') {
        snapshot.held.push(describeHold(step.reason, title));
        return undefined;
      }
      // The operator may be able to read what this caller cannot.
      const { user, message } = step.reason.use;
      const remark = user
        ? `held back: ${message}`
        : 'held back if the driver is in use, which could not be read';
      return { action: 'prune', resource: kind.resource, live: object, remark };
    }
    default: {
      const { action, live } = step;
      tell(step.losses);
      const outcome = { after: object, isRecreated: action === 'recreate' };
      const remark = live && action === 'adopt' ? `adopted from ${describeOwner(live)}` : undefined;
      return { ...step, action: 'apply', outcome, remark };
    }
  }
}

/** Asks the server what each write would lead to. Without a cluster, every write succeeds. */
function dryRunTarget(snapshot: ClusterSnapshot, owned: readonly OwnedObject[]): SyncTarget {
  const { cluster } = snapshot;
  const newNamespaces = new Set<string | undefined>();
  return {
    cluster,
    owned,
    promisedClasses: [...snapshot.promised.values()].filter(({ kind }) => kind === 'StorageClass'),
    async find(wanted) {
      const { kind, object } = wanted;
      const resource = await servedAs(snapshot, kind);
      if (!resource) return {};
      if (cluster) {
        const promised = snapshot.promised.get(titleOf(wanted));
        if (promised) return { resource, object: promised, isAdoptable: false };
        const live = await snapshot.live(resource, object.metadata);
        return { resource, object: live };
      }
      // Without a cluster to ask, the manifest's own version of the kind stays.
      const { apiVersion = resource.apiVersion } = object;
      return { resource: kind.isOptional ? { ...resource, apiVersion } : resource };
    },
    async write(step) {
      const { action, resource, live, desired } = step;
      if (!cluster) return desired;
      if (live && action === 'recreate') {
        const replacement = withDefaultMarks(desired, defaultMarksOf(live));
        const { client, signal } = cluster;
        return recreate(client, resource, { live, replacement, dryRun: true, signal });
      }
      if (resource.kind === 'Namespace') newNamespaces.add(desired.metadata.name);
      try {
        return await dryRunApply(cluster, { ...step, isAdoption: action === 'adopt' });
      } catch (error) {
        // What it needs may be yet to come: a role, or the namespace of a first installation.
        const lacksNamespace = error instanceof Error && error.message.startsWith('namespaces ');
        const willExist = owned.length === 0 || newNamespaces.has(desired.metadata.namespace);
        if (!live && isNotFound(error) && (willExist || !lacksNamespace)) return desired;
        throw error;
      }
    },
    prune: () => Promise.resolve(),
  };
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
          try {
            return (
              resource && (await snapshot.listLive(resource, { labelSelector: ownedSelector }))
            );
          } catch (error) {
            if (!kind.toleratesForbidden || !isForbidden(error)) throw error;
            snapshot.note(
              `may not list ${resourceName(kind.resource)}, so none is shown as pruned`,
            );
            return [];
          }
        },
      );
      return (found ?? []).filter((it) => isOwnedBy(it, owner)).map((object) => ({ kind, object }));
    });
  return (await Promise.all(byKind)).flat();
}

async function findWatched(
  snapshot: ClusterSnapshot,
  inputs: DriverInputs,
): Promise<Map<string, KubeObject | undefined>> {
  const found = new Map<string, KubeObject | undefined>();
  for (const reference of watchedBy(inputs)) {
    const title = titleOfReference(reference);
    const isSecret = reference.kind === 'Secret';
    const isImported = isSecret && inputs.plan.rollUsersOn?.map(keyOf).includes(keyOf(reference));
    if (isSecret && !isImported && snapshot.cluster && snapshot.given(secrets, reference)) {
      snapshot.problems.add(
        `${title} is in the files and is not compared; a change to it restarts pods`,
      );
    }
    const read = (): Promise<KubeObject | undefined> =>
      isImported
        ? secretAfter(snapshot, reference)
        : isSecret
          ? snapshot.live(secrets, reference)
          : snapshot.find(configMaps, reference);
    const object = await snapshot.attempt(`could not read ${title}`, read);
    const isProvided = inputs.plan.documents.some(
      (it) => it.object.kind === reference.kind && keyOf(it.object) === keyOf(reference),
    );
    if (!object && !isProvided && !isImported && !snapshot.cluster) {
      snapshot.note(`only a cluster knows ${title}, so what the pods get from it is left out`);
    }
    found.set(title, object);
  }
  return found;
}

/** The Secret once the files are applied. Only a cluster has the UID that keys its hash. */
async function secretAfter(snapshot: ClusterSnapshot, ref: Reference): Promise<Secret | undefined> {
  const given = snapshot.given(secrets, ref)?.object;
  const live = await snapshot.live(secrets, ref);
  // Kubernetes fills in a token's Secret, which the files leave empty.
  if (!given || !snapshot.cluster || (live && isEmpty(given.data))) return live;
  return { ...given, metadata: { uid: randomUUID(), ...given.metadata, ...live?.metadata } };
}

const isEmpty = (data = {}): boolean => Object.keys(data).length === 0;

/** What the driver's status would mention. */
async function concernsOf(
  snapshot: ClusterSnapshot,
  { documents, concerns = [] }: DriverPlan,
  steps: readonly Step[],
): Promise<string[]> {
  if (!snapshot.cluster) return [...concerns, ...unprovidedRoles(documents)];
  const absent: string[] = [];
  for (const role of outsideRoles(documents)) {
    const title = titleOfReference(role);
    await snapshot.attempt(`could not read ${title}`, async () => {
      const found = await snapshot.live<KubeObject>(
        role.kind === 'Role' ? roles : clusterRoles,
        role,
      );
      if (!found) absent.push(`a binding names ${title}, which does not exist`);
    });
  }
  return [...concerns, ...absent, ...outdatedCrds(documents, steps)];
}
