import { ApiError, conflict } from '../../kube/api-error.js';
import type { Client } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { csiDrivers, storageClasses } from '../../kube/resources.js';
import { apply } from '../../runtime/apply.js';
import { handoverPatch } from './adoption.js';
import { annotated, planObject, unknownFieldsOf, type ObjectPlan, type PlanInput } from './plan.js';
import { needsRecreation, recreate } from './recreate.js';
import type { RenderedDocument } from '../manifests/render.js';
import { declined, defaultMarksOf, disownDefaultMarks, saysDefault } from './default-class.js';

export interface WriteRequest extends Omit<PlanInput, 'unknownFields'> {
  readonly document: RenderedDocument;
  /** The document's kind, in the version that the cluster serves. */
  readonly resource: Resource;
  /** Whether `live` is someone else's so far. */
  readonly isAdoption: boolean;
  readonly outgoingClasses?: readonly string[] | undefined;
  readonly signal: AbortSignal;
}

export interface Written {
  readonly action: 'Created' | 'Updated' | 'Recreated' | 'Adopted' | 'Unchanged';
  readonly object: KubeObject;
}

type Attempt = WriteRequest & PlanInput;

/** A driver works without these, so a server that is too old for them is no failure. */
export const newerCsiDriverField =
  /\.spec\.(nodeAllocatableUpdatePeriodSeconds|serviceAccountTokenInSecrets): field not declared in schema/;
const VERSION_LIFETIME_MS = 10 * 60_000;

/** Writes objects whose ownership is settled. Callers write only one StorageClass at a time. */
export class ObjectWriter {
  readonly #client: Client;
  /** By class: the administrator's choice, from its deletion until its replacement exists. */
  readonly #pendingClasses = new Map<string, KubeObject>();
  #version: { readonly text: string; readonly readAt: number } | undefined;

  constructor(client: Client) {
    this.#client = client;
  }

  async write(request: WriteRequest): Promise<Written> {
    const { resource, signal } = request;
    if (resource !== csiDrivers) return this.#write(request);
    const noted = unknownFieldsOf(request.live);
    let unknownFields =
      noted && noted.serverVersion === (await this.#serverVersion(signal)) ? noted : undefined;
    let { live } = request;
    for (;;) {
      try {
        return await this.#write({ ...request, live, unknownFields });
      } catch (error) {
        const field = error instanceof ApiError && newerCsiDriverField.exec(error.message)?.[1];
        const fields = unknownFields?.fields ?? [];
        if (!field || fields.includes(field)) throw error;
        unknownFields = {
          serverVersion: await this.#serverVersion(signal),
          fields: [...fields, field].sort(),
        };
        // The attempt may have moved its version on.
        if (live) live = await this.#reread(resource, live, signal);
      }
    }
  }

  async #write(attempt: Attempt): Promise<Written> {
    const { resource, isAdoption, signal } = attempt;
    let { live } = attempt;
    if (!live) return { action: 'Created', object: await this.#create(attempt) };
    const { desired } = plan(attempt);
    const handover = isAdoption && handoverPatch(live, desired);
    if (handover) live = await this.#client.patch(resource, live.metadata, handover, { signal });
    try {
      const written = await this.#update(attempt, live);
      if (resource === storageClasses) this.#pendingClasses.delete(live.metadata.name);
      return isAdoption ? { ...written, action: 'Adopted' } : written;
    } catch (error) {
      if (!needsRecreation(error, desired, live)) throw error;
      return { action: 'Recreated', object: await this.#recreate(attempt, live) };
    }
  }

  async #update(attempt: Attempt, known: KubeObject): Promise<Written> {
    const { resource, signal } = attempt;
    let live = known;
    const managedFields =
      resource === storageClasses && disownDefaultMarks(live, this.#client.fieldManager);
    if (managedFields) {
      const patch = { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } };
      live = await this.#client.patch(resource, live.metadata, patch, { signal });
    }
    const { desired, ...exclusiveFields } = plan({ ...attempt, live });
    const { action, object } = await apply(this.#client, resource, desired, {
      ...exclusiveFields,
      live,
      signal,
    });
    return { action: action === 'unchanged' ? 'Unchanged' : 'Updated', object };
  }

  async #create(attempt: Attempt): Promise<KubeObject> {
    if (attempt.resource === storageClasses) return this.#createClass(attempt);
    const { resource, signal } = attempt;
    const { desired } = plan({ ...attempt, live: undefined });
    return (await apply(this.#client, resource, desired, { live: undefined, signal })).object;
  }

  async #createClass(attempt: Attempt): Promise<KubeObject> {
    const { resource, signal, document } = attempt;
    const { name } = document.object.metadata;
    const carried = this.#pendingClasses.get(name);
    let marks = defaultMarksOf(carried ?? document.object);
    const isContested = async (): Promise<boolean> =>
      !carried && saysDefault(marks) && (await this.#hasOtherDefault(name, attempt));
    if (await isContested()) marks = declined(marks);
    const desired = annotated(plan({ ...attempt, live: document.object }).desired, marks);
    let { object } = await apply(this.#client, resource, desired, { live: undefined, signal });
    this.#pendingClasses.delete(name);
    // Another process may have made a default in the same moment.
    if (await isContested()) {
      const patch = { metadata: { uid: object.metadata.uid, annotations: declined(marks) } };
      object = await this.#client.patch(resource, { name }, patch, { signal });
    }
    return (await this.#update(attempt, object)).object;
  }

  async #hasOtherDefault(name: string, { outgoingClasses, signal }: Attempt): Promise<boolean> {
    const { items } = await this.#client.list(storageClasses, { signal });
    return [...this.#pendingClasses.values(), ...items]
      .filter(({ metadata }) => metadata.name !== name && !outgoingClasses?.includes(metadata.name))
      .some((other) => saysDefault(defaultMarksOf(other)));
  }

  async #recreate(attempt: Attempt, known: KubeObject): Promise<KubeObject> {
    const { resource, signal } = attempt;
    const live = await this.#reread(resource, known, signal);
    return recreate(this.#client, resource, {
      live,
      replacement: annotated(plan({ ...attempt, live }).desired, defaultMarksOf(live)),
      ...(resource === storageClasses && { pending: this.#pendingClasses }),
      create: () => this.#create({ ...attempt, signal: new AbortController().signal }),
      signal,
    });
  }

  async #reread(resource: Resource, known: KubeObject, signal: AbortSignal): Promise<KubeObject> {
    const live = await this.#client.find(resource, known.metadata, { signal });
    if (live && live.metadata.uid === known.metadata.uid) return live;
    throw conflict(`${resource.kind} "${known.metadata.name}" was replaced meanwhile`);
  }

  async #serverVersion(signal: AbortSignal): Promise<string> {
    const now = this.#client.clock.monotonic();
    if (!this.#version || now - this.#version.readAt > VERSION_LIFETIME_MS) {
      const { gitVersion } = await this.#client.request<{ gitVersion: string }>({
        path: '/version',
        signal,
      });
      this.#version = { text: gitVersion, readAt: now };
    }
    return this.#version.text;
  }
}

function plan(attempt: Attempt): ObjectPlan {
  const planned = planObject(attempt.document, attempt);
  return { ...planned, desired: { ...planned.desired, apiVersion: attempt.resource.apiVersion } };
}
