import { controllerOf } from '../../kube/object.js';
import type { Node, Pod } from '../../kube/resources.js';
import { findCondition } from '../../runtime/conditions.js';
import type { Workload } from './pod-changes.js';
import { msOf, PATIENCE_MS, podHealthOf, PROOF_MS, RECOVERY_MS } from './pod-health.js';
import type { HasCome, PodHealth } from './pod-health.js';
import { nodeNameOf } from './pods.js';
import { rolloutOf, type Rollout } from './rollout.js';

/** Pods fail on a new or rebooted node until its network is up. */
const ARRIVAL_MS = 3 * 60_000;

export interface Fault {
  readonly reason: 'PodsFailing' | 'PodsUnavailable' | 'RolloutStuck';
  /** It holds no counters or times. */
  readonly message: string;
}

/** What a workload's own status does not tell. */
export interface WorkloadHealth {
  /** Whether a pod does the work, and is not just Ready between two crashes. */
  readonly isUp: boolean;
  /** Whether no pod fails, or has yet to show that it keeps running. */
  readonly isProven: boolean;
  readonly fault: Fault | undefined;
}

/** By the workload's UID. */
export type DriverHealth = ReadonlyMap<string | undefined, WorkloadHealth>;

/** Counts carry no times, so the judge notes its own. */
export interface HealthMemory {
  readonly generation: number;
  readonly fewestOutdated: number;
  /** Since when pods have been lacking without the rollout getting further. */
  readonly shortSinceMs: number | undefined;
  readonly wholeSinceMs: number | undefined;
  readonly availableSinceMs: number | undefined;
  readonly isUp: boolean;
}

/** What the driver's status says, from which a new leader carries on. */
export interface Reported {
  readonly isAvailable: boolean;
  /** The message of `Degraded`. */
  readonly faults: string;
}

export interface HealthFacts {
  readonly workload: Workload;
  /** Those that its selector matches. `undefined` if they may not be read. */
  readonly pods: readonly Pod[] | undefined;
  /** Empty if they may not be read. */
  readonly nodes: ReadonlyMap<string, Node>;
  readonly memory: HealthMemory | undefined;
  readonly reported: Reported;
  readonly nowMs: number;
}

export interface Judgement {
  readonly health: WorkloadHealth;
  readonly memory: HealthMemory;
  /** When time alone may change it. */
  readonly recheckAtMs: number;
}

interface JudgedPod {
  readonly pod: Pod;
  readonly health: PodHealth;
  readonly standing: Standing;
}

type Standing = 'Present' | 'Arriving' | 'Away';

/** Judges a workload by its pods, and by its counts where those say nothing. Pure. */
export function judgeWorkload(facts: HealthFacts): Judgement {
  const { workload, nodes, nowMs } = facts;
  let recheckAtMs = Infinity;
  const hasCome: HasCome = (epochMs) => {
    if (epochMs > nowMs) recheckAtMs = Math.min(recheckAtMs, epochMs);
    return epochMs <= nowMs;
  };
  const standingOn = (
    name: string | undefined,
    heedsCordon = workload.kind === 'DaemonSet',
  ): Standing =>
    name === undefined || nodes.size === 0
      ? 'Present'
      : standingOf(nodes.get(name), heedsCordon, hasCome);
  const pods = facts.pods
    ?.filter((pod) => isPodOf(workload, pod))
    .map((pod): JudgedPod => {
      const health = podHealthOf(pod, hasCome);
      // A drain needs the plugin, to unmount the volumes.
      const heedsCordon = health.is === 'Failing' && health.crashingContainer ? false : undefined;
      const standing =
        health.is === 'Steady' ? 'Present' : standingOn(nodeNameOf(pod), heedsCordon);
      return { pod, health, standing };
    });
  const hasPod = (is: PodHealth['is']): boolean =>
    pods?.some(({ health, standing }) => health.is === is && standing !== 'Away') ?? false;

  const rollout = rolloutOf(workload);
  const before = facts.memory ?? recall(rollout, facts.reported);
  // A new node is an excuse only while the same pod works elsewhere.
  const podFault = faultOfPods(rollout, pods ?? [], hasPod('Steady'));
  const excused = pods
    ? pods.filter(({ standing }) => standing !== 'Present').length
    : [...nodes.keys()].filter((name) => standingOn(name) !== 'Present').length;
  const shortage = podFault ? undefined : shortageOf(workload, rollout, pods, excused);
  // Without pods to look at, a crash loop shows as counts that are whole for moments.
  const times = timesAfter(before, rollout, shortage !== undefined, nowMs, (wholeSinceMs) =>
    pods ? true : hasCome(wholeSinceMs + RECOVERY_MS),
  );
  const patienceMs = PATIENCE_MS + 1000 * (workload.spec?.minReadySeconds ?? 0);
  const isLate = times.shortSinceMs !== undefined && hasCome(times.shortSinceMs + patienceMs);
  const fault = podFault ?? (isLate ? (shortage ?? lackOfPods(rollout, pods)) : undefined);

  const { availableSinceMs = Infinity } = times;
  const proofMs = fault ? RECOVERY_MS : pods ? 0 : PROOF_MS;
  // Only coming up takes proof, or each replacement of a single pod would be an outage.
  const works = pods?.length
    ? hasPod('Steady') ||
      pods.some(isServing) ||
      (before.isUp && (hasPod('Unproven') || !hasPod('Failing')))
    : hasCome(availableSinceMs + proofMs);
  const isUp = rollout.available && works;
  const isProven = !hasPod('Unproven') && !hasPod('Failing') && isUp === rollout.available;
  return { health: { isUp, isProven, fault }, memory: { ...times, isUp }, recheckAtMs };
}

function isServing({ health, standing }: JudgedPod): boolean {
  return health.is === 'Failing' && health.isServing === true && standing !== 'Away';
}

/** A workload's rollout, corrected by what its pods show. */
export function judgedRolloutOf(workload: Workload, health: DriverHealth | undefined): Rollout {
  const rollout = rolloutOf(workload);
  const { isUp = rollout.available, isProven = true } = health?.get(rollout.uid) ?? {};
  // The same words as between two crashes, so that the message stays.
  const waitingFor = rollout.waitingFor ?? (isProven ? undefined : 'its pods to become available');
  return { ...rollout, available: isUp, waitingFor };
}

/** A cordoned node is on its way out, but a controller that runs there is still needed. */
function standingOf(node: Node | undefined, heedsCordon: boolean, hasCome: HasCome): Standing {
  if (!node || node.metadata.deletionTimestamp) return 'Away';
  const ready = findCondition(node.status?.conditions, 'Ready');
  if (ready && ready.status !== 'True') return 'Away';
  if (heedsCordon && node.spec?.unschedulable) return 'Away';
  const sinceMs = msOf(ready?.lastTransitionTime ?? node.metadata.creationTimestamp);
  return hasCome(sinceMs + ARRIVAL_MS) ? 'Present' : 'Arriving';
}

/** Selectors may overlap, and an evicted pod stays until it is collected. */
function isPodOf({ kind, metadata }: Workload, pod: Pod): boolean {
  if (pod.status?.phase === 'Failed' || pod.status?.phase === 'Succeeded') return false;
  const owner = controllerOf(pod);
  if (!owner) return true;
  return kind === 'Deployment'
    ? owner.kind === 'ReplicaSet' && owner.name.replace(/-[^-]*$/, '') === metadata.name
    : owner.uid === metadata.uid;
}

/** Names the oldest failing pod, which is the one that changes least often. */
function faultOfPods(
  { title }: Rollout,
  pods: readonly JudgedPod[],
  excusesArrivals: boolean,
): Fault | undefined {
  const rank = ({ metadata }: Pod): string => `${metadata.creationTimestamp} ${metadata.name}`;
  const [first] = pods
    .flatMap(({ pod, health, standing }) => {
      const counts = standing === 'Present' || (standing === 'Arriving' && !excusesArrivals);
      return counts && health.is === 'Failing' ? { ...health, pod, rank: rank(pod) } : [];
    })
    .sort((a, b) => (a.rank < b.rank ? -1 : 1));
  if (!first) return undefined;
  const { pod, cause, crashingContainer } = first;
  const { name, namespace = '' } = pod.metadata;
  const node = nodeNameOf(pod);
  const command = crashingContainer
    ? `logs ${name} -c ${crashingContainer} -n ${namespace} --previous`
    : `describe pod ${name} -n ${namespace}`;
  const message = `${title}: pod ${name}${node ? ` on node ${node}` : ''} ${cause}; run kubectl ${command}`;
  return { reason: 'PodsFailing', message };
}

/** What is wrong with the counts now, and becomes a fault if it lasts. */
function shortageOf(
  { kind }: Workload,
  rollout: Rollout,
  pods: readonly JudgedPod[] | undefined,
  excused: number,
): Fault | undefined {
  const { generation, wanted, available, outdated } = rollout.counts;
  if (generation < rollout.generation)
    return stuck(
      rollout,
      'its controller has not seen the change, so look at kube-controller-manager',
    );
  const spared = kind === 'DaemonSet' ? excused : 0;
  // A pod that exists has a deadline of its own.
  const accounted = pods ? Math.max(pods.length, available) : available + spared;
  if (accounted < wanted || (wanted > 0 && available === 0)) return lackOfPods(rollout, pods);
  // A Deployment has a progress deadline.
  if (kind === 'Deployment' || rollout.isHeld || outdated <= spared) return undefined;
  if (!pods) return lackOfPods(rollout, pods);
  const [absent] = pods
    .flatMap(({ pod, standing }) => (standing === 'Away' ? (nodeNameOf(pod) ?? []) : []))
    .sort();
  return stuck(rollout, absent ? `it waits for its pod on node ${absent}` : describeIt(rollout));
}

function stuck(rollout: Rollout, cause: string): Fault {
  return { reason: 'RolloutStuck', message: `${lead(rollout)} stopped rolling out; ${cause}` };
}

function lackOfPods(rollout: Rollout, pods: readonly JudgedPod[] | undefined): Fault {
  const cure = pods
    ? describeIt(rollout)
    : 'look at its pods, or let the operator list and watch pods, so that it names the cause';
  const message = `${lead(rollout)} too few pods that are available and up to date; ${cure}`;
  return { reason: 'PodsUnavailable', message };
}

/** How each message about counts begins, by which a new leader knows it. */
const lead = ({ title }: Rollout): string => `${title} has`;

function describeIt({ title }: Rollout): string {
  return `run kubectl describe ${title.replace(/^(\w+) (.*)\/(.*)$/, '$1 $3 -n $2').toLowerCase()}`;
}

function recall(rollout: Rollout, { isAvailable, faults }: Reported): HealthMemory {
  const wasLate = ['too few', 'stopped'].some((it) => faults.includes(`${lead(rollout)} ${it}`));
  return {
    generation: rollout.counts.generation,
    fewestOutdated: rollout.counts.outdated,
    shortSinceMs: wasLate ? -Infinity : undefined,
    wholeSinceMs: undefined,
    // What is available at first sight has most likely been so for long.
    availableSinceMs: isAvailable || !wasLate ? -Infinity : undefined,
    isUp: isAvailable,
  };
}

function timesAfter(
  before: HealthMemory,
  { counts, available }: Rollout,
  isShort: boolean,
  nowMs: number,
  hasRecovered: (wholeSinceMs: number) => boolean,
): Omit<HealthMemory, 'isUp'> {
  const { generation, outdated } = counts;
  // Only a new low counts, since each node that joins is outdated for a moment.
  const hasAdvanced = generation !== before.generation || outdated < before.fewestOutdated;
  const earlierMs = hasAdvanced ? undefined : before.shortSinceMs;
  const wholeSinceMs = isShort ? undefined : (before.wholeSinceMs ?? nowMs);
  const isOver =
    wholeSinceMs !== undefined && (earlierMs === undefined || hasRecovered(wholeSinceMs));
  return {
    generation,
    fewestOutdated: hasAdvanced ? outdated : before.fewestOutdated,
    shortSinceMs: isOver ? undefined : (earlierMs ?? nowMs),
    wholeSinceMs,
    availableSinceMs: available ? (before.availableSinceMs ?? nowMs) : undefined,
  };
}
