import { sleep } from '../../base/clock.js';
import type { Runnable } from '../../base/runnable.js';
import type { CallOptions } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/object.js';
import { configMaps } from '../../kube/resources.js';
import { Controller } from '../../runtime/controller.js';
import type { Runtime } from '../../runtime/runtime.js';
import { Batcher } from '../batcher.js';
import { CephCaches } from '../caches.js';
import { cephConnections, clientProfileReplications, clientProfiles } from '../resources.js';
import { watchedNamespaceOf, type CephSettings } from '../settings.js';
import { SharedConfig } from '../shared-config.js';
import { STATUS_RECHECK_MS } from '../status-support.js';
import { ownerNames, planProfiles, type ProfilePlan } from './plan-profiles.js';
import { ProfilePass } from './profile-pass.js';
import { ProfileReporter } from './profile-reporter.js';
import { readProfileState } from './state.js';
import { throwAny, untilUnraced } from './writes.js';

/** A lone change waits this long for company. */
const FIRST_PAUSE_MS = 25;
/** A burst of changes is over after this much quiet. */
const BURST_PAUSE_MS = 250;
const LONGEST_GATHERING_MS = 2000;
/** Stands for every profile of a namespace; no object has this name. */
const ALL = '*';
const KINDS = [clientProfiles, cephConnections, clientProfileReplications, configMaps];

/**
 * Keeps each ClientProfile's entry in `ceph-csi-config`, its finalizer, its owner references and
 * its status. Changes that come together share their writes, and other entries keep their text.
 */
export class ClientProfileReconciler implements Runnable {
  readonly #runtime: Runtime;
  readonly #shared: SharedConfig;
  readonly #caches: CephCaches;
  readonly #reporter: ProfileReporter;
  readonly #lastPassAt = new Map<string, number>();
  readonly #passes = new Batcher((namespace, names: readonly string[], signal) =>
    untilUnraced(() => this.#pass(namespace, new Set(names), signal).run()),
  );

  constructor(runtime: Runtime, settings: CephSettings) {
    this.#runtime = runtime;
    this.#caches = new CephCaches(runtime, settings, KINDS);
    this.#shared = new SharedConfig(runtime.client, this.#caches);
    this.#reporter = new ProfileReporter(runtime, this.#caches);
  }

  run(signal: AbortSignal): Promise<void> {
    return new Controller(this.#runtime, {
      name: 'ceph-profiles',
      sources: this.#caches.namespaceSources(),
      reconcile: async (request) => {
        await this.#settle(request.key, request.signal);
        const isStored = await this.#reporter.storePending(request.key, request.signal);
        // No watch tells when the right to own connections is granted.
        const isOwning = (await this.#cachedPlan(request.key)).connections.length === 0;
        return isStored && isOwning ? {} : { requeueAfterMs: STATUS_RECHECK_MS };
      },
    }).run(signal);
  }

  /**
   * Brings one profile up to date, from live reads; it need not exist. What the user must mend,
   * such as a missing connection, goes to its status. A failed request is thrown.
   */
  async reconcile(ref: ObjectRef, { signal }: Pick<CallOptions, 'signal'> = {}): Promise<void> {
    const namespace = watchedNamespaceOf(ref, this.#caches.settings);
    const errors = await this.#passes.add(namespace, ref.name, signal);
    if (errors.has(ref.name)) throw errors.get(ref.name);
  }

  async #settle(namespace: string, signal: AbortSignal): Promise<void> {
    if (await this.#isSettled(namespace)) return;
    await this.#gather(namespace, signal);
    if (await this.#isSettled(namespace)) return;
    const errors = await this.#passes.add(namespace, ALL, signal);
    this.#lastPassAt.set(namespace, this.#runtime.clock.monotonic());
    throwAny(errors);
  }

  /** Waits while profiles keep changing, and uses the time to add their finalizers. */
  async #gather(namespace: string, signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    const start = clock.monotonic();
    const isBurst = start - (this.#lastPassAt.get(namespace) ?? -Infinity) < BURST_PAUSE_MS;
    let pauseMs = isBurst ? BURST_PAUSE_MS : FIRST_PAUSE_MS;
    while (clock.monotonic() - start < LONGEST_GATHERING_MS) {
      const before = this.#generations(namespace);
      const plan = await this.#cachedPlan(namespace);
      await Promise.all([
        this.#pass(namespace, new Set([ALL]), signal).adopt(plan),
        sleep(clock, pauseMs, signal),
      ]);
      if (signal.aborted || this.#generations(namespace) === before) return;
      pauseMs = BURST_PAUSE_MS;
    }
  }

  /** Changes when a profile is created, edited or deleted, but not with our own writes. */
  #generations(namespace: string): string {
    const profiles = this.#caches.list(clientProfiles, namespace);
    return profiles.map(({ metadata }) => `${metadata.uid} ${metadata.generation}`).join();
  }

  async #isSettled(namespace: string): Promise<boolean> {
    const { steps, connections, entries, owners } = await this.#cachedPlan(namespace);
    return (
      connections.length + entries.size + ownerNames(owners).length === 0 &&
      steps.every(
        ({ action, profile, status }) =>
          action === 'keep' && (!status || this.#reporter.hasReported(profile, status)),
      )
    );
  }

  async #cachedPlan(namespace: string): Promise<ProfilePlan> {
    const state = await readProfileState({
      sharedConfig: () => Promise.resolve(this.#shared.cached(namespace)),
      list: (resource) => Promise.resolve(this.#caches.listing(resource, namespace)),
    });
    return planProfiles(state);
  }

  #pass(namespace: string, names: ReadonlySet<string>, signal: AbortSignal): ProfilePass {
    return new ProfilePass({
      runtime: this.#runtime,
      shared: this.#shared,
      reporter: this.#reporter,
      caches: this.#caches,
      namespace,
      inScope: (name) => names.has(ALL) || names.has(name),
      signal,
    });
  }
}
