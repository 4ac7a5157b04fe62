import { formatDuration } from '../../base/duration.js';
import { hashOf } from '../../base/json.js';
import type { Pod } from '../../kube/resources.js';
import { findCondition } from '../../runtime/conditions.js';
import { isPodReady, nodeNameOf, podTroubleOf, restartOf } from '../workloads/pods.js';
import { isDue, type RolloutFacts } from './facts.js';
import { evidenceOn, startsOn, type DriverNode, type NodePod } from './nodes.js';
import { resultOf, type Probe } from './probe.js';
import type { NodeProgress, RolloutRecord } from './record.js';
import { isBackward, isForward, STEPS, type NodeStep } from './view.js';

/** How a node leaves its batch. `Done` and `Lost` say nothing about the version. */
export type Verdict =
  | { readonly verdict: 'Passed' | 'Done' | 'Lost' }
  | { readonly verdict: 'Failed' | 'Unfit'; readonly cause: string; readonly probe?: Probe };

const DONE = { verdict: 'Done' } as const;
/** Waiting mends neither. */
const HOPELESS = ['InvalidImageName', 'ErrImageNeverPull'];

/** Whether the rollout is to replace this pod. A rollback leaves all that ran before. */
export function isOutdated({ isCurrent, revision }: NodePod, record: RolloutRecord): boolean {
  return !isCurrent && (!isBackward(record.phase) || !record.goodRevisions.includes(revision));
}

/** Whether the node's plugin may have been replaced. */
export function isChanged({ step }: NodeProgress): boolean {
  return STEPS.indexOf(step) >= STEPS.indexOf('Restarting');
}

/** A node whose plugin is to be replaced once more. It stays drained, and keeps what was known of it. */
export function restarted(entry: NodeProgress, nowMs: number): NodeProgress {
  return { ...entry, step: 'Restarting', sinceMs: nowMs, evicting: undefined };
}

export function podsToReplace(entry: NodeProgress, node: DriverNode, record: RolloutRecord): Pod[] {
  return node.pods
    .filter((it) => isOutdated(it, record) || entry.failedPods?.includes(uidOf(it.pod)))
    .map(({ pod }) => pod);
}

/** The pods that the step has yet to see go. */
export function podsToEvict({ node, evicting }: NodeProgress, facts: RolloutFacts): Pod[] {
  return facts.users.get(node)?.filter((pod) => evicting?.includes(uidOf(pod))) ?? [];
}

export const uidOf = ({ metadata }: Pod): string => metadata.uid ?? '';

/** Takes one node as far as the facts allow. Pure. */
export function planNode(
  entry: NodeProgress,
  record: RolloutRecord,
  facts: RolloutFacts,
): NodeProgress | Verdict {
  const node = facts.nodes.get(entry.node);
  if (!node || node.isLeaving) return DONE;
  if (!node.isReady) return isChanged(entry) && entry.wasHealthy ? { verdict: 'Lost' } : DONE;
  const next = isChanged(entry)
    ? afterRestart(entry, node, record, facts)
    : beforeRestart(entry, node, record, facts);
  return 'verdict' in next || next.step === entry.step ? next : planNode(next, record, facts);
}

function begin(step: NodeStep, entry: NodeProgress, { nowMs }: RolloutFacts): NodeProgress {
  return { ...entry, step, sinceMs: nowMs, evicting: undefined };
}

function beforeRestart(
  entry: NodeProgress,
  node: DriverNode,
  record: RolloutRecord,
  facts: RolloutFacts,
): NodeProgress | Verdict {
  if (facts.isPaused && isForward(record.phase)) return DONE;
  if (entry.step === 'Checking') {
    // A probe that fails after the change is evidence only if one has succeeded before.
    const isProbed = entry.isProbed && facts.settings.probe;
    const result = isProbed ? resultOf(entry.node, entry, facts) : 'Succeeded';
    if (result === 'Running') return entry;
    if (result === 'Succeeded') return begin('Draining', entry, facts);
    // The new version may be what mends a DaemonSet that is broken on every node.
    const isExplained = evidenceOn(node, record).length < node.pods.length;
    return record.phase === 'Canary' && !isExplained
      ? { verdict: 'Unfit', ...result }
      : begin('Draining', { ...entry, isProbed: false }, facts);
  }
  // The old plugin is to unmount the probe's volume.
  const hasProbe = [...facts.probes.values()].some((pod) => nodeNameOf(pod) === entry.node);
  if (hasProbe && !isDue(entry, facts)) return entry;
  return evictions(entry, facts) ?? begin('Restarting', entry, facts);
}

/** `undefined` once the pods that used the driver when the step began have gone. */
function evictions(entry: NodeProgress, facts: RolloutFacts): NodeProgress | undefined {
  if (!facts.settings.drain) return undefined;
  const users = facts.users.get(entry.node);
  if (!users) return entry;
  const noted = { ...entry, evicting: entry.evicting ?? users.map(uidOf) };
  const left = podsToEvict(noted, facts);
  // One that cannot unmount may need the new plugin in order to go. Until its grace period is over,
  // which is what the timestamp gives, it may still be writing.
  const areStuck =
    (!entry.wasHealthy || isDue(entry, facts)) &&
    left.every(({ metadata }) => Date.parse(metadata.deletionTimestamp ?? '') <= facts.nowMs);
  return left.length === 0 || areStuck ? undefined : noted;
}

function afterRestart(
  entry: NodeProgress,
  node: DriverNode,
  record: RolloutRecord,
  facts: RolloutFacts,
): NodeProgress | Verdict {
  const isJudged = entry.wasHealthy && isForward(record.phase);
  const expected = facts.daemonSets
    .filter((it) => entry.daemonSets.includes(it.metadata.name) && startsOn(it, node.node))
    .map(({ metadata }) => metadata.name);
  if (expected.length === 0) return DONE;
  const old = podsToReplace(entry, node, record);
  const fresh = node.pods.filter((it) => expected.includes(it.daemonSet) && !old.includes(it.pod));
  // A pod of a DaemonSet that has not changed may have restarted long ago.
  const changed = fresh.filter(({ revision }) => !record.goodRevisions.includes(revision));
  const fault = changed.map(({ pod }) => faultOf(pod)).find(Boolean);
  const awaited = whatIsAwaited(entry, node, { old, fresh, expected });
  const readiness = hashOf(fresh.map(({ pod }) => [uidOf(pod), readySinceOf(pod)].join()).sort());

  if (entry.step === 'Restarting') {
    if (!fault && !awaited) return begin('Remounting', { ...entry, readiness }, facts);
    if (!fault && !isDue(entry, facts)) return entry;
    const late = `${awaited ?? ''}, after ${formatDuration(facts.settings.timeoutMs)}`;
    return isJudged ? { verdict: 'Failed', cause: fault ?? late } : DONE;
  }
  if (isJudged && (fault ?? awaited ?? readiness !== entry.readiness))
    return { verdict: 'Failed', cause: fault ?? awaited ?? 'the new pod did not stay Ready' };
  if (entry.step === 'Remounting') {
    // A DaemonSet's pod comes back to a cordoned node, and has lost its mount with the old plugin.
    return evictions(entry, facts) ?? (isJudged ? begin('Probing', entry, facts) : DONE);
  }
  if (entry.step === 'Soaking') return isDue(entry, facts) ? { verdict: 'Passed' } : entry;
  const result =
    entry.isProbed && facts.settings.probe ? resultOf(entry.node, entry, facts) : 'Succeeded';
  if (result === 'Running') return entry;
  return result === 'Succeeded' ? begin('Soaking', entry, facts) : { verdict: 'Failed', ...result };
}

function faultOf(pod: Pod): string | undefined {
  const trouble = podTroubleOf(pod);
  return (
    restartOf(pod) ?? (HOPELESS.includes(trouble?.reason ?? '') ? trouble?.message : undefined)
  );
}

function whatIsAwaited(
  entry: NodeProgress,
  node: DriverNode,
  pods: { old: readonly Pod[]; fresh: readonly NodePod[]; expected: readonly string[] },
): string | undefined {
  const [old] = pods.old;
  if (old) return `the old Pod ${old.metadata.name} is still there`;
  const lacking = pods.expected.find((name) => !pods.fresh.some((it) => it.daemonSet === name));
  if (lacking) return `the DaemonSet ${lacking} has no pod`;
  const unready = pods.fresh.find(({ pod }) => !isPodReady(pod))?.pod;
  if (unready) return podTroubleOf(unready)?.message ?? `Pod ${unready.metadata.name} is not Ready`;
  return entry.wasRegistered && !node.isRegistered
    ? 'the driver is not registered in the CSINode'
    : undefined;
}

function readySinceOf({ status }: Pod): string | undefined {
  return findCondition(status?.conditions, 'Ready')?.lastTransitionTime;
}
