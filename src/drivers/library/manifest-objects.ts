import type { KubeObject } from '../../kube/object.js';
import type { Runtime } from '../../runtime/runtime.js';
import { renderSources, type ManifestSource, type RenderedDocument } from '../manifests/render.js';
import { ObjectKeeper } from '../sync/keeper.js';
import type { Owner } from '../sync/ownership.js';
import { describeHolds, describeRefusal } from '../sync/reasons.js';
import { isForced } from '../sync/state.js';
import { skippedKindsIn, workloadsAmong } from '../sync/summary.js';
import { runHooks } from '../workloads/hooks.js';
import type { Workload } from '../workloads/pod-changes.js';
import type { Part } from './intent.js';
import { kindsIn } from './manifest.js';
import type { OperatorObject } from './operator-types.js';
import type { ManifestControllerOptions } from './options.js';

export interface SyncReport {
  readonly failure?: string | undefined;
  /** Worth saying, but no fault. */
  readonly note?: string | undefined;
  /** Whether something that was deleted is still there. */
  readonly hasLeftovers?: boolean;
  /** Why something is not deleted yet. */
  readonly blocked?: string | undefined;
}

/**
 * Gives one controller's share of a driver to `planSync`, which decides every write and deletion.
 * Only a lost race, or a failure to render, is thrown.
 */
export class ManifestObjects<T extends OperatorObject, Kept extends KubeObject> {
  readonly keeper: ObjectKeeper;
  readonly #options: ManifestControllerOptions<T, Kept>;
  readonly #source: ManifestSource;
  readonly #owner: Owner;
  /** A rollout wakes the controller for every pod, too often to parse each time. */
  #rendered: { readonly logLevel: unknown; readonly documents: RenderedDocument[] } | undefined;

  constructor(
    runtime: Runtime,
    part: Part,
    options: ManifestControllerOptions<T, Kept>,
    wake: () => void,
  ) {
    const { name, operator, manifest } = options;
    this.#options = options;
    this.#source = { name: `the manifest of ${name}`, content: manifest };
    this.#owner = { kind: operator.resource.kind, ...operator.ref, part: name };
    this.keeper = new ObjectKeeper(runtime, {
      kinds: kindsIn(this.#source, part),
      wake: (owner) => {
        if (owner.part === name) wake();
      },
    });
  }

  workloads(): Workload[] {
    return workloadsAmong(this.keeper.owned(this.#owner));
  }

  release(): Promise<void> {
    return this.keeper.release(this.#owner);
  }

  async sync(instance: T, intent: 'apply' | 'delete', signal: AbortSignal): Promise<SyncReport> {
    const { operator, adopt, driverName } = this.#options;
    const request = {
      instance,
      resource: operator.resource,
      documents: intent === 'apply' ? await this.#documentsFor(instance) : [],
      state: { owner: this.#owner, adopt, isForced: isForced(instance) },
      driverNames: driverName ? [driverName] : undefined,
    };
    const { steps } = await this.keeper.sync(request, signal);
    const left = intent === 'delete' ? this.keeper.owned(this.#owner) : [];
    const failures = steps.filter((it) => it.action === 'refuse').map(describeRefusal);
    const missing = skippedKindsIn(steps).join(', ');
    return {
      failure: failures.join('; ') || undefined,
      hasLeftovers: left.some(({ kind }) => !kind.isNeverDeleted),
      blocked: describeHolds(steps, 'InUse'),
      note: missing ? `Skipped until the cluster has the kind: ${missing}` : undefined,
    };
  }

  async #documentsFor(instance: T): Promise<RenderedDocument[]> {
    const { namespace, values, environment, hooks = [] } = this.#options;
    const spec = (instance.spec ?? {}) as NonNullable<T['spec']>;
    // OpenShift's CRD allows empty text for the default.
    const logLevel = spec.logLevel || undefined;
    if (!this.#rendered || this.#rendered.logLevel !== logLevel) {
      const input = { spec: { logLevel, values }, sources: [this.#source], namespace, environment };
      const { documents } = renderSources({ ...input, valuesField: "the controller's values" });
      this.#rendered = { logLevel, documents };
    }
    const documents: RenderedDocument[] = [];
    for (const { object, placeOf } of this.#rendered.documents) {
      const changed = await runHooks<KubeObject, typeof spec>(object, hooks, spec);
      documents.push({ object: changed as RenderedDocument['object'], placeOf });
    }
    return documents;
  }
}
