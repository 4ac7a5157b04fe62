import { randomUUID } from 'node:crypto';
import { messageOf, UserError } from '../base/errors.js';
import { member } from '../base/json.js';
import { isNotFound } from '../kube/api-error.js';
import type { Client, Selection } from '../kube/client.js';
import { DocumentError } from '../kube/yaml/errors.js';
import { keyOf, type KubeObject, type ObjectRef } from '../kube/object.js';
import { defineResource, type Resource } from '../kube/resource.js';
import { nodes } from '../kube/resources.js';
import { specAfterApply } from './applied-spec.js';
import type { InputObject } from './input-objects.js';
import type { RolloutForecast } from './stages/rollout-preview.js';

export interface Cluster {
  readonly client: Client;
  readonly signal: AbortSignal;
}

export interface SnapshotOptions {
  readonly given: readonly InputObject[];
  /** Stowage's own. */
  readonly namespace: string;
  readonly note: (text: string) => void;
  /** The cluster or, without one, what to assume of it. */
  readonly cluster?: Cluster;
  readonly assumed?: { readonly nodes: number; readonly without: readonly string[] };
}

/**
 * What the operator would see: the cluster, if there is one, overlaid by the files. It only reads,
 * and reads each object and each selection once.
 */
export class ClusterSnapshot {
  readonly namespace: string;
  readonly cluster: Cluster | undefined;
  readonly note: (text: string) => void;
  /** What could not be read or worked out. While there is any, the answer is incomplete. */
  readonly problems = new Set<string>();
  /** What the operator would leave other than it renders it. That is no change. */
  readonly held: string[] = [];
  /** How the changes would reach the nodes. */
  readonly rollouts: RolloutForecast[] = [];
  /** The settings that an adoption would lose, each with its object. */
  readonly losses: string[] = [];
  /** By title: what the drivers so far would make or adopt, so that a later one finds it taken. */
  readonly promised = new Map<string, KubeObject>();
  readonly #given: readonly InputObject[];
  readonly #assumed: SnapshotOptions['assumed'];
  readonly #used = new Set<InputObject>();
  readonly #reads = new Map<string, Promise<unknown>>();

  constructor({ given, namespace, note, cluster, assumed }: SnapshotOptions) {
    this.namespace = namespace;
    this.cluster = cluster;
    this.note = note;
    this.#given = given;
    this.#assumed = assumed;
  }

  /** Records a failure of `work` as a problem of `subject`, so that it holds up nothing else. */
  async attempt<T>(subject: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      this.cluster?.signal.throwIfAborted();
      const isPlaced = error instanceof DocumentError && !this.cluster;
      this.problems.add(isPlaced ? error.message : `${subject}: ${messageOf(error)}`);
      return undefined;
    }
  }

  given<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): InputObject<T> | undefined {
    const found = this.#givenOf(resource).find(({ object }) => keyOf(object) === keyOf(ref));
    if (found) this.#used.add(found);
    return found;
  }

  /** The objects of the files that `given` was never asked for. */
  unused(resource: Resource): InputObject[] {
    return this.#givenOf(resource).filter((each) => !this.#used.has(each));
  }

  /** A mistake in an object, placed in its file if it has one. */
  mistake(resource: Resource, ref: ObjectRef, path: string[], problem: string): UserError {
    const place = this.given(resource, ref)?.placeOf(path);
    return place ? new DocumentError(place, problem) : new UserError(problem);
  }

  async find<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    return this.given(resource, ref)?.object ?? (await this.live(resource, ref));
  }

  async live<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Promise<T | undefined> {
    if (!this.cluster) return undefined;
    const { client, signal } = this.cluster;
    return this.#readOnce(resource, keyOf(ref), () => client.find(resource, ref, { signal }));
  }

  /** The objects as they would be once the files are applied, which changes no status. */
  async list<T extends KubeObject>(resource: Resource<T>, namespace?: string): Promise<T[]> {
    const all = new Map(
      (await this.listLive(resource, { namespace })).map((it) => [keyOf(it), it]),
    );
    for (const { object } of this.#givenOf(resource)) {
      if (namespace !== undefined && object.metadata.namespace !== namespace) continue;
      const present = all.get(keyOf(object));
      const live = present?.metadata;
      const metadata = {
        uid: randomUUID(),
        // Younger than all that exists.
        creationTimestamp: '9999-01-01T00:00:00Z',
        ...live,
        ...object.metadata,
        annotations: { ...live?.annotations, ...object.metadata.annotations },
      };
      const spec = specAfterApply(object, present);
      all.set(keyOf(object), { ...object, metadata, spec, status: member(present, 'status') });
    }
    return [...all].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, object]) => object);
  }

  /** Empty for a kind that the cluster lacks. */
  async listLive<T extends KubeObject>(resource: Resource<T>, selection: Selection): Promise<T[]> {
    if (!this.cluster) return [];
    const { client, signal } = this.cluster;
    return this.#readOnce(resource, selection, async () => {
      try {
        return (await client.list(resource, { ...selection, signal })).items;
      } catch (error) {
        if (isNotFound(error)) return [];
        throw error;
      }
    });
  }

  /** Exact up to 2, beyond which the number changes nothing. */
  async nodeCount(labelSelector?: string): Promise<number | undefined> {
    if (!this.cluster) return this.#assumed?.nodes;
    const { client, signal } = this.cluster;
    let count = 0;
    for await (const { items } of client.pages(nodes, { labelSelector, pageSize: 2, signal })) {
      count += items.length;
      if (count >= 2) break;
    }
    return count;
  }

  /** The kind in the first of `versions` that the cluster has. */
  async served(kind: Resource, versions = [kind.version]): Promise<Resource | undefined> {
    if (!this.cluster) return this.#assumed?.without.includes(kind.kind) ? undefined : kind;
    const { client, signal } = this.cluster;
    for (const version of versions) {
      const resource = defineResource({ ...kind, version });
      if (await client.serves(resource, { signal })) return resource;
    }
    return undefined;
  }

  #readOnce<T>(resource: Resource, what: string | Selection, read: () => Promise<T>): Promise<T> {
    const key = JSON.stringify([resource, what]);
    const answer = this.#reads.get(key) ?? read();
    this.#reads.set(key, answer);
    return answer as Promise<T>;
  }

  #givenOf<T extends KubeObject>({ kind }: Resource<T>): InputObject<T>[] {
    return this.#given.filter(({ resource }) => resource.kind === kind) as InputObject<T>[];
  }
}
