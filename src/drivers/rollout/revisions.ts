import type { PodTemplateSpec } from 'kubernetes-types/core/v1.js';
import { jsonEqual, member, omit } from '../../base/json.js';
import type { Client } from '../../kube/client.js';
import {
  controllerRevisions,
  type ControllerRevision,
  type DaemonSet,
  type Pod,
} from '../../kube/resources.js';
import { selectionOf } from '../workloads/pods.js';
import { isSound, revisionOf } from './nodes.js';

/** Tells which `controller-revision-hash` each DaemonSet gives its new pods. It asks once a generation. */
export class CurrentRevisions {
  readonly #client: Client;
  #known = new Map<string, string>();

  constructor(client: Client) {
    this.#client = client;
  }

  /** By UID. `undefined` until the DaemonSet controller has seen every template. */
  async of(
    daemonSets: readonly DaemonSet[],
    signal: AbortSignal,
  ): Promise<Map<string | undefined, string> | undefined> {
    const known = new Map<string, string>();
    const revisions = new Map<string | undefined, string>();
    for (const daemonSet of daemonSets) {
      const { uid, generation = 0 } = daemonSet.metadata;
      if ((daemonSet.status?.observedGeneration ?? 0) < generation) return undefined;
      const key = [uid, generation].join();
      const revision = this.#known.get(key) ?? (await this.#find(daemonSet, signal));
      if (revision === undefined) return undefined;
      known.set(key, revision);
      revisions.set(uid, revision);
    }
    this.#known = known;
    return revisions;
  }

  async #find(daemonSet: DaemonSet, signal: AbortSignal): Promise<string | undefined> {
    const [latest] = await historyOf(this.#client, daemonSet, signal);
    // If they differ, the DaemonSet has changed again, and its watch is about to say so.
    return latest && revisionWith(daemonSet, [latest]);
  }
}

/** The latest first. */
async function historyOf(
  client: Client,
  daemonSet: DaemonSet,
  signal: AbortSignal,
): Promise<ControllerRevision[]> {
  const { items } = await client.list(controllerRevisions, { ...selectionOf(daemonSet), signal });
  return items.filter((it) => isRevisionOf(daemonSet, it)).sort((a, b) => b.revision - a.revision);
}

export interface Proven {
  /** With the latest template that a healthy pod runs. */
  readonly daemonSet: DaemonSet;
  /** The revision of the live template. */
  readonly inPlaceOf: string | undefined;
}

/**
 * Present if healthy pods run only earlier templates, as when a rolling update has stalled or every
 * node was skipped. The live template is then nothing to go back to.
 */
export async function provenBefore(
  client: Client,
  live: DaemonSet,
  pods: readonly Pod[],
  signal: AbortSignal,
): Promise<Proven | undefined> {
  const history = await historyOf(client, live, signal);
  const sound = new Set(pods.filter(isSound).map(revisionOf));
  const inPlaceOf = revisionWith(live, history);
  const latest = history.find((it) => sound.has(revisionOf(it)));
  if (!latest || !live.spec || (inPlaceOf && sound.has(inPlaceOf))) return undefined;
  return {
    daemonSet: { ...live, spec: { ...live.spec, template: templateOf(latest) } },
    inPlaceOf,
  };
}

/** The revision among these that holds the DaemonSet's template. Pure. */
export function revisionWith(
  daemonSet: DaemonSet,
  revisions: readonly ControllerRevision[],
): string | undefined {
  const found = revisions.find(
    (it) => isRevisionOf(daemonSet, it) && jsonEqual(templateOf(it), daemonSet.spec?.template),
  );
  return found && revisionOf(found);
}

function templateOf({ data }: ControllerRevision): PodTemplateSpec {
  return omit(member(member(data, 'spec'), 'template') as Record<string, unknown>, ['$patch']);
}

function isRevisionOf(daemonSet: DaemonSet, { metadata }: ControllerRevision): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === daemonSet.metadata.uid) ?? false;
}
