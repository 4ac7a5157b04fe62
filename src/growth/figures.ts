import type { PersistentVolumeClaim } from '../kube/resources.js';
import type { Informers } from '../runtime/informers.js';
import type { Runtime } from '../runtime/runtime.js';
import type { HeadroomReader } from './backend/headroom-reader.js';
import type { Observations, Observed } from './usage/observations.js';
import type { Survey } from './usage/survey.js';

/** All that a process's `GrowthController` measures. Its other controllers are built apart, and borrow it. */
export interface Figures {
  readonly intervalMs: number;
  readonly observations: Observations;
  readonly survey: Survey;
  readonly headroom: HeadroomReader;
  /** Whether other replicas measure some of the claims. */
  isSplit(): boolean;
}

/** Runtimes that share their caches are of one process. */
const byProcess = new WeakMap<Informers, Figures>();

export function shareFigures({ informers }: Runtime, figures: Figures): void {
  byProcess.set(informers, figures);
}

export function sharedFigures({ informers }: Runtime): Figures | undefined {
  return byProcess.get(informers);
}

/** What this replica has observed, with the survey's measurement if that is newer. */
export function surveyedOf(
  { observations, survey }: Figures,
  claim: PersistentVolumeClaim,
): Observed {
  const [own, usage] = [observations.of(claim), survey.usageOf(claim)];
  const isNewer = usage && usage.measuredAtMs > (own.usage?.measuredAtMs ?? -Infinity);
  return isNewer ? { ...own, usage } : own;
}
