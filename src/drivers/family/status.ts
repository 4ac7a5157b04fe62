import { version } from '../../base/version.js';
import { setConditions, type Condition } from '../../runtime/conditions.js';
import type { DriverObject, DriverStatus } from './spec.js';
import type { DriverKind } from '../manifests/kinds.js';
import type { Workload } from '../workloads/pod-changes.js';
import { assessService, generationOf, rolloutOf } from '../workloads/rollout.js';

export const REMOVAL_BLOCKED = 'RemovalBlocked';

export interface Trouble {
  readonly message: string;
  /** The part that it degrades. Without one, it is every service's. */
  readonly part?: DriverKind['part'] | undefined;
  /** Default: `SyncError`. */
  readonly reason?: string | undefined;
  /** Whether trying again may mend it. Otherwise only an edit does, which wakes the driver. */
  readonly isRetried?: boolean | undefined;
}

/** What one pass over a driver did and found. */
export interface DriverReport {
  /** `Leaving` is a driver whose removal has not finished. */
  readonly state: 'Managed' | 'Unmanaged' | 'Leaving' | 'Removed';
  /** The parts that the manifests have; `undefined` if they are empty, or were not read. */
  readonly parts?: ReadonlySet<DriverKind['part']> | undefined;
  /** All that are the driver's, as they are now. */
  readonly workloads: readonly Workload[];
  readonly troubles: readonly Trouble[];
  /** Why something that is due for removal stays. */
  readonly blocked?: string | undefined;
  readonly driverVersion?: string | undefined;
  readonly driverNames?: string[] | undefined;
  readonly skippedKinds?: string[] | undefined;
  readonly missing?: string[] | undefined;
  readonly ignoredSettings?: string[] | undefined;
}

const services = [
  { name: 'NodeService', part: 'node', kinds: ['DaemonSet'] },
  { name: 'ControllerService', part: 'controller', kinds: ['Deployment', 'StatefulSet'] },
] as const;

const ownTypes =
  /^(NodeService|ControllerService)?(Available|Progressing|Degraded)$|^RemovalBlocked$/;

/** The whole status after a pass. Pure: the same report leaves it as it is. */
export function statusAfter(
  { metadata, status: before }: DriverObject,
  report: DriverReport,
  nowMs: number,
): DriverStatus {
  const observedGeneration = metadata.generation;
  const assessed = assessServices(report, before);
  const ofServices = assessed.flatMap(({ conditions }) => conditions);
  const updates = [...sumUp(report, ofServices), ...ofServices].map((condition) => ({
    ...condition,
    // With it, `kubectl wait` does not take an earlier generation's answer.
    observedGeneration,
  }));
  const types = new Set(updates.map(({ type }) => type));
  const kept = before?.conditions?.filter(({ type }) => types.has(type) || !ownTypes.test(type));
  const rollouts = report.workloads.map(rolloutOf);
  const isRolledOut =
    report.state === 'Managed' &&
    report.troubles.every(({ part }) => part === 'static' || part === 'class') &&
    !ofServices.some(({ type, status }) => type.endsWith('Progressing') && status === 'True');
  const last = report.state === 'Removed' ? undefined : before;
  return {
    observedGeneration,
    conditions: setConditions(kept, updates, nowMs) as DriverStatus['conditions'],
    generations: unlessEmpty(report.workloads.map(generationOf)),
    rollouts: unlessEmpty(assessed.flatMap(({ records }) => records)),
    readyReplicas: rollouts.reduce((sum, { readyReplicas }) => sum + readyReplicas, 0),
    operatorVersion: isRolledOut ? version : last?.operatorVersion,
    driverVersion: isRolledOut ? report.driverVersion : last?.driverVersion,
    driverNames: unlessEmpty(report.driverNames),
    skippedKinds: unlessEmpty(report.skippedKinds),
    missing: unlessEmpty(report.missing),
    ignoredSettings: unlessEmpty(report.ignoredSettings),
  };
}

function unlessEmpty<T>(list: T[] | undefined): T[] | undefined {
  return list?.length ? list : undefined;
}

/** A service that the driver does not have gets no conditions. */
function assessServices(
  { state, parts, workloads, troubles }: DriverReport,
  before: DriverStatus | undefined,
): ReturnType<typeof assessService>[] {
  const mayHaveAny = state === 'Managed' && !parts && workloads.length === 0;
  return services.flatMap(({ name, part, kinds }) => {
    const own = workloads.filter(({ kind }) => kinds.some((each) => each === kind));
    if (own.length === 0 && !parts?.has(part) && !mayHaveAny) return [];
    const failure = joined(troubles.filter((trouble) => (trouble.part ?? part) === part));
    return assessService({
      name,
      rollouts: own.map(rolloutOf),
      records: before?.rollouts ?? [],
      failure: failure || undefined,
    });
  });
}

function sumUp(report: DriverReport, ofServices: readonly Condition[]): Condition[] {
  const { state, troubles, blocked } = report;
  const having = (suffix: string, status: Condition['status']): Condition[] =>
    ofServices.filter((each) => each.type.endsWith(suffix) && each.status === status);
  const calm = state === 'Unmanaged' || state === 'Removed' ? state : 'AsExpected';

  const down = having('Available', 'False').map(({ type }) => ({
    message: `No pod of the ${type.startsWith('Node') ? 'node' : 'controller'} service is available`,
  }));
  // Without workloads, a driver is available once all of it is applied.
  const isAvailable =
    ofServices.length > 0 ? down.length === 0 : report.parts !== undefined && troubles.length === 0;
  const whyDown = calm === 'AsExpected' ? 'Deploying' : calm;
  const available = joined([...down, ...notesOf(report)]);

  const rolling = having('Progressing', 'True');
  const isLeaving = state === 'Leaving';
  const whyMoving = isLeaving ? (blocked ? 'InUse' : 'Removing') : rolling[0]?.reason;

  const overdue = having('Degraded', 'True').filter(({ reason }) => reason !== 'SyncError');
  const faults = [...troubles, ...overdue];

  return [
    condition('Available', isAvailable, isAvailable ? 'AsExpected' : whyDown, available),
    condition(
      'Progressing',
      whyMoving !== undefined,
      whyMoving ?? calm,
      joined([...rolling, { message: blocked }]),
    ),
    condition(
      'Degraded',
      faults.length > 0,
      faults[0] ? (faults[0].reason ?? 'SyncError') : calm,
      joined(faults),
    ),
    ...(blocked ? [condition(REMOVAL_BLOCKED, true, 'InUse', blocked)] : []),
  ];
}

function notesOf(report: DriverReport): { message: string }[] {
  return Object.entries({
    Missing: report.missing,
    'Skipped, since the cluster lacks the kind': report.skippedKinds,
    'Ignored, since nothing in this driver uses it': report.ignoredSettings,
  }).flatMap(([label, list]) => (list?.length ? { message: `${label}: ${list.join(', ')}` } : []));
}

function joined(items: readonly { readonly message?: string | undefined }[]): string {
  return [...new Set(items.map(({ message }) => message).filter(Boolean))].join('; ');
}

function condition(type: string, holds: boolean, reason: string, message: string): Condition {
  return { type, status: holds ? 'True' : 'False', reason, message };
}
