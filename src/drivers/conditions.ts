import { setConditions, type Condition } from '../runtime/conditions.js';
import type { RolloutStatus } from './rollout/schema.js';
import { awaitedIn, troublesIn } from './rollout/view.js';
import type { Rollout, RolloutRecord } from './workloads/rollout.js';

export const REMOVAL_BLOCKED = 'RemovalBlocked';

/** `Leaving` is a driver whose removal has not finished. */
export type DriverState = 'Managed' | 'Unmanaged' | 'Leaving' | 'Removed';

export interface Service {
  readonly part: 'node' | 'controller';
  readonly rollouts: readonly Rollout[];
}

/** What is known of a driver, or of one of its services. */
export interface DriverFacts {
  /** Prefixes the conditions' types, such as `NodeService`. */
  readonly prefix?: string;
  readonly rollouts: readonly Rollout[];
  /** The `records` that the previous assessment returned. */
  readonly records: readonly RolloutRecord[];
  /** What went wrong. The first one gives the reason, which is `SyncError` by default. */
  readonly troubles?: readonly { readonly message: string; readonly reason?: string | undefined }[];
  /** Each of these needs an available pod. By default, one pod of any workload is enough. */
  readonly services?: readonly Service[];
  /** Whether all objects are in place, which is all that a driver with no services needs. */
  readonly isApplied?: boolean;
  /** Whether the version that the spec names could not be applied in full. */
  readonly isPending?: boolean | undefined;
  /** Worth saying, but no fault. They are added to the message of `Available`. */
  readonly notes?: readonly string[];
  /** Where a staged rollout stands. */
  readonly staged?: RolloutStatus | undefined;
  /** Default: `Managed`. */
  readonly state?: DriverState;
  /** Why something that is due for removal stays. */
  readonly blocked?: string | undefined;
}

export interface Assessment {
  readonly conditions: [available: Condition, progressing: Condition, degraded: Condition];
  readonly records: RolloutRecord[];
}

/**
 * Decides `Available`, `Progressing` and `Degraded`. Pure. Once a generation has rolled out fully
 * it is never `Progressing` again, whatever nodes come and go.
 */
export function assessDriver(facts: DriverFacts): Assessment {
  const { rollouts, records } = facts;
  const completedGeneration = ({ uid, generation, waitingFor }: Rollout): number | undefined =>
    waitingFor ? records.find((record) => record.uid === uid)?.completedGeneration : generation;
  const rolling = rollouts.filter((each) => completedGeneration(each) !== each.generation);
  return {
    conditions: [available(facts), progressing(facts, rolling), degraded(facts, rolling)],
    records: rollouts.map((each) => ({
      uid: each.uid,
      completedGeneration: completedGeneration(each),
    })),
  };
}

export function removalBlocked(facts: Pick<DriverFacts, 'prefix' | 'blocked'>): Condition {
  const { prefix = '', blocked } = facts;
  return condition(prefix + REMOVAL_BLOCKED, !!blocked, blocked ? 'InUse' : 'AsExpected', [
    blocked,
  ]);
}

export interface Replacement {
  readonly conditions: readonly Condition[];
  /** Conditions of these types are dropped unless they are set anew. Others' conditions stay. */
  readonly ownTypes: RegExp;
  /** With it, `kubectl wait` does not take an earlier generation's answer. */
  readonly observedGeneration: number | undefined;
}

/** The conditions to store, for a status that one controller writes. */
export function replaceConditions(
  before: readonly Condition[] | undefined,
  { conditions, ownTypes, observedGeneration }: Replacement,
  nowMs: number,
): Condition[] {
  const types = new Set(conditions.map(({ type }) => type));
  const kept = before?.filter(({ type }) => types.has(type) || !ownTypes.test(type));
  const updates = conditions.map((each) => ({ ...each, observedGeneration }));
  return setConditions(kept, updates, nowMs);
}

function available(facts: DriverFacts): Condition {
  const { prefix = '', services, isApplied = false, notes = [], state } = facts;
  const outages = outagesOf(facts);
  const holds = services?.length === 0 ? isApplied : outages.length === 0;
  const reason = holds ? 'AsExpected' : (restingReason(state) ?? 'Deploying');
  return condition(`${prefix}Available`, holds, reason, [...outages, ...notes]);
}

function outagesOf({ rollouts, services }: DriverFacts): string[] {
  if (!services) return rollouts.some((each) => each.available) ? [] : ['No pod is available'];
  return services
    .filter((service) => !service.rollouts.some((each) => each.available))
    .map(({ part }) => `No pod of the ${part} service is available`);
}

function progressing(facts: DriverFacts, rolling: readonly Rollout[]): Condition {
  const { prefix = '', state, blocked } = facts;
  const type = `${prefix}Progressing`;
  const stage = awaitedIn(facts.staged);
  const messages = [
    stage?.message,
    ...rolling.map(({ title, waitingFor = '' }) => `${title} is waiting for ${waitingFor}`),
    blocked,
  ];
  if (state === 'Leaving') return condition(type, true, blocked ? 'InUse' : 'Removing', messages);
  if (stage) return condition(type, true, stage.reason, messages);
  if (rolling.length > 0) return condition(type, true, 'Deploying', messages);
  if (facts.isPending && state === 'Managed')
    return condition(type, true, 'Deploying', [
      'Not all of the manifests are applied yet',
      blocked,
    ]);
  return condition(type, false, restingReason(state) ?? 'AsExpected', messages);
}

function degraded(facts: DriverFacts, rolling: readonly Rollout[]): Condition {
  const { prefix = '', troubles = [], state } = facts;
  const overdue = rolling
    .filter(({ isOverdue }) => isOverdue)
    .map(({ title }) => ({
      reason: 'ProgressDeadlineExceeded',
      message: `${title} has passed its progress deadline; look at its pods`,
    }));
  const faults = [...troublesIn(facts.staged), ...troubles, ...overdue];
  const [first] = faults;
  const reason = first ? (first.reason ?? 'SyncError') : (restingReason(state) ?? 'AsExpected');
  const messages = faults.map(({ message }) => message);
  return condition(`${prefix}Degraded`, first !== undefined, reason, messages);
}

/** For a driver that the operator leaves alone, the state is the reason. */
function restingReason(state: DriverState | undefined): string | undefined {
  return state === 'Unmanaged' || state === 'Removed' ? state : undefined;
}

function condition(
  type: string,
  holds: boolean,
  reason: string,
  messages: readonly (string | undefined)[],
): Condition {
  const message = [...new Set(messages.filter(Boolean))].join('; ');
  return { type, status: holds ? 'True' : 'False', reason, message };
}
