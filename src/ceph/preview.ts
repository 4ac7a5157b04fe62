import type { Environment } from '../drivers/manifests/render.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { configMaps, csiDrivers, daemonSets } from '../kube/resources.js';
import type { ClusterSnapshot } from '../preview/cluster-snapshot.js';
import { dryRun } from '../preview/dry-run.js';
import type { Intent } from '../preview/intent.js';
import { RolloutPreview } from '../preview/stages/rollout-preview.js';
import { notesOf, type Trouble } from './driver/notes.js';
import { isMounted, planCephDriver, unwrittenAmong } from './driver/plan-driver.js';
import { titleOf, type DriverStep } from './driver/plan-slot.js';
import { readRenderFacts } from './driver/render-facts.js';
import { admitted, rolloutSpecOf, versionOf } from './driver/rollout.js';
import { readDriverState, type DriverReader } from './driver/state.js';
import type { DisabledFeature } from './optional-kinds.js';
import { withMappings } from './profiles/plan-mappings.js';
import { planProfiles, PROFILE_FINALIZER, withProfiles } from './profiles/plan-profiles.js';
import { readProfileState, type NamespaceReader } from './profiles/state.js';
import { objectNames } from './render/context.js';
import { renderCephDriver, type RenderedCephDriver } from './render/driver.js';
import * as ceph from './resources.js';
import type { Driver } from './schema/driver.js';
import { cephSettingsFrom, configRefOf, namespacesOf, type CephSettings } from './settings.js';
import { emptyConfig } from './shared-config.js';

interface Scope {
  readonly snapshot: ClusterSnapshot;
  readonly settings: CephSettings;
  /** `undefined` if the environment does not tell, so that all count. */
  readonly namespaces: readonly string[] | undefined;
  /** What the Drivers so far would write, by name, so that a second Driver finds the name taken. */
  readonly plannedCsiDrivers: Map<string, KubeObject>;
}

/** What the Ceph kinds call for. Unless the environment names namespaces, all are looked at. */
export async function cephIntents(
  snapshot: ClusterSnapshot,
  environment: Environment,
): Promise<Intent[]> {
  const scope = await scopeOf(snapshot, environment);
  const intents: Intent[] = [];
  const served: Driver[] = [];
  for (const driver of await listWatched(scope, ceph.cephDrivers)) {
    if (driver.metadata.deletionTimestamp) continue;
    await snapshot.attempt(`Driver ${keyOf(driver)}`, async () => {
      intents.push(...(await driverIntents(scope, driver)));
      served.push(driver);
    });
  }
  const users = [
    ...served,
    ...(await listWatched(scope, ceph.clientProfiles)),
    ...(await listWatched(scope, ceph.clientProfileMappings)),
  ];
  for (const namespace of new Set(users.map(({ metadata }) => metadata.namespace ?? ''))) {
    const title = `ConfigMap ${namespace}/${ceph.SHARED_CONFIG}`;
    const hasDriver = served.some(({ metadata }) => metadata.namespace === namespace);
    const intent = await snapshot.attempt(title, () =>
      sharedConfigIntent(snapshot, namespace, hasDriver),
    );
    if (intent) intents.push(intent);
  }
  return intents;
}

/** Works out the operator's settings, and notes the objects that do not count under them. */
async function scopeOf(snapshot: ClusterSnapshot, environment: Environment): Promise<Scope> {
  let settings = cephSettingsFrom(environment, snapshot.namespace);
  const isBounded = Boolean(environment.OPERATOR_NAMESPACE || environment.WATCH_NAMESPACE);
  const namespaces = isBounded ? namespacesOf(settings) : undefined;
  for (const { object, resource } of ceph.cephResources.flatMap((kind) => snapshot.unused(kind))) {
    if (!namespaces || namespaces.includes(object.metadata.namespace ?? '')) continue;
    snapshot.note(
      `${resource.kind} ${keyOf(object)} is passed over: WATCH_NAMESPACE lacks its namespace`,
    );
  }

  const configs = await listWatched({ snapshot, namespaces }, ceph.operatorConfigs);
  const [only, second] = configs.filter((it) => it.metadata.name === configRefOf(settings).name);
  if (!isBounded && only?.metadata.namespace && !second) {
    settings = { ...settings, operatorNamespace: only.metadata.namespace };
  }
  const configKey = keyOf(configRefOf(settings));
  for (const other of configs.filter((it) => keyOf(it) !== configKey)) {
    snapshot.note(
      `OperatorConfig ${keyOf(other)} has no effect: OPERATOR_NAMESPACE and OPERATOR_CONFIG_NAME name ${configKey}`,
    );
  }
  return { snapshot, settings, namespaces, plannedCsiDrivers: new Map() };
}

async function listWatched<T extends KubeObject>(
  { snapshot, namespaces }: Pick<Scope, 'snapshot' | 'namespaces'>,
  resource: Resource<T>,
): Promise<T[]> {
  if (!namespaces) return snapshot.list(resource);
  return (await Promise.all(namespaces.map((it) => snapshot.list(resource, it)))).flat();
}

/** The operator's plan as intents. Throws if the operator would not serve the Driver at all. */
async function driverIntents(scope: Scope, driver: Driver): Promise<Intent[]> {
  const { snapshot } = scope;
  const title = `Driver ${keyOf(driver)}`;
  const state = await readDriverState(readerOf(scope), driver, await renderUnedited(scope, driver));
  const { obstacles, steps, held } = planCephDriver(state);
  if (obstacles[0]) throw mistakeOf(snapshot, driver, obstacles[0]);

  const { slots, warnings, ignoredSettings } = state.rendered;
  for (const { message } of unwrittenAmong(slots, state.disabled)) {
    snapshot.problems.add(`${title}: ${message}`);
  }
  const disabled = state.disabled.map(({ message }) => message);
  for (const remark of [...warnings, ...ignoredSettings, ...disabled]) {
    snapshot.note(`${title}: ${remark}`);
  }
  snapshot.held.push(...held);
  const { cluster } = snapshot;
  const intents: Intent[] = [];
  const refused: KubeObject[] = [];
  const rollout = new RolloutPreview(snapshot, {
    resource: ceph.cephDrivers,
    instance: driver,
    spec: rolloutSpecOf(driver).spec,
    home: driver.metadata.namespace ?? '',
    driverNames: [driver.metadata.name],
  });
  await rollout.start(() => versionOf(steps));
  for (const step of rollout.gate ? admitted(steps, rollout.gate) : steps) {
    const intent = await snapshot.attempt(title, () =>
      Promise.resolve(intentOf(scope, driver, step)),
    );
    if (!intent) continue;
    const outcome =
      cluster && (await snapshot.attempt(titleOf(step.slot), () => dryRun(cluster, intent)));
    if (outcome || !cluster) intents.push({ ...intent, outcome });
    else if (intent.live) refused.push(intent.live);
  }
  await rollout.finish(intents);
  // A workload whose change the server refuses keeps the ConfigMap that it mounts.
  return intents.filter(
    ({ action, resource, live }) =>
      action !== 'prune' || !isMounted({ resource, ref: live.metadata }, refused),
  );
}

function intentOf(scope: Scope, driver: Driver, step: DriverStep): Intent | undefined {
  const { snapshot } = scope;
  const { resource, ref } = step.slot;
  switch (step.action) {
    case 'fail':
      throw step.error;
    case 'refuse':
      throw mistakeOf(snapshot, driver, step);
    case 'leave':
      snapshot.note(step.message);
      return undefined;
    case 'claim':
      if (scope.namespaces) return undefined;
      snapshot.note(
        `CSIDriver ${ref.name} names a Driver that is gone, and is taken over only if that Driver's namespace is watched; set OPERATOR_NAMESPACE and WATCH_NAMESPACE to be sure`,
      );
      return undefined;
    case 'prune':
      return { action: 'prune', resource, live: step.live };
    case 'apply': {
      if (resource === csiDrivers) scope.plannedCsiDrivers.set(ref.name, step.desired);
      // A Driver that does not exist has no UID to refer to, and an object has one controller.
      const { ownerReferences, ...unowned } = step.desired.metadata;
      const isUnowned = !snapshot.cluster || step.ownerReferences;
      const desired = isUnowned ? { ...step.desired, metadata: unowned } : step.desired;
      return { ...step, resource, desired };
    }
  }
}

/** The operator's complaint, placed at the Driver's field if the Driver is in a file. */
function mistakeOf(snapshot: ClusterSnapshot, driver: Driver, { reason, message }: Trouble): Error {
  const at = (path: string[], problem: string): Error =>
    snapshot.mistake(ceph.cephDrivers, driver.metadata, path, problem);
  return reason === 'ImageSetMissing'
    ? at(['spec', 'imageSet'], `${message}. You can also pass it with -f`)
    : at(reason === 'NameInUse' ? ['metadata', 'name'] : [], message);
}

function readerOf(scope: Scope): DriverReader {
  const { snapshot, settings, namespaces, plannedCsiDrivers } = scope;
  const { client, signal } = snapshot.cluster ?? {};
  return {
    settings,
    input: (resource, ref) => snapshot.find(resource, ref),
    live: (resource, ref) => snapshot.live(resource, ref),
    nodeCount: () => snapshot.nodeCount(),
    disabledIn: (namespace) => disabledIn(snapshot, namespace),
    csiDriver: (name) => plannedCsiDrivers.get(name) ?? snapshot.live(csiDrivers, { name }),
    watches: (namespace) => namespaces?.includes(namespace) ?? true,
    hasDriver: async (ref) => Boolean(await snapshot.find(ceph.cephDrivers, ref)),
    dryRun: ({ resource, ref }, patch) =>
      client?.patch(resource, ref, patch, { type: 'json', dryRun: true, signal }),
  };
}

/** The Driver's objects by the cluster alone, so that what the files change is not taken for a hold. */
async function renderUnedited(
  { snapshot, settings }: Scope,
  { metadata }: Driver,
): Promise<RenderedCephDriver | undefined> {
  const driver = await snapshot.live(ceph.cephDrivers, metadata);
  const reader = { settings, input: snapshot.live.bind(snapshot) };
  return driver && renderCephDriver((await readRenderFacts(reader, driver)).facts);
}

/** What the operator has noted as off. That holds for a whole namespace, and so for new objects too. */
async function disabledIn(
  snapshot: ClusterSnapshot,
  namespace: string,
): Promise<DisabledFeature[]> {
  const byKind = new Map<string, DisabledFeature>();
  for (const driver of await snapshot.listLive(ceph.cephDrivers, { namespace })) {
    const name = objectNames(driver.metadata.name).node;
    const bearer = await snapshot.live(daemonSets, { namespace, name });
    for (const feature of notesOf(driver, [bearer]).disabledFeatures)
      byKind.set(feature.kind, feature);
  }
  return [...byKind.values()];
}

/** A Driver needs the ConfigMap even while it is empty. */
async function sharedConfigIntent(
  snapshot: ClusterSnapshot,
  namespace: string,
  hasDriver: boolean,
): Promise<Intent | undefined> {
  const disabled = await disabledIn(snapshot, namespace);
  const reader: NamespaceReader = {
    sharedConfig: () => snapshot.live(configMaps, { namespace, name: ceph.SHARED_CONFIG }),
    list: async (resource) =>
      disabled.find(({ kind }) => kind === resource.kind) ?? snapshot.list(resource, namespace),
  };
  const state = await readProfileState(reader);
  // The operator adds its finalizer first, and only then a profile's entry.
  const profiles = state.profiles.map((it) =>
    it.metadata.deletionTimestamp
      ? it
      : { ...it, metadata: { ...it.metadata, finalizers: [PROFILE_FINALIZER] } },
  );
  const plan = planProfiles({ ...state, profiles });
  for (const { profile, status } of plan.steps) {
    if (status?.phase !== 'Failed') continue;
    const problem = `ClientProfile ${keyOf(profile)}: ${status.message}`;
    const path = ['spec', 'cephConnectionRef'];
    snapshot.problems.add(
      snapshot.mistake(ceph.clientProfiles, profile.metadata, path, problem).message,
    );
  }

  const live = await reader.sharedConfig();
  const before = live ?? { apiVersion: 'v1', kind: 'ConfigMap', ...emptyConfig(namespace) };
  const mappings = await reader.list(ceph.clientProfileMappings);
  let after = withProfiles(before, plan);
  if (Array.isArray(mappings)) {
    after = withMappings(after, { mappings, hadMappings: false, fieldManager: 'stowage' });
  }
  if (!live && !hasDriver && after === before) return undefined;
  const desired = { ...before, ...(after.data && { data: after.data }) };
  return { action: 'edit', resource: configMaps, live, desired };
}
