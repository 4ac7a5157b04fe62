import { keyOf } from '../../kube/object.js';
import type { Node, Pod } from '../../kube/resources.js';
import { deadlineOf, isDue, type RolloutFacts } from './facts.js';
import { CORDONED_BY } from './marks.js';
import { probeNodeOf } from './plan-controller.js';
import { podsToEvict, podsToReplace } from './plan-node.js';
import { probeOf, probePod, type Probe } from './probe.js';
import type { NodeProgress, RolloutRecord } from './record.js';
import { isForward } from './view.js';

/** What brings the cluster in line with a record. Each may be repeated without harm. */
export interface Actions {
  readonly cordon: readonly Node[];
  readonly uncordon: readonly Node[];
  readonly evict: readonly Pod[];
  /** Old plugins, and probes that are over. */
  readonly remove: readonly Pod[];
  /** Probes. */
  readonly create: readonly Pod[];
}

/** Pure. */
export function actionsFor(record: RolloutRecord, facts: RolloutFacts): Actions {
  const { id, settings, probes } = facts;
  const nodes = [...facts.nodes.values()].map(({ node }) => node);
  const drained = new Set(
    record.batch.flatMap(({ node, step }) => (settings.drain && step !== 'Checking' ? node : [])),
  );
  const active = record.phase === 'Halted' ? [] : record.batch;
  const wanted = settings.probe ? probesFor(record, facts) : [];
  const plugins = active.flatMap((entry) => {
    const node = entry.step === 'Restarting' && facts.nodes.get(entry.node);
    return node ? podsToReplace(entry, node, record) : [];
  });
  const overProbes = [...probes.values()].filter(
    ({ metadata }) => !wanted.some(({ name }) => name === metadata.name),
  );
  return {
    cordon: nodes.filter((it) => drained.has(it.metadata.name) && !it.spec?.unschedulable),
    uncordon: nodes.filter(
      ({ metadata }) => !drained.has(metadata.name) && metadata.labels?.[CORDONED_BY] === id,
    ),
    evict: active.flatMap((entry) => podsToEvict(entry, facts)).filter(isStaying),
    remove: [...plugins, ...overProbes].filter(isStaying),
    create: wanted
      .filter(({ name }) => !probes.has(name))
      .flatMap((it) => probePod(it, facts) ?? []),
  };
}

const isStaying = ({ metadata }: Pod): boolean => !metadata.deletionTimestamp;

function probesFor(record: RolloutRecord, facts: RolloutFacts): Probe[] {
  if (!isForward(record.phase)) return [];
  const { controller, batch } = record;
  const node = controller?.step === 'Probing' && probeNodeOf(record, facts);
  return batch
    .filter(({ step, isProbed }) => isProbed && (step === 'Checking' || step === 'Probing'))
    .map((entry) => probeOf(entry.node, entry, facts.id))
    .concat(node ? probeOf(node, controller, facts.id) : []);
}

export function isEvicting({ step }: NodeProgress): boolean {
  return step === 'Draining' || step === 'Remounting';
}

/** A drain that is overdue is no fault of the version, so the rollout waits and says why. */
export function overdueDrainIn(record: RolloutRecord, facts: RolloutFacts): string | undefined {
  for (const entry of record.batch.filter((it) => isEvicting(it) && isDue(it, facts))) {
    const pod = podsToEvict(entry, facts).find(isStaying);
    if (pod)
      return `Node ${entry.node} is not drained, since Pod ${keyOf(pod)} cannot be evicted; look at its PodDisruptionBudget, or delete the pod`;
  }
  return undefined;
}

/** How long until time alone changes the plan. */
export function untilNextDeadline(record: RolloutRecord, facts: RolloutFacts): number | undefined {
  if (record.phase === 'Halted') return undefined;
  const waits = [...record.batch, record.controller ?? []]
    .flat()
    .map((it) => deadlineOf(it, facts) - facts.nowMs)
    .filter((ms) => ms > 0);
  return waits.length > 0 ? Math.min(...waits) : undefined;
}
