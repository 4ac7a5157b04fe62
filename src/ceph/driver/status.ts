import { assessDriver, replaceConditions } from '../../drivers/conditions.js';
import { unlessEmpty } from '../../drivers/family/status.js';
import { judgedRolloutOf, type DriverHealth } from '../../drivers/workloads/health.js';
import type { Rollout } from '../../drivers/workloads/rollout.js';
import type { Condition } from '../../runtime/conditions.js';
import { objectNames } from '../render/context.js';
import type { Driver, DriverStatus } from '../schema/driver.js';
import type { DriverNotes, Trouble } from './notes.js';
import type { CephWorkload } from './plan-slot.js';

/** What one pass over a Driver found. */
export interface Findings extends DriverNotes {
  /** Those that are the Driver's, as they are now. */
  readonly workloads: readonly CephWorkload[];
  /** Its faults are among the troubles. The commands, which judge by the notes, have none. */
  readonly health?: DriverHealth | undefined;
  /** They are reported, but do no harm. */
  readonly notices: readonly Trouble[];
  readonly missing: readonly string[];
  readonly ignoredSettings: readonly string[];
  /** Whether trying again may mend a trouble. Otherwise only a change does, which wakes the Driver. */
  readonly isRetried: boolean;
  /** When a staged rollout is to be looked at again. */
  readonly requeueAfterMs?: number | undefined;
}

/** The whole status after a pass. Pure: the same findings leave it as it is. */
export function statusAfter(
  { metadata, status }: Driver,
  findings: Omit<Findings, 'notices' | 'isRetried'>,
  nowMs: number,
): DriverStatus {
  const { troubles, workloads, missing } = findings;
  const observedGeneration = metadata.generation;
  const names = objectNames(metadata.name);
  const rolloutOf = (it: CephWorkload): Rollout => judgedRolloutOf(it, findings.health);
  const { conditions, records } = assessDriver({
    rollouts: workloads.map(rolloutOf),
    records: status?.rollouts ?? [],
    troubles,
    staged: findings.rollout,
    // Volumes need both plugins, but not csi-addons.
    services: (['node', 'controller'] as const).map((part) => ({
      part,
      rollouts: workloads.filter((it) => it.metadata.name === names[part]).map(rolloutOf),
    })),
    notes: missing.map((title) => `${title} does not exist`),
  });
  const replacement = {
    conditions: [...conditions, ...noteConditions(findings).filter(({ message }) => message)],
    ownTypes: /^(Held|FeaturesDisabled)$/,
    observedGeneration,
  };
  const replaced = replaceConditions(status?.conditions, replacement, nowMs);
  return {
    observedGeneration,
    conditions: replaced as DriverStatus['conditions'],
    rollouts: unlessEmpty(records),
    missing: unlessEmpty(missing),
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
