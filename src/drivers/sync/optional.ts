import { backoffDelay } from '../../base/backoff.js';
import { sleep } from '../../base/clock.js';
import { messageOf, UserError } from '../../base/errors.js';
import { linkSignals, whenAborted } from '../../base/signals.js';
import { ApiError, isNotFound } from '../../kube/api-error.js';
import type { KubeObject } from '../../kube/object.js';
import { defineResource, resourceName, type Resource } from '../../kube/resource.js';
import {
  customResourceDefinitions,
  volumeAttributesClasses,
  type CustomResourceDefinition,
} from '../../kube/resources.js';
import type { Change } from '../../runtime/cache.js';
import type { AnyInformer, Failure, Informer } from '../../runtime/informer.js';
import type { Runtime } from '../../runtime/runtime.js';
import { SharedRun } from '../../runtime/shared-run.js';
import { Waiters } from '../../runtime/waiters.js';
import type { DriverKind } from '../manifests/kinds.js';
import { ownedSelector } from './ownership.js';

const retries = { initialMs: 100, maxMs: 30_000 };
/** A built-in kind comes with an upgrade of the cluster, of which no watch tells. */
const REDISCOVERY_MS = 5 * 60_000;

/** The owned objects of a kind that may come and go. Counts as synced when the CRD is not installed. */
export class OptionalInformer implements AnyInformer {
  readonly resource: Resource;
  readonly #runtime: Runtime;
  readonly #versions: readonly Resource[];
  readonly #definition: Informer<CustomResourceDefinition> | undefined;
  readonly #onPresence: () => void;
  readonly #listeners = new Set<(change: Change<KubeObject>) => void>();
  readonly #waiters = new Waiters();
  readonly #shared = new SharedRun(
    (signal) => Promise.all([this.#definition?.run(signal), this.#follow(signal)]),
    () => {
      this.#current = undefined;
      this.#synced = false;
    },
  );
  #current: Informer<KubeObject> | undefined;
  #synced = false;

  /** @param onPresence Called when the kind has come or gone. */
  constructor(runtime: Runtime, { resource, versions }: DriverKind, onPresence: () => void) {
    this.resource = resource;
    this.#runtime = runtime;
    this.#versions = versions.map((version) => defineResource({ ...resource, version }));
    this.#onPresence = onPresence;
    const options = {
      fieldSelector: `metadata.name=${resourceName(resource)}`,
      trim: withoutSchemas,
    };
    this.#definition =
      resource === volumeAttributesClasses
        ? undefined
        : runtime.informers.get(customResourceDefinitions, options);
  }

  /** The cache, while the cluster has the kind. */
  get current(): Informer<KubeObject> | undefined {
    return this.#current;
  }

  get size(): number {
    return this.#current?.size ?? 0;
  }

  get synced(): boolean {
    return this.#synced;
  }

  get failure(): Failure | undefined {
    return this.#definition?.failure ?? this.#current?.failure;
  }

  subscribe(listener: (change: Change<KubeObject>) => void): () => void {
    this.#listeners.add(listener);
    for (const object of this.#current?.list() ?? [])
      listener({ type: 'added', object, initial: true });
    return () => void this.#listeners.delete(listener);
  }

  whenSynced(signal: AbortSignal): Promise<void> {
    return this.#synced ? Promise.resolve() : this.#waiters.wait(signal);
  }

  run(signal: AbortSignal): Promise<void> {
    return this.#shared.run(signal);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    let failures = 0;
    while (!signal.aborted) {
      const term = linkSignals(signal);
      try {
        await this.#definition?.whenSynced(signal);
        await this.#serve(term.signal, () => term.abort());
        failures = 0;
      } catch (error) {
        if (term.signal.aborted) continue;
        this.#report(error);
        await sleep(this.#runtime.clock, backoffDelay(retries, ++failures), signal);
      } finally {
        term.release();
      }
    }
  }

  /** Caches the version that is served now, until that changes. */
  async #serve(signal: AbortSignal, end: () => void): Promise<void> {
    const served = this.#definition ? this.#defined() : await this.#discover(signal);
    const stopLooking =
      this.#definition?.subscribe(() => {
        if (this.#defined() !== served) end();
      }) ?? (served ? undefined : this.#runtime.clock.after(REDISCOVERY_MS, end));
    const informer =
      served && this.#runtime.informers.create(served, { labelSelector: ownedSelector });
    const watching = linkSignals(signal);
    const ended = informer?.run(watching.signal);
    try {
      await informer?.whenSynced(signal);
      if (signal.aborted) return;
      this.#publish(informer);
      await whenAborted(signal);
    } finally {
      stopLooking?.();
      // Its cache is about to be emptied, which must not be taken for the loss of its objects.
      if (informer && this.#current === informer) this.#withdraw();
      watching.abort();
      watching.release();
      await ended;
    }
  }

  #publish(informer: Informer<KubeObject> | undefined): void {
    const isNews = this.#synced && informer !== undefined;
    this.#current = informer;
    this.#synced = true;
    informer?.subscribe((change) => this.#listeners.forEach((listener) => listener(change)));
    this.#waiters.settle();
    if (isNews) this.#onPresence();
  }

  #withdraw(): void {
    this.#current = undefined;
    this.#onPresence();
  }

  #report(error: unknown): void {
    const cause = error instanceof Error ? error.cause : undefined;
    // A kind is served a moment after its definition says so.
    if (isNotFound(cause)) return;
    const isRefusal = error instanceof UserError && cause instanceof ApiError;
    if (isRefusal && this.#waiters.size > 0) this.#waiters.settle(error);
    else
      this.#runtime.log.warn(
        { resource: resourceName(this.resource), error: messageOf(error) },
        'cannot watch this kind; trying again',
      );
  }

  #defined(): Resource | undefined {
    const [definition] = this.#definition?.list() ?? [];
    const isEstablished = definition?.status?.conditions?.some(
      ({ type, status }) => type === 'Established' && status === 'True',
    );
    if (!definition || !isEstablished || definition.metadata.deletionTimestamp) return undefined;
    return this.#versions.find(({ version }) =>
      definition.spec.versions.some(({ name, served }) => served && name === version),
    );
  }

  async #discover(signal: AbortSignal): Promise<Resource | undefined> {
    for (const resource of this.#versions) {
      if (await this.#runtime.client.serves(resource, { signal })) return resource;
    }
    return undefined;
  }
}

function withoutSchemas(definition: CustomResourceDefinition): CustomResourceDefinition {
  const { annotations, managedFields, ...metadata } = definition.metadata;
  const versions = definition.spec.versions.map(({ schema, ...version }) => version);
  return { ...definition, metadata, spec: { ...definition.spec, versions } };
}
