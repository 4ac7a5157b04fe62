import { formatDuration } from '../../base/duration.js';
import { isCrashing, podTroubleOf } from '../workloads/pods.js';
import { rolloutOf } from '../workloads/rollout.js';
import { isDue, type RolloutFacts } from './facts.js';
import type { Verdict } from './plan-node.js';
import { resultOf } from './probe.js';
import type { Progress, RolloutRecord } from './record.js';

type Controller = RolloutFacts['controllers'][number];

/**
 * For the record. A controller that was failing before is no evidence.
 *
 * @param failed The record of the version that has just failed, from which a controller may still be returning.
 */
export function healthOf(
  controllers: readonly Controller[],
  failed: RolloutRecord | undefined,
): RolloutRecord['controllers'] {
  const entries = controllers.map(({ workload, pods }) => {
    const { uid, generation, waitingFor } = rolloutOf(workload);
    if (pods.some(isCrashing)) return [uid, null] as const;
    return [uid, waitingFor ? (failed?.controllers[uid] ?? null) : generation] as const;
  });
  return Object.fromEntries(entries);
}

/** Where the new controller is probed: on a canary, which is known to mount. */
export function probeNodeOf(record: RolloutRecord, facts: RolloutFacts): string | undefined {
  const isFit = (name: string): boolean => {
    const { isReady, canRunProbe } = facts.nodes.get(name) ?? {};
    return isReady === true && canRunProbe === true;
  };
  return facts.settings.probe && record.passed.find(isFit);
}

/** The controllers that have changed must roll out, provision a probe's volume, and not crash. */
export function planController(
  progress: Progress,
  record: RolloutRecord,
  facts: RolloutFacts,
): Progress | Verdict {
  const judged = facts.controllers.filter(({ workload }) => {
    const { uid, generation, isHeld } = rolloutOf(workload);
    const before = record.controllers[uid];
    return before !== null && before !== generation && !isHeld;
  });
  if (judged.length === 0) return { verdict: 'Passed' };
  const pods = judged.flatMap((it) => it.pods);
  const crashing = pods.find(isCrashing);
  if (crashing) return { verdict: 'Failed', cause: podTroubleOf(crashing)?.message ?? '' };
  const begin = (step: Progress['step']): Progress | Verdict =>
    planController({ step, sinceMs: facts.nowMs }, record, facts);

  if (progress.step === 'Soaking') return isDue(progress, facts) ? { verdict: 'Passed' } : progress;
  if (progress.step === 'Probing') {
    const node = probeNodeOf(record, facts);
    const result = node ? resultOf(node, progress, facts) : 'Succeeded';
    if (result === 'Running') return progress;
    if (result === 'Succeeded') return begin('Soaking');
    return { verdict: 'Failed', ...result, cause: `with the new controller, ${result.cause}` };
  }
  const late = judged.map(({ workload }) => rolloutOf(workload)).find((it) => it.waitingFor);
  if (!late) return begin('Probing');
  if (!isDue(progress, facts)) return progress;
  const detail = pods.map((pod) => podTroubleOf(pod)?.message).find(Boolean);
  const problem = `${late.title} did not roll out within ${formatDuration(facts.settings.timeoutMs)}`;
  return { verdict: 'Failed', cause: detail ? `${problem}: ${detail}` : problem };
}
