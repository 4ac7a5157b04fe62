import { notesOf } from './driver/notes.js';
import { planSlot } from './driver/plan.js';
import { Takeover } from './driver/takeover.js';
import { objectsDespite, whyDefaultsAreUnknown, type DisabledFeature } from './optional-kinds.js';
import { withMappings } from './profiles/plan-mappings.js';
import { planProfiles, PROFILE_FINALIZER, withProfiles } from './profiles/plan-profiles.js';
import { objectNames } from './render/context.js';
import { claimantOf } from './render/csi-driver.js';
import { renderCephDriver, type RenderedCephDriver, type Slot } from './render/driver.js';
import * as ceph from './resources.js';
import type { Driver, OperatorConfig } from './schema/driver.js';
import {
  cephSettingsFrom,
  DEFAULT_CONFIG_NAME,
  namespacesOf,
  type CephSettings,
} from './settings.js';
import { emptyConfig } from './shared-config.js';
import type { Environment } from '../drivers/manifests/render.js';
import { keyOf, type KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { configMaps, csiDrivers, daemonSets } from '../kube/resources.js';
import type { Intent } from '../preview/intent.js';
import type { ClusterSnapshot } from '../preview/cluster-snapshot.js';

interface Scope {
  readonly snapshot: ClusterSnapshot;
  readonly settings: CephSettings;
  readonly config: OperatorConfig | undefined;
  /** The Driver that has each CSIDriver's name so far. */
  readonly claims: Map<string, string>;
}

/** What the Ceph kinds call for. Unless the environment names namespaces, all are looked at. */
export async function cephIntents(
  snapshot: ClusterSnapshot,
  environment: Environment,
): Promise<Intent[]> {
  let settings = cephSettingsFrom(environment, snapshot.namespace);
  const isBounded = Boolean(environment.OPERATOR_NAMESPACE || environment.WATCH_NAMESPACE);
  const watched: (string | undefined)[] = isBounded ? namespacesOf(settings) : [undefined];
  const list = async <T extends KubeObject>(resource: Resource<T>): Promise<T[]> =>
    (await Promise.all(watched.map((namespace) => snapshot.list(resource, namespace)))).flat();
  for (const { object, resource } of ceph.cephResources.flatMap((kind) => snapshot.unused(kind))) {
    if (!isBounded || watched.includes(object.metadata.namespace)) continue;
    snapshot.note(
      `${resource.kind} ${keyOf(object)} is passed over: WATCH_NAMESPACE lacks its namespace`,
    );
  }

  const configs = await list(ceph.operatorConfigs);
  const name = settings.operatorConfigName ?? DEFAULT_CONFIG_NAME;
  const [only, second] = configs.filter(({ metadata }) => metadata.name === name);
  if (!isBounded && only?.metadata.namespace && !second) {
    settings = { ...settings, operatorNamespace: only.metadata.namespace };
  }
  const configKey = keyOf({ namespace: settings.operatorNamespace, name });
  for (const other of configs.filter((it) => keyOf(it) !== configKey)) {
    snapshot.note(
      `OperatorConfig ${keyOf(other)} has no effect: OPERATOR_NAMESPACE and OPERATOR_CONFIG_NAME name ${configKey}`,
    );
  }
  const config = configs.find((it) => keyOf(it) === configKey);
  const scope: Scope = { snapshot, settings, config, claims: new Map() };

  const drivers = (await list(ceph.cephDrivers)).filter((it) => !it.metadata.deletionTimestamp);
  const intents: Intent[] = [];
  for (const driver of drivers) {
    const title = `Driver ${keyOf(driver)}`;
    intents.push(...((await snapshot.attempt(title, () => slotIntents(scope, driver))) ?? []));
  }
  const users = [
    ...drivers,
    ...(await list(ceph.clientProfiles)),
    ...(await list(ceph.clientProfileMappings)),
  ];
  for (const namespace of new Set(users.map(({ metadata }) => metadata.namespace ?? ''))) {
    const title = `ConfigMap ${namespace}/${ceph.SHARED_CONFIG}`;
    const intent = await snapshot.attempt(title, () => sharedConfigIntent(snapshot, namespace));
    if (intent) intents.push(intent);
  }
  return intents;
}

async function slotIntents(scope: Scope, driver: Driver): Promise<Intent[]> {
  const { snapshot, settings, config } = scope;
  const title = `Driver ${keyOf(driver)}`;
  const defaults = config?.spec?.driverSpecDefaults;
  const imageSet = async (
    namespace?: string,
    name?: string,
  ): Promise<Record<string, string> | undefined> => {
    if (!name) return undefined;
    const found = await snapshot.find(configMaps, { namespace, name });
    if (found) return found.data;
    const problem = `the image set ConfigMap ${namespace}/${name} is missing; pass it with -f, or remove imageSet`;
    throw snapshot.mistake(ceph.cephDrivers, driver.metadata, ['spec', 'imageSet'], problem);
  };
  const disabled = await disabledIn(snapshot, driver.metadata.namespace);
  const unknown = whyDefaultsAreUnknown(disabled.values());
  if (unknown) throw new Error(unknown);
  await requireClaim(scope, driver);
  const rendered = renderCephDriver({
    driver,
    defaults,
    defaultImages: await imageSet(settings.operatorNamespace, defaults?.imageSet?.name),
    images: await imageSet(driver.metadata.namespace, driver.spec?.imageSet?.name),
    nodeCount: await snapshot.nodeCount(),
    serviceAccountPrefix: settings.serviceAccountPrefix,
  });
  const found = new Map<Slot, KubeObject | undefined>();
  for (const slot of rendered.slots) {
    await snapshot.attempt(title, async () =>
      found.set(slot, await snapshot.live(slot.resource, slot.ref)),
    );
  }
  const slots = [...found.keys()].filter((it) => !disabled.has(it.resource.kind));
  const { warnings, ignoredSettings } = rendered;
  for (const remark of [
    ...warnings,
    ...ignoredSettings,
    ...[...disabled.values()].map((it) => it.message),
  ]) {
    snapshot.note(`${title}: ${remark}`);
  }
  const { cluster } = snapshot;
  const facts = { driver, rendered, live: found, unedited: await renderUnedited(scope, driver) };
  const takeover = cluster && new Takeover(facts, cluster.client, { signal: cluster.signal });

  const intents: Intent[] = [];
  for (const slot of slots) {
    await snapshot.attempt(title, async () => {
      const { resource } = slot;
      const live = found.get(slot);
      const plan = planSlot(slot, live, driver);
      if (plan.action === 'refuse') {
        throw snapshot.mistake(ceph.cephDrivers, driver.metadata, [], plan.message);
      }
      if (plan.action === 'none' && plan.clash) snapshot.note(plan.clash);
      if (plan.action === 'delete' && live) intents.push({ action: 'prune', resource, live });
      if (plan.action !== 'apply') return;
      const kept = (await takeover?.keep(slot, plan.desired)) ?? {
        desired: plan.desired,
        held: [],
      };
      snapshot.held.push(...kept.held);
      if (!kept.desired) return;
      // A Driver that does not exist has no UID to refer to, and an object has one controller.
      const { ownerReferences, ...unowned } = kept.desired.metadata;
      const isUnowned = !snapshot.cluster || plan.ownerReferences;
      const desired = isUnowned ? { ...kept.desired, metadata: unowned } : kept.desired;
      intents.push({ ...plan, resource, live, desired });
    });
  }
  return intents;
}

/** What the operator has noted as off. That holds for a whole namespace, and so for new objects too. */
async function disabledIn(
  snapshot: ClusterSnapshot,
  namespace?: string,
): Promise<Map<string, DisabledFeature>> {
  const byKind = new Map<string, DisabledFeature>();
  for (const driver of await snapshot.listLive(ceph.cephDrivers, { namespace })) {
    const name = objectNames(driver.metadata.name).node;
    const { disabledFeatures } = notesOf(driver, [
      await snapshot.live(daemonSets, { namespace, name }),
    ]);
    for (const feature of disabledFeatures) byKind.set(feature.kind, feature);
  }
  return byKind;
}

/** The Driver's objects by the cluster alone, so that what the files change is not taken for a hold. */
async function renderUnedited(
  { snapshot, settings }: Scope,
  { metadata }: Driver,
): Promise<RenderedCephDriver | undefined> {
  const driver = await snapshot.live(ceph.cephDrivers, metadata);
  if (!driver) return undefined;
  const {
    operatorNamespace,
    operatorConfigName = DEFAULT_CONFIG_NAME,
    serviceAccountPrefix,
  } = settings;
  const config = await snapshot.live(ceph.operatorConfigs, {
    namespace: operatorNamespace,
    name: operatorConfigName,
  });
  const defaults = config?.spec?.driverSpecDefaults;
  const imageSet = async (
    namespace?: string,
    name?: string,
  ): Promise<Record<string, string> | undefined> =>
    name ? (await snapshot.live(configMaps, { namespace, name }))?.data : undefined;
  return renderCephDriver({
    driver,
    defaults,
    defaultImages: await imageSet(operatorNamespace, defaults?.imageSet?.name),
    images: await imageSet(metadata.namespace, driver.spec?.imageSet?.name),
    serviceAccountPrefix,
  });
}

async function requireClaim({ snapshot, claims }: Scope, driver: Driver): Promise<void> {
  const { name } = driver.metadata;
  const refuse = (why: string): Error =>
    snapshot.mistake(
      ceph.cephDrivers,
      driver.metadata,
      ['metadata', 'name'],
      `CSIDriver ${name} ${why}`,
    );
  const live = await snapshot.live(csiDrivers, { name });
  const claimant = live && claimantOf(live);
  if (live && !claimant) throw refuse('exists and names no Driver; hand it over, or delete it');
  const isHeld = claimant && (await snapshot.find(ceph.cephDrivers, claimant));
  const holder = isHeld ? keyOf(claimant) : (claims.get(name) ?? keyOf(driver));
  if (holder !== keyOf(driver)) throw refuse(`belongs to the Driver ${holder}; use another prefix`);
  claims.set(name, holder);
}

async function sharedConfigIntent(snapshot: ClusterSnapshot, namespace: string): Promise<Intent> {
  const live = await snapshot.live(configMaps, { namespace, name: ceph.SHARED_CONFIG });
  const disabled = await disabledIn(snapshot, namespace);
  const isOff = ({ kind }: Resource): boolean => disabled.has(kind);
  const replicationsOff = disabled.get(ceph.clientProfileReplications.kind);
  // The operator adds its finalizer first, and only then a profile's entry.
  const profiles = (await snapshot.list(ceph.clientProfiles, namespace)).map((it) =>
    it.metadata.deletionTimestamp
      ? it
      : { ...it, metadata: { ...it.metadata, finalizers: [PROFILE_FINALIZER] } },
  );
  const state = {
    config: live,
    profiles,
    connections: await snapshot.list(ceph.cephConnections, namespace),
    replications: replicationsOff
      ? objectsDespite(replicationsOff)
      : await snapshot.list(ceph.clientProfileReplications, namespace),
  };
  const plan = planProfiles(state, () => ![ceph.clientProfiles, ceph.cephConnections].some(isOff));
  for (const { profile, status } of plan.steps) {
    if (status?.phase !== 'Failed') continue;
    const problem = `ClientProfile ${keyOf(profile)}: ${status.message}`;
    const path = ['spec', 'cephConnectionRef'];
    snapshot.problems.add(
      snapshot.mistake(ceph.clientProfiles, profile.metadata, path, problem).message,
    );
  }
  const before = live ?? { apiVersion: 'v1', kind: 'ConfigMap', ...emptyConfig(namespace) };
  const withEntries = withProfiles(before, plan);
  const { data } = isOff(ceph.clientProfileMappings)
    ? withEntries
    : withMappings(withEntries, {
        mappings: await snapshot.list(ceph.clientProfileMappings, namespace),
        hadMappings: false,
        fieldManager: 'stowage',
      });
  const desired = { ...before, ...(data && { data }) };
  return { action: 'edit', resource: configMaps, live, desired };
}
