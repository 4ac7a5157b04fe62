import { messageOf } from '../../base/errors.js';
import { member } from '../../base/json.js';
import { linkSignals } from '../../base/signals.js';
import type { KubeObject } from '../../kube/object.js';
import { clusterRoles, configMaps, roles, secrets, serviceAccounts } from '../../kube/resources.js';
import { NamedWatches } from '../../runtime/named-watches.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { DriverSpec } from '../family/spec.js';
import { CA_BUNDLE_KEY } from './pod-changes.js';
import { titleOfReference, type Reference } from './references.js';

/** How long the workloads wait for one object's first answer. */
const PATIENCE_MS = 5_000;

/** What is known of one reference. With neither `object` nor `failure`, it does not exist. */
export interface Sighting {
  readonly reference: Reference;
  readonly object?: KubeObject | undefined;
  readonly failure?: string | undefined;
}

/** The titles of what does not exist, and of a CA bundle that its ConfigMap lacks. */
export function missingAmong(sightings: readonly Sighting[], { trustedCA }: DriverSpec): string[] {
  return sightings
    .flatMap(({ reference, object, failure }) => {
      const title = titleOfReference(reference);
      if (!object) return failure ? [] : title;
      const isBundle = reference.kind === 'ConfigMap' && reference.name === trustedCA?.configMap;
      const hasKey = member(member(object, 'data'), CA_BUNDLE_KEY) !== undefined;
      return isBundle && !hasKey ? `${title} (key ${CA_BUNDLE_KEY})` : [];
    })
    .sort();
}

/** Watches, by name, the accounts, roles, Secrets and ConfigMaps that each driver names. */
export class ReferenceWatches {
  readonly #runtime: Runtime;
  readonly #watches: Record<Reference['kind'], NamedWatches<KubeObject>>;
  /** By driver, then by reader. Each reference is a reader, so that it fails alone. */
  readonly #followed = new Map<string, Map<string, Reference>>();

  constructor(runtime: Runtime, wake: (driver: string) => void) {
    const { informers } = runtime;
    const wakeReader = (reader: string): void => wake(reader.slice(0, reader.indexOf(' ')));
    this.#runtime = runtime;
    this.#watches = {
      ServiceAccount: new NamedWatches<KubeObject>(informers, serviceAccounts, wakeReader),
      Secret: new NamedWatches<KubeObject>(informers, secrets, wakeReader),
      ConfigMap: new NamedWatches<KubeObject>(informers, configMaps, wakeReader),
      Role: new NamedWatches<KubeObject>(informers, roles, wakeReader),
      ClusterRole: new NamedWatches<KubeObject>(informers, clusterRoles, wakeReader),
    };
  }

  /** Makes these the objects that wake `driver`, and gives one sighting for each distinct one. */
  async follow(
    driver: string,
    references: readonly Reference[],
    signal: AbortSignal,
  ): Promise<Sighting[]> {
    const wanted = new Map(references.map((each) => [`${driver} ${titleOfReference(each)}`, each]));
    await this.release(driver, wanted);
    this.#followed.set(driver, wanted);
    const sightings = await Promise.all(
      [...wanted].map(([reader, reference]) => this.#look(reader, reference, signal)),
    );
    signal.throwIfAborted();
    return sightings;
  }

  async release(driver: string, except?: ReadonlyMap<string, Reference>): Promise<void> {
    for (const [reader, { kind }] of this.#followed.get(driver) ?? []) {
      if (!except?.has(reader)) await this.#watches[kind].release(reader);
    }
    this.#followed.delete(driver);
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.#watches).map((watches) => watches.close()));
  }

  async #look(reader: string, reference: Reference, signal: AbortSignal): Promise<Sighting> {
    const watches = this.#watches[reference.kind];
    const wait = linkSignals(signal);
    const disarm = this.#runtime.clock.after(PATIENCE_MS, () =>
      wait.abort(new Error('the API server does not answer')),
    );
    try {
      await watches.follow(reader, [reference], wait.signal);
      return { reference, object: watches.get(reference) };
    } catch (error) {
      const failure = `${titleOfReference(reference)} cannot be read: ${messageOf(error)}`;
      return { reference, failure };
    } finally {
      disarm();
      wait.release();
    }
  }
}
