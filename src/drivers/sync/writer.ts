import { jsonEqual } from '../../base/json.js';
import { conflict } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import { storageClasses } from '../../kube/resources.js';
import { apply } from '../../runtime/apply.js';
import { handoverPatch } from './adoption.js';
import { defaultMarksOf, disownDefaultMarks, isDefaultClass } from './default-class.js';
import { withDefaultMarks, yieldDefault } from './default-class.js';
import { dryRunApply } from './dry-run-apply.js';
import { holderOf, ownerOf } from './ownership.js';
import { recreate } from './recreate.js';
import type { WriteStep } from './steps.js';

export interface Written {
  readonly action: 'Created' | 'Updated' | 'Recreated' | 'Adopted' | 'Unchanged';
  readonly object: KubeObject;
}

/** Carries out write steps in the cluster. Callers write only one StorageClass at a time. */
export class ObjectWriter {
  readonly #client: Client;
  /** From a class's deletion until its replacement exists, this holds the administrator's choice. */
  readonly #pendingClasses = new Map<string, KubeObject>();

  constructor(client: Client) {
    this.#client = client;
  }

  async write(step: WriteStep, signal: AbortSignal): Promise<Written> {
    const { action, resource, desired } = step;
    if (!step.live) return { action: 'Created', object: await this.#create(step, signal) };
    if (action === 'update') return this.#update(step, step.live, signal);

    let live = await this.#reread(step, step.live, signal);
    if (action === 'recreate') {
      const object = await recreate(this.#client, resource, {
        live,
        replacement: withDefaultMarks(desired, defaultMarksOf(live)),
        ...(resource === storageClasses && { pending: this.#pendingClasses }),
        create: () => this.#create(step, undefined),
        signal,
      });
      return { action: 'Recreated', object };
    }
    const handover = handoverPatch(live, desired);
    if (handover) {
      // If the server refuses the update, the object must stay its owner's as it is.
      await dryRunApply({ client: this.#client, signal }, { ...step, live });
      live = await this.#client.patch(resource, live.metadata, handover, { signal });
    }
    return { ...(await this.#update(step, live, signal)), action: 'Adopted' };
  }

  async #update(step: WriteStep, known: KubeObject, signal?: AbortSignal): Promise<Written> {
    const { resource, desired, exclusive, tolerated } = step;
    const isClass = resource === storageClasses;
    let live = known;
    const managedFields = isClass && disownDefaultMarks(live, this.#client.fieldManager);
    if (managedFields) {
      const patch = { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } };
      live = await this.#client.patch(resource, live.metadata, patch, { signal });
    }
    const options = { exclusive, tolerated, live, signal };
    const { action, object } = await apply(this.#client, resource, desired, options);
    if (isClass) this.#pendingClasses.delete(live.metadata.name);
    return { action: action === 'unchanged' ? 'Unchanged' : 'Updated', object };
  }

  async #create(step: WriteStep, signal: AbortSignal | undefined): Promise<KubeObject> {
    const { resource, desired } = step;
    if (resource === storageClasses) return this.#createClass(step, signal);
    return (await apply(this.#client, resource, desired, { live: undefined, signal })).object;
  }

  /** Another driver or process may make a default meanwhile, so this looks before and after. */
  async #createClass(step: WriteStep, signal: AbortSignal | undefined): Promise<KubeObject> {
    const { resource, outgoingClasses } = step;
    const { name } = step.desired.metadata;
    const pending = this.#pendingClasses.get(name);
    const checked = async (desired: KubeObject): Promise<KubeObject> => {
      if (pending || !isDefaultClass(desired)) return desired;
      const { items } = await this.#client.list(storageClasses, { signal });
      return yieldDefault(desired, [...this.#pendingClasses.values(), ...items], outgoingClasses);
    };
    const marks = defaultMarksOf(pending ?? step.desired);
    const desired = await checked(withDefaultMarks(step.desired, marks));
    let { object } = await apply(this.#client, resource, desired, { live: undefined, signal });
    this.#pendingClasses.delete(name);
    const confirmed = await checked(desired);
    if (confirmed !== desired) {
      const metadata = { uid: object.metadata.uid, annotations: defaultMarksOf(confirmed) };
      object = await this.#client.patch(resource, { name }, { metadata }, { signal });
    }
    // From now on the annotation is the administrator's.
    const unmarked = { ...step, desired: withDefaultMarks(desired, {}) };
    return (await this.#update(unmarked, object, signal)).object;
  }

  /** The plan's view may be from before another owner took the object. */
  async #reread(step: WriteStep, known: KubeObject, signal: AbortSignal): Promise<KubeObject> {
    const live = await this.#client.find(step.resource, known.metadata, { signal });
    const identity = (of: KubeObject): unknown => [of.metadata.uid, ownerOf(of), holderOf(of)];
    if (live && jsonEqual(identity(live), identity(known))) return live;
    throw conflict(`${step.resource.kind} "${known.metadata.name}" was replaced meanwhile`);
  }
}
