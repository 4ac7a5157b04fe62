import { ROLLOUT } from '../../drivers/rollout/marks.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import type { DriverExplainer } from '../../inspect/driver/explainer.js';
import { notesOf } from '../driver/notes.js';
import { isOwnedBy, type CephWorkload } from '../driver/plan-slot.js';
import { rolloutSpecOf } from '../driver/rollout.js';
import { statusAfter } from '../driver/status.js';
import { cephDrivers } from '../resources.js';
import type { Driver } from '../schema/driver.js';
import { readCephDriver } from './findings.js';

export const cephExplainer: DriverExplainer = {
  resource: cephDrivers,
  runsWith: '--controllers ceph, and watches this namespace',
  hasOtherOperators: true,
  owns: (driver, workload) => isOwnedBy(workload, driver),
  versionOf: pluginTagOf,
  // ceph-csi-operator writes no status, and its CRDs drop the one that Stowage writes.
  inferConditions(driver, workloads) {
    const noted = { ...notesOf(driver, workloads), missing: [], ignoredSettings: [] };
    const findings = { ...noted, workloads: workloads as CephWorkload[] };
    return statusAfter(driver as Driver, findings, 0).conditions ?? [];
  },
  rolloutOf: (driver, workloads) => ({
    ...rolloutSpecOf(driver),
    status: notesOf(driver, workloads).rollout,
  }),
  stagedBy: `the annotation ${ROLLOUT} to "strategy: Staged"`,
  detailsOf(driver, workloads) {
    const { held, disabledFeatures } = notesOf(driver, workloads);
    const withoutStatus =
      'It has no status, as under ceph-csi-operator’s CRDs, so it is judged from its workloads.';
    return [
      ...held.map((line) => `Held: ${line}`),
      ...disabledFeatures.map(({ message }) => message),
      ...(driver.status?.conditions?.length ? [] : [withoutStatus]),
    ];
  },
  read: (reader, driver) => readCephDriver(reader, driver as Driver),
};

function pluginTagOf(workloads: readonly Workload[]): string | undefined {
  const plugin = workloads
    .flatMap(({ spec }) => spec?.template.spec?.containers ?? [])
    .find(({ name }) => /^csi-\w+plugin$/.test(name));
  return /:([\w.-]+)$/.exec(plugin?.image?.split('@')[0] ?? '')?.[1];
}
