import type { NodeSources } from '../../drivers/rollout/nodes.js';
import { revisionWith } from '../../drivers/rollout/revisions.js';
import { selectionOf } from '../../drivers/workloads/pods.js';
import * as kinds from '../../kube/resources.js';
import type { DaemonSet } from '../../kube/resources.js';
import { trimCsiNode } from '../../drivers/rollout/sight.js';
import type { ClusterSnapshot } from '../cluster-snapshot.js';
import type { Outlook } from './forecast.js';

/** A DaemonSet that exists, and what it would become. */
export interface DaemonSetChange {
  readonly live: DaemonSet;
  readonly desired: DaemonSet;
}

/** Reads what the operator would see once the DaemonSets have changed. */
export async function readOutlook(
  snapshot: ClusterSnapshot,
  changes: readonly DaemonSetChange[],
  driverNames: readonly string[],
): Promise<Pick<Outlook, 'daemonSets' | 'sources'>> {
  const revisions = new Map<string | undefined, string>();
  const daemonSets = await Promise.all(
    changes.map(async ({ live, desired }) => {
      // A version that comes back gets its old revision, which some pods may still run.
      const history = await snapshot.listLive(kinds.controllerRevisions, selectionOf(live));
      revisions.set(live.metadata.uid, revisionWith(desired, history) ?? 'new');
      return { live, desired, pods: await snapshot.listLive(kinds.pods, selectionOf(live)) };
    }),
  );
  const pods = new Map(daemonSets.flatMap((it) => it.pods).map((it) => [it.metadata.uid, it]));
  const sources: NodeSources = {
    ...{ driverNames, revisions, pods: [...pods.values()] },
    daemonSets: changes.map(({ desired }) => desired),
    nodes: await snapshot.listLive(kinds.nodes, {}),
    csiNodes: (await snapshot.listLive(kinds.csiNodes, {})).map(trimCsiNode),
  };
  return { daemonSets, sources };
}
