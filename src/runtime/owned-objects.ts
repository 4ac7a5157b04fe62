import { UserError } from '../base/errors.js';
import { conflict, isConflict } from '../kube/api-error.js';
import type { CallOptions, Client } from '../kube/client.js';
import { controllerOf, keyOf, type KubeObject } from '../kube/object.js';
import { resourceName, type Resource } from '../kube/resource.js';
import { apply, type ApplyOptions } from './apply.js';
import { Informer, type AnyInformer } from './informer.js';
import type { Runtime } from './runtime.js';
import { wakeOn, type Source } from './source.js';
import { TerminalError } from './terminal-error.js';

/** Holds the owner's kind, so that the caches need not hold every object of the cluster. */
const CONTROLLED_BY = 'stowage.dev/controlled-by';
const BY_CONTROLLER = 'controller-uid';

export type ApplyOwnedOptions = Omit<ApplyOptions<KubeObject>, 'live' | keyof CallOptions>;

export interface OwnedObjectsOptions {
  readonly owner: Resource;
  readonly owns: readonly Resource[];
  readonly namespace: string | undefined;
}

/** The objects that the objects of one kind control through owner references. */
export class OwnedObjects {
  readonly #client: Client;
  readonly #ownerKind: Resource;
  readonly #namespace: string | undefined;
  readonly #caches = new Map<string, AnyInformer>();

  constructor({ client, informers }: Runtime, { owner, owns, namespace }: OwnedObjectsOptions) {
    this.#client = client;
    this.#ownerKind = owner;
    this.#namespace = namespace;
    const labelSelector = `${CONTROLLED_BY}=${owner.kind}`;
    for (const resource of owns) {
      const cache = informers.get(resource, { namespace, labelSelector });
      cache.addIndex(BY_CONTROLLER, (it) => [controllerOf(it)?.uid ?? '']);
      this.#caches.set(resourceName(resource), cache);
    }
  }

  /** They wake an owner whenever one of its objects changes or goes. */
  sources(): Source[] {
    const { kind, namespaced } = this.#ownerKind;
    const keys = (object: KubeObject): string[] => {
      const controller = controllerOf(object);
      const namespace = namespaced ? object.metadata.namespace : undefined;
      return controller?.kind === kind ? [keyOf({ namespace, name: controller.name })] : [];
    };
    return [...this.#caches.values()].map(({ resource }) =>
      wakeOn(this.#cacheOf(resource), { keys }),
    );
  }

  list<T extends KubeObject>(owner: KubeObject, resource: Resource<T>): T[] {
    return this.#cacheOf(resource).byIndex(BY_CONTROLLER, owner.metadata.uid ?? '');
  }

  async apply<T extends KubeObject>(
    owner: KubeObject,
    resource: Resource<T>,
    object: T,
    options: ApplyOwnedOptions & CallOptions,
  ): Promise<T> {
    const cache = this.#cacheOf(resource);
    const desired = this.#ownedBy(owner, resource, object);
    const applyOver = async (live: T | undefined): Promise<T> => {
      if (live) await this.#checkOwnership(owner, resource, live, options.signal);
      const applied = await apply(this.#client, resource, desired, { ...options, live });
      return cache.remember(applied.object);
    };
    const cached = cache.get(desired.metadata);
    try {
      return await applyOver(cached);
    } catch (error) {
      if (!isConflict(error)) throw error;
      // An object that has lost its label is in no cache, and waiting would not bring it there.
      const { signal } = options;
      return applyOver(await this.#client.find(resource, desired.metadata, { signal }));
    }
  }

  #cacheOf<T extends KubeObject>(resource: Resource<T>): Informer<T> {
    const cache = this.#caches.get(resourceName(resource));
    if (cache instanceof Informer) return cache as Informer<T>;
    throw new Error(`add ${resourceName(resource)} to the controller's "owns"`);
  }

  #ownedBy<T extends KubeObject>(owner: KubeObject, resource: Resource<T>, object: T): T {
    const { apiVersion, kind, namespaced } = this.#ownerKind;
    const { name, uid = '' } = owner.metadata;
    const { metadata } = object;
    const namespace = resource.namespaced
      ? (metadata.namespace ?? owner.metadata.namespace)
      : undefined;
    if (namespaced && namespace !== owner.metadata.namespace) {
      throw new TerminalError(
        `a ${kind} cannot own the ${resource.kind} ${keyOf({ ...metadata, namespace })}, which is outside its namespace; use apply, and delete it in finalize`,
        { reason: 'InvalidOwner' },
      );
    }
    if (namespace && this.#namespace && namespace !== this.#namespace) {
      throw new TerminalError(
        `the ${resource.kind} ${keyOf(object)} is outside the namespace that this controller watches, so a change to it would go unnoticed`,
        { reason: 'InvalidOwner' },
      );
    }
    const others = metadata.ownerReferences?.filter((it) => it.uid !== uid) ?? [];
    const ownerReferences = [...others, { apiVersion, kind, name, uid, controller: true }];
    const labels = { ...metadata.labels, [CONTROLLED_BY]: kind };
    return { ...object, metadata: { ...metadata, namespace, labels, ownerReferences } };
  }

  /** An object is ours if it names the owner, or if it has our label and no controller at all. */
  async #checkOwnership(
    owner: KubeObject,
    resource: Resource,
    live: KubeObject,
    signal: AbortSignal | undefined,
  ): Promise<void> {
    const { kind } = this.#ownerKind;
    const controller = controllerOf(live);
    if (controller && controller.uid === owner.metadata.uid) return;
    if (controller || live.metadata.labels?.[CONTROLLED_BY] !== kind) {
      const whose = controller
        ? `is controlled by the ${controller.kind} ${controller.name}`
        : `does not belong to this ${kind}`;
      throw new UserError(
        `${resource.kind} ${keyOf(live)} exists and ${whose}; delete or rename one of them`,
      );
    }
    // `kubectl delete --cascade=orphan` removes the reference, and the cached owner may not show why.
    const current = await this.#client.find(this.#ownerKind, owner.metadata, { signal });
    if (
      !current ||
      current.metadata.uid !== owner.metadata.uid ||
      current.metadata.deletionTimestamp
    ) {
      throw conflict(`${kind} ${keyOf(owner)} was deleted meanwhile`);
    }
  }
}
