import { messageOf } from '../../base/errors.js';
import type { Rollouts } from '../../drivers/rollout/rollouts.js';
import { settingsOf } from '../../drivers/rollout/settings.js';
import type { RolloutPass } from '../../drivers/rollout/staged-rollout.js';
import { reasonForFailure, type Fights } from '../../drivers/sync/fights.js';
import { isConflict } from '../../kube/api-error.js';
import type { CallOptions, Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  deployments,
  nodes,
  serviceAccounts,
  type CSIDriver,
} from '../../kube/resources.js';
import { apply } from '../../runtime/apply.js';
import { withVersion } from '../../runtime/guarded-write.js';
import type { CephCaches } from '../caches.js';
import {
  disabledFeature,
  isMissingPermission,
  isOptional,
  type DisabledFeature,
} from '../optional-kinds.js';
import { objectNames } from '../render/context.js';
import { CLAIM_ANNOTATION, claimOf } from '../render/csi-driver.js';
import type { Slot } from '../render/driver.js';
import { cephDrivers, SHARED_CONFIG } from '../resources.js';
import type { Driver } from '../schema/driver.js';
import { plainOwner } from '../shared-config-owners.js';
import type { SharedConfig } from '../shared-config.js';
import type { CsiDrivers } from './csi-drivers.js';
import type { Trouble } from './notes.js';
import { isMounted, planCephDriver, unwrittenAmong } from './plan-driver.js';
import { accountOf, isOwnedBy, titleOf, type CephWorkload, type DriverStep } from './plan-slot.js';
import { admitted, rolloutSpecOf, versionOf } from './rollout.js';
import { readDriverState, type DriverReader } from './state.js';
import type { Findings } from './status.js';

export interface PassTools {
  readonly client: Client;
  readonly caches: CephCaches;
  readonly csiDrivers: CsiDrivers;
  readonly sharedConfig: SharedConfig;
  readonly rollouts: Rollouts;
}

/** Reads one Driver's state, plans, and carries the plan out. It runs once. */
export class DriverPass {
  readonly #tools: PassTools;
  readonly #driver: Driver;
  readonly #fights: Fights;
  readonly #namespace: string;
  readonly #call: CallOptions & { readonly signal: AbortSignal };
  readonly #troubles: Trouble[] = [];
  /** The cache still shows these. */
  readonly #deletedUids = new Set<string | undefined>();
  /** The optional kinds that RBAC did not let us write. */
  readonly #unwritable = new Map<string, DisabledFeature>();
  /** The CSIDriver, after a `claim` step has changed it. */
  #claimed: KubeObject | undefined;
  #conflict: Error | undefined;
  #isRetried = false;
  #isWorkloadRefused = false;

  constructor(tools: PassTools, driver: Driver, fights: Fights, signal: AbortSignal) {
    this.#fights = fights;
    this.#tools = tools;
    this.#driver = driver;
    this.#namespace = driver.metadata.namespace ?? '';
    this.#call = { signal };
  }

  /** No watch tells when that permission is granted. */
  get lacksWritePermission(): boolean {
    return this.#unwritable.size > 0;
  }

  /** `undefined` if the Driver turns out to be going. Throws a conflict if a cache was behind. */
  async run(): Promise<Findings | undefined> {
    const state = await readDriverState(this.#reader(), this.#driver);
    const { obstacles, steps, held } = planCephDriver(state);
    this.#troubles.push(...obstacles);
    let stage: RolloutPass | undefined;
    if (obstacles.length === 0) {
      if (this.#wouldAcquire(steps) && (await this.#isGoing())) return undefined;
      stage = await this.#startRollout(steps, [...state.live.values()]);
      await this.#write(stage ? admitted(steps, stage.gate) : steps);
    }
    this.#call.signal.throwIfAborted();
    if (this.#conflict) throw this.#conflict;
    const rollout = await stage?.advance(this.#workloads(), !this.#isWorkloadRefused);

    const { slots, warnings, ignoredSettings } = state.rendered;
    const disabled = [...state.disabled, ...this.#unwritable.values()];
    this.#troubles.push(...unwrittenAmong(slots, disabled));
    const namespace = this.#namespace;
    const existing = this.#tools.caches.of(serviceAccounts, namespace);
    const accounts = new Set(slots.flatMap(({ object }) => accountOf(object) ?? []));
    return {
      workloads: this.#workloads(),
      troubles: [
        // Writes end in any order, and the status must not follow that.
        ...this.#troubles.sort((a, b) => (a.message < b.message ? -1 : 1)),
        ...warnings.map((message) => ({ reason: 'InvalidSetting', message })),
      ],
      notices: steps.flatMap((step) => (step.action === 'leave' ? step : [])),
      missing: [...accounts]
        // Nothing is known to be missing where RBAC does not let us look.
        .filter((name) => existing.synced && !existing.get({ namespace, name }))
        .map((name) => `ServiceAccount ${namespace}/${name}`),
      ignoredSettings,
      held: held.toSorted(),
      disabledFeatures: disabled.sort((a, b) => (a.kind < b.kind ? -1 : 1)),
      rollout: rollout?.status,
      isRetried: this.#isRetried || rollout?.isRetried === true,
      requeueAfterMs: rollout?.requeueAfterMs,
    };
  }

  async #startRollout(
    steps: readonly DriverStep[],
    found: readonly (KubeObject | undefined)[],
  ): Promise<RolloutPass | undefined> {
    const { rollouts } = this.#tools;
    const [instance, namespace, { signal }] = [this.#driver, this.#namespace, this.#call];
    const live = found.filter((it) => it !== undefined);
    const settings = settingsOf(rolloutSpecOf(instance).spec);
    if (!settings) {
      await rollouts.end(instance, { namespace, live }, signal);
      return undefined;
    }
    const subject = {
      ...{ instance, settings, driverNames: [instance.metadata.name], desired: versionOf(steps) },
      readLive: () => Promise.resolve(live),
    };
    return rollouts.of(instance, namespace).start(subject, signal);
  }

  #reader(): DriverReader {
    const { client, caches } = this.#tools;
    return {
      settings: caches.settings,
      input: (resource, ref) => caches.get(resource, ref),
      live: (resource, ref) => caches.get(resource, ref),
      nodeCount: () => caches.of(nodes).size,
      disabledIn: (namespace) => caches.disabledIn(namespace),
      csiDriver: (name) => this.#tools.csiDrivers.get(name),
      watches: (namespace) => caches.namespaces.includes(namespace),
      hasDriver: async (ref) =>
        Boolean(caches.get(cephDrivers, ref) ?? (await client.find(cephDrivers, ref, this.#call))),
      dryRun: ({ resource, ref }, patch) =>
        client.patch(resource, ref, patch, { ...this.#call, type: 'json', dryRun: true }),
    };
  }

  /** Whether the pass would create or adopt something, and so might undo the garbage collector's work. */
  #wouldAcquire(steps: readonly DriverStep[]): boolean {
    const { caches } = this.#tools;
    const shared = caches.get(configMaps, { namespace: this.#namespace, name: SHARED_CONFIG });
    return (
      !isOwnedBy(shared, this.#driver) ||
      steps.some(
        (step) =>
          step.action === 'apply' &&
          (step.slot.resource.namespaced ? !isOwnedBy(step.live, this.#driver) : !step.live),
      )
    );
  }

  /** The watch of Drivers can lag behind the watches of their objects. */
  async #isGoing(): Promise<boolean> {
    const { metadata } = this.#driver;
    const now = (await this.#tools.client.find(cephDrivers, metadata, this.#call))?.metadata;
    return now?.uid !== metadata.uid || now?.deletionTimestamp !== undefined;
  }

  async #write(steps: readonly DriverStep[]): Promise<void> {
    const carryOut = (step: DriverStep): Promise<void> =>
      this.#attempt(step.slot, () => this.#carryOut(step));
    for (const step of steps.filter(({ slot }) => slot.resource === csiDrivers)) {
      await carryOut(step);
      // Someone else may have taken the name just now. Without the claim, nothing may be written.
      if (this.#conflict || (step.action === 'claim' && !this.#claimed)) return;
    }

    const owner = plainOwner(cephDrivers, this.#driver);
    const ref = { namespace: this.#namespace, name: SHARED_CONFIG };
    const shared = this.#attempt({ resource: configMaps, ref }, () =>
      this.#tools.sharedConfig.addOwner(this.#namespace, owner, this.#call.signal),
    );
    const own = steps.filter(({ slot }) => slot.resource.namespaced);
    const prunes = own.filter(({ action }) => action === 'prune');
    await Promise.all(own.filter(({ action }) => action !== 'prune').map(carryOut));
    await Promise.all(prunes.filter(({ slot }) => slot.resource !== configMaps).map(carryOut));
    await Promise.all(prunes.filter(({ slot }) => slot.resource === configMaps).map(carryOut));
    await shared;
  }

  /** One failure holds up no other object. */
  async #attempt(slot: Slot, write: () => Promise<void>): Promise<void> {
    const { resource } = slot;
    try {
      await write();
    } catch (error) {
      if (isOptional(resource) && isMissingPermission(error)) {
        this.#unwritable.set(resource.kind, disabledFeature(resource, 'create, patch and delete'));
        return;
      }
      const reason = reasonForFailure(error);
      const message = (reason === 'SyncError' ? `${titleOf(slot)}: ` : '') + messageOf(error);
      if (error instanceof Error && isConflict(error)) this.#conflict = error;
      else this.#troubles.push({ reason, message });
      this.#isRetried = true;
      this.#noteRefusal(slot);
    }
  }

  #noteRefusal({ resource }: Slot): void {
    if (resource === daemonSets || resource === deployments) this.#isWorkloadRefused = true;
  }

  async #carryOut(step: DriverStep): Promise<void> {
    const { client, caches } = this.#tools;
    const { resource, ref } = step.slot;
    const cache = caches.of(resource, ref.namespace);
    const patchMetadata = async (live: KubeObject, metadata: object): Promise<KubeObject> =>
      cache.remember(
        await client.patch(resource, ref, withVersion(live, { metadata }), this.#call),
      );
    switch (step.action) {
      case 'leave':
        return;
      case 'fail':
        throw step.error;
      case 'refuse':
        this.#noteRefusal(step.slot);
        this.#troubles.push({ reason: step.reason, message: step.message });
        return;
      case 'claim':
        this.#claimed = await patchMetadata(step.live, {
          annotations: { [CLAIM_ANNOTATION]: claimOf(this.#driver.metadata) },
        });
        return;
      case 'prune': {
        // The plan counted on the writes of the workloads, and one may have failed.
        if (isMounted(step.slot, this.#workloads())) return;
        const { uid, resourceVersion } = step.live.metadata;
        await client.delete(resource, ref, { ...this.#call, uid, resourceVersion });
        this.#deletedUids.add(uid);
        return;
      }
      case 'apply': {
        const { desired, exclusive, tolerated, ownerReferences } = step;
        const write = async (): Promise<KubeObject> => {
          if (resource === csiDrivers) {
            const checked = (this.#claimed ?? step.live) as CSIDriver | undefined;
            return this.#tools.csiDrivers.write(desired as CSIDriver, checked, this.#call);
          }
          let { live } = step;
          if (live && ownerReferences) live = await patchMetadata(live, { ownerReferences });
          const options = { ...this.#call, live, exclusive, tolerated };
          return cache.remember((await apply(client, resource, desired, options)).object);
        };
        await this.#fights.guard({ ...step, resource }, write, this.#call.signal);
      }
    }
  }

  #workloads(): CephWorkload[] {
    const { caches } = this.#tools;
    const { controller, node, addons } = objectNames(this.#driver.metadata.name);
    const namespace = this.#namespace;
    return [
      caches.get(deployments, { namespace, name: controller }),
      caches.get(daemonSets, { namespace, name: node }),
      caches.get(daemonSets, { namespace, name: addons }),
    ]
      .flatMap((workload) => (workload && isOwnedBy(workload, this.#driver) ? workload : []))
      .filter(({ metadata }) => !this.#deletedUids.has(metadata.uid));
  }
}
