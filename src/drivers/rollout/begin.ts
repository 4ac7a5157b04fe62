import { hashOf } from '../../base/json.js';
import type { KubeObject } from '../../kube/object.js';
import type { DaemonSet, Node, Pod } from '../../kube/resources.js';
import { nodeNameOf } from '../workloads/pods.js';
import type { RolloutFacts } from './facts.js';
import { requestsOf } from './marks.js';
import { isSound, revisionOf, runsOn, volumesOn } from './nodes.js';
import { healthOf } from './plan-controller.js';
import { isChanged, restarted } from './plan-node.js';
import type { Failure, NodeProgress, RolloutRecord } from './record.js';
import type { Proven } from './revisions.js';
import type { RolloutSettings } from './settings.js';
import { isForward } from './view.js';

/** The driver before anything of a new version is written. */
export interface Outset {
  readonly version: string;
  readonly nowMs: number;
  readonly driverNames: readonly string[];
  readonly nodes: readonly Node[];
  readonly daemonSets: readonly {
    readonly live: DaemonSet;
    readonly desired: DaemonSet | undefined;
    readonly pods: readonly Pod[];
    readonly proven?: Proven | undefined;
  }[];
  readonly controllers: RolloutFacts['controllers'];
}

/** A record's `version`. */
export function versionIdOf(
  instance: KubeObject,
  settings: RolloutSettings,
  desired: readonly KubeObject[],
): string {
  return hashOf([instance.metadata.generation, settings, requestsOf(instance).retry, desired]);
}

/** Whether what is live is the last good version. Otherwise that is the one saved earlier. */
export function isLiveGood(earlier: RolloutRecord | undefined): boolean {
  return !earlier || earlier.phase === 'Complete';
}

/** The record with which a new version starts. Pure. */
export function beginRollout(earlier: RolloutRecord | undefined, outset: Outset): RolloutRecord {
  const { version, nowMs, daemonSets } = outset;
  const unfinished = isLiveGood(earlier) ? undefined : earlier;
  const goodRevisions = daemonSets.flatMap(({ pods, proven }) =>
    pods.map(revisionOf).filter((it) => it !== proven?.inPlaceOf),
  );
  const isHalted = unfinished?.phase === 'Halted';
  const carried = unfinished && (isForward(unfinished.phase) || isHalted) ? unfinished : undefined;
  const record: RolloutRecord = {
    version,
    // A first installation has nothing to protect.
    phase: daemonSets.length > 0 ? 'Canary' : 'Complete',
    revisions: carried?.revisions ?? '',
    goodRevisions: unfinished?.goodRevisions ?? [...new Set(goodRevisions)],
    ailing: daemonSets
      .filter(({ pods }) => pods.length > 0 && !pods.some(isSound))
      .map(({ live }) => live.metadata.name),
    controllers: carried?.controllers ?? healthOf(outset.controllers, unfinished),
    batch: unfinished ? batchOf(unfinished, nowMs) : [],
    batchSize: carried?.batchSize ?? 0,
    passed: carried?.passed ?? [],
    unfit: [],
    lost: [],
  };
  const failure = daemonSets.map((it) => abandonment(it, outset)).find(Boolean);
  if (!failure) return record;
  return { ...record, phase: isHalted ? 'Halted' : 'RollingBack', failure, batch: [] };
}

/** The nodes on which a version has failed may still run it, so they get the next one first. */
function batchOf({ phase, batch }: RolloutRecord, nowMs: number): NodeProgress[] {
  if (isForward(phase)) return batch;
  return batch.filter((it) => isChanged(it) && it.isProbed).map((it) => restarted(it, nowMs));
}

/** Kubernetes ends a pod at once, on every node that its DaemonSet no longer selects. */
function abandonment(
  { live, desired, pods }: Outset['daemonSets'][number],
  { nodes, driverNames }: Outset,
): Failure | undefined {
  const names = new Set(pods.map(nodeNameOf));
  const served = nodes.filter((node) => names.has(node.metadata.name) && runsOn(live, node));
  const left = served.filter((node) => desired && !runsOn(desired, node));
  const inUse = left.find((node) => volumesOn(node, driverNames) > 0);
  const [node] = inUse ? [inUse] : left.length === served.length ? left : [];
  const why = inUse ? 'though volumes are in use there' : 'nor on any other that has it';
  return (
    node && {
      node: node.metadata.name,
      cause: `the DaemonSet ${live.metadata.name} would no longer run, ${why}, so it was not applied`,
    }
  );
}
