import type { Workload } from '../../drivers/workloads/pod-changes.js';
import type { Gap } from '../collection.js';
import { GapReader } from '../reader.js';
import { workloadsIn } from './census.js';
import type { DriverFindings } from './explainer.js';
import { driverFactsOf } from './facts.js';
import { pluginOf } from './plugins.js';
import { readPodTroubles, type WorkloadTrouble } from './pods.js';
import type { DriverState } from './state.js';
import { isJudgedFromWorkloads } from './verdict.js';
import { isShort } from './workload-view.js';

/** What the verdicts on drivers depend on, beyond the lists. Its keys are UIDs. */
export interface Inquiry {
  readonly troubles: ReadonlyMap<string | undefined, readonly WorkloadTrouble[]>;
  readonly findings: ReadonlyMap<string | undefined, DriverFindings | undefined>;
  readonly gaps: readonly Gap[];
}

export const NO_INQUIRY: Inquiry = { troubles: new Map(), findings: new Map(), gaps: [] };

/** Reads for every driver what `explain` reads for one. It lists the pods only of workloads that lack some. */
export async function inquire(state: DriverState, signal: AbortSignal): Promise<Inquiry> {
  const reader = new GapReader(state.client, signal);
  const own = driverFactsOf(state);
  const owned = new Set(own.flatMap(({ workloads }) => workloads.map((it) => it.metadata.uid)));
  const nowMs = state.client.clock.now();
  const troubles = workloadsIn(state)
    .filter((it) => isShort(it) && (owned.has(it.metadata.uid) || pluginOf(it)))
    .map(async (it) => [it.metadata.uid, await readPodTroubles(reader, it, nowMs)] as const);
  const findings = own
    .filter(isJudgedFromWorkloads)
    .map(
      async ({ explainer, object }) =>
        [object.metadata.uid, await explainer.read?.(reader, object)] as const,
    );
  const read = await Promise.all([Promise.all(troubles), Promise.all(findings)]);
  return { troubles: new Map(read[0]), findings: new Map(read[1]), gaps: reader.gaps };
}

/** A workload that has all its pods by now is rid of what was read earlier. */
export function troublesOf(
  { troubles }: Inquiry,
  workloads: readonly Workload[],
): WorkloadTrouble[] {
  return workloads.filter(isShort).flatMap(({ metadata }) => troubles.get(metadata.uid) ?? []);
}
