import { jsonEqual, member, omit } from '../../base/json.js';
import type { Client } from '../../kube/client.js';
import {
  controllerRevisions,
  type ControllerRevision,
  type DaemonSet,
} from '../../kube/resources.js';
import { selectionOf } from '../workloads/pods.js';
import { revisionOf } from './nodes.js';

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
    const selection = { ...selectionOf(daemonSet), signal };
    const { items } = await this.#client.list(controllerRevisions, selection);
    const [latest] = items
      .filter((it) => isRevisionOf(daemonSet, it))
      .sort((a, b) => b.revision - a.revision);
    // If they differ, the DaemonSet has changed again, and its watch is about to say so.
    return latest && revisionWith(daemonSet, [latest]);
  }
}

/** The revision among these that holds the DaemonSet's template. Pure. */
export function revisionWith(
  daemonSet: DaemonSet,
  revisions: readonly ControllerRevision[],
): string | undefined {
  const found = revisions.find((it) => {
    const template = member(member(it.data, 'spec'), 'template') as Record<string, unknown>;
    return (
      isRevisionOf(daemonSet, it) && jsonEqual(omit(template, ['$patch']), daemonSet.spec?.template)
    );
  });
  return found && revisionOf(found);
}

function isRevisionOf(daemonSet: DaemonSet, { metadata }: ControllerRevision): boolean {
  return metadata.ownerReferences?.some(({ uid }) => uid === daemonSet.metadata.uid) ?? false;
}
