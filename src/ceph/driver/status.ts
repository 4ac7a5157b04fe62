import { assessDriver } from '../../drivers/conditions.js';
import { rolloutOf } from '../../drivers/workloads/rollout.js';
import { setConditions, type Condition } from '../../runtime/conditions.js';
import { objectNames } from '../render/context.js';
import type { Driver, DriverStatus } from '../schema/driver.js';
import type { DriverNotes, Trouble } from './notes.js';
import type { CephWorkload } from './plan.js';

/** What one pass over a Driver found. */
export interface Findings extends DriverNotes {
  /** Those that are the Driver's, as they are now. */
  readonly workloads: readonly CephWorkload[];
  /** They are reported, but do no harm. */
  readonly notices: readonly Trouble[];
  readonly missing: readonly string[];
  readonly ignoredSettings: readonly string[];
  /** Whether trying again may mend a trouble. Otherwise only a change does, which wakes the Driver. */
  readonly isRetried: boolean;
}

/** The whole status after a pass. Pure: the same findings leave it as it is. */
export function statusAfter(
  { metadata, status }: Driver,
  findings: Findings,
  nowMs: number,
): DriverStatus {
  const { troubles, workloads } = findings;
  const observedGeneration = metadata.generation;
  const { conditions, records } = assessDriver({
    rollouts: workloads.map(rolloutOf),
    records: status?.rollouts ?? [],
    troubles,
  });
  const updates = conditions.map((condition) => ({
    ...condition,
    ...(condition.type === 'Available' && availability(metadata.name, findings)),
    ...(condition.type === 'Degraded' && troubles[0] && { reason: troubles[0].reason }),
    observedGeneration,
  }));
  const notes = noteConditions(findings).map((it) => ({ ...it, observedGeneration }));
  const all = setConditions(status?.conditions, [...updates, ...notes], nowMs);
  const isIdle = ({ type }: Condition): boolean =>
    notes.some((it) => it.type === type && !it.message);
  return {
    observedGeneration,
    conditions: all.filter((it) => !isIdle(it)) as DriverStatus['conditions'],
    rollouts: unlessEmpty(records),
    missing: unlessEmpty(findings.missing),
    ignoredSettings: unlessEmpty(findings.ignoredSettings),
  };
}

/** Conditions, since every CRD of Stowage's has room for those. Each is there only with a message. */
function noteConditions({ held, disabledFeatures }: DriverNotes): Condition[] {
  const disabled = disabledFeatures.map(({ message }) => message).join('; ');
  return [
    { type: 'Held', status: 'True', reason: 'KeptAsFound', message: held.join(' ') },
    { type: 'FeaturesDisabled', status: 'True', reason: 'KindOrRightMissing', message: disabled },
  ];
}

/** Volumes need both plugins, but not csi-addons. */
function availability(driverName: string, { workloads, missing }: Findings): Partial<Condition> {
  const names = objectNames(driverName);
  const down = (['node', 'controller'] as const).filter(
    (part) => !workloads.some((it) => it.metadata.name === names[part] && rolloutOf(it).available),
  );
  const message = [
    ...down.map((part) => `No pod of the ${part} service is available`),
    ...missing.map((title) => `${title} does not exist`),
  ].join('; ');
  return down.length > 0
    ? { status: 'False', reason: 'Deploying', message }
    : { status: 'True', reason: 'AsExpected', message };
}

function unlessEmpty<T>(list: readonly T[]): T[] | undefined {
  return list.length > 0 ? [...list] : undefined;
}
