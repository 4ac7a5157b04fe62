import { version } from '../../base/version.js';
import { assessDriver, removalBlocked, replaceConditions } from '../conditions.js';
import type { DriverState, Service } from '../conditions.js';
import type { DriverObject, DriverStatus } from './spec.js';
import type { DriverKind } from '../manifests/kinds.js';
import type { RolloutOutcome } from '../rollout/staged-rollout.js';
import { judgedRolloutOf, type DriverHealth } from '../workloads/health.js';
import type { Workload } from '../workloads/pod-changes.js';
import { generationOf } from '../workloads/rollout.js';

export interface Trouble {
  readonly message: string;
  /** The part that it degrades. Without one, it is every service's. */
  readonly part?: DriverKind['part'] | undefined;
  /** Default: `SyncError`. */
  readonly reason?: string | undefined;
  /** Whether trying again may mend it. Otherwise only an edit does, which wakes the driver. */
  readonly isRetried?: boolean | undefined;
}

type Findings = 'driverVersion' | 'driverNames' | 'skippedKinds' | 'missing' | 'ignoredSettings';

/** What one pass over a driver did and found. */
export interface DriverReport extends Pick<DriverStatus, Findings> {
  readonly state: DriverState;
  /** The parts that the manifests have; `undefined` if they are empty, or were not read. */
  readonly parts?: ReadonlySet<DriverKind['part']> | undefined;
  /** All that are the driver's, as they are now. */
  readonly workloads: readonly Workload[];
  readonly troubles: readonly Trouble[];
  /** Whether the version that the spec names could not be applied in full. */
  readonly isPending?: boolean | undefined;
  /** What may keep the driver from working, though the API server accepts it. */
  readonly concerns?: readonly string[] | undefined;
  /** Absent for a driver that is left alone or gone. */
  readonly health?: DriverHealth | undefined;
  /** Why something that is due for removal stays. */
  readonly blocked?: string | undefined;
  /** Absent unless the driver's rollouts are staged. */
  readonly rollout?: RolloutOutcome | undefined;
}

const prefixOf = { node: 'NodeService', controller: 'ControllerService' } as const;

const ownTypes =
  /^(NodeService|ControllerService)?(Available|Progressing|Degraded)$|^RemovalBlocked$/;

/** The whole status after a pass. Pure: the same report leaves it as it is. */
export function statusAfter(
  { metadata, status: before }: DriverObject,
  report: DriverReport,
  nowMs: number,
): DriverStatus {
  const { state, blocked } = report;
  const troubles = [...report.troubles, ...faultsIn(report)];
  const observedGeneration = metadata.generation;
  const records = before?.rollouts ?? [];
  const services = servicesOf(report);
  const rollouts = services.flatMap((service) => service.rollouts);
  const isApplied = report.parts !== undefined && troubles.length === 0;
  const notes = notesOf(report);
  const staged = report.rollout?.status;
  const whole = assessDriver({
    ...report,
    troubles,
    rollouts,
    records,
    services,
    isApplied,
    notes,
    staged,
  });
  const ofServices = services.flatMap(({ part, rollouts }) => {
    const own = troubles.filter((trouble) => (trouble.part ?? part) === part);
    const facts = { prefix: prefixOf[part], rollouts, records, troubles: own };
    return assessDriver({ ...facts, staged: part === 'node' ? staged : undefined }).conditions;
  });
  const removal = blocked ? [removalBlocked({ blocked })] : [];
  const conditions = [...whole.conditions, ...removal, ...ofServices];
  const replacement = { conditions, ownTypes, observedGeneration };

  const [, progressing] = whole.conditions;
  const isRolledOut =
    state === 'Managed' &&
    troubles.every(({ part }) => part === 'static' || part === 'class') &&
    progressing.status === 'False';
  const last = state === 'Removed' ? undefined : before;
  return {
    observedGeneration,
    conditions: replaceConditions(
      before?.conditions,
      replacement,
      nowMs,
    ) as DriverStatus['conditions'],
    generations: unlessEmpty(report.workloads.map(generationOf)),
    rollouts: unlessEmpty(whole.records),
    rollout: staged,
    readyReplicas: rollouts.reduce((sum, { readyReplicas }) => sum + readyReplicas, 0),
    operatorVersion: isRolledOut ? version : last?.operatorVersion,
    driverVersion: isRolledOut ? report.driverVersion : last?.driverVersion,
    driverNames: unlessEmpty(report.driverNames),
    skippedKinds: unlessEmpty(report.skippedKinds),
    missing: unlessEmpty(report.missing),
    ignoredSettings: unlessEmpty(report.ignoredSettings),
  };
}

export function unlessEmpty<T>(list: readonly T[] | undefined): T[] | undefined {
  return list?.length ? [...list] : undefined;
}

/** The services that the driver has. While its manifests cannot be read, it may have both. */
function servicesOf({ state, parts, workloads, health }: DriverReport): Service[] {
  const mayHaveAny = state === 'Managed' && !parts && workloads.length === 0;
  return (['node', 'controller'] as const).flatMap((part) => {
    const own = workloads.filter((it) => partOf(it) === part);
    const exists = own.length > 0 || parts?.has(part) || mayHaveAny;
    return exists ? { part, rollouts: own.map((it) => judgedRolloutOf(it, health)) } : [];
  });
}

function partOf({ kind }: Workload): Service['part'] {
  return kind === 'DaemonSet' ? 'node' : 'controller';
}

function faultsIn({ workloads, health }: DriverReport): Trouble[] {
  return workloads.flatMap((workload) => {
    const fault = health?.get(workload.metadata.uid)?.fault;
    return fault ? { ...fault, part: partOf(workload) } : [];
  });
}

function notesOf(report: DriverReport): string[] {
  const lists = Object.entries({
    Missing: report.missing,
    'Skipped, since the cluster lacks the kind': report.skippedKinds,
    'Ignored, since nothing in this driver uses it': report.ignoredSettings,
  }).flatMap(([label, list]) => (list?.length ? `${label}: ${list.join(', ')}` : []));
  return [...lists, ...(report.concerns ?? [])];
}
