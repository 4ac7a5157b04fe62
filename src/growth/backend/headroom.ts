import { formatDuration } from '../../base/duration.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { Blockage } from '../plan/blockage.js';
import type { GrowthPolicy } from '../policy/policy.js';
import { aboutBytes } from './about-bytes.js';
import type { BackendFigure } from './figure.js';

/** An older answer counts as none. */
export const OLDEST_ANSWER_MS = 5 * 60_000;
/** How far an instant query looks back for a sample, unless Prometheus is set up otherwise. */
const LOOKBACK_MS = 5 * 60_000;

const CAUSES = {
  NoUrl: 'cannot be asked, since Stowage has no --prometheus-url. Give that flag',
  NotAsked: 'has not been answered yet. If that lasts, check that Prometheus runs',
  Failed: 'failed. Check the query, and that Prometheus answers at --prometheus-url',
  Empty:
    'gives no series. Check its names and labels, and that Prometheus still scrapes the backend',
  NotANumber: 'gives NaN, infinity or a histogram. Make it give the free bytes',
  WrongType: 'gives a range or a string. Make it give a scalar or an instant vector',
  Old: `has no answer from the last ${formatDuration(OLDEST_ANSWER_MS)}. Check that Prometheus runs, and that its clock is right`,
};

/** Why a query gave no figure. */
export interface HeadroomProblem {
  readonly problem: keyof typeof CAUSES;
  /** The error, which quotes no credential and nothing that the server sent. */
  readonly error?: string;
}

/** What a headroom query gave, and for which time. */
export type HeadroomAnswer = { readonly atMs: number } & (
  { readonly freeBytes: bigint } | HeadroomProblem
);

/** Each query once, however many policies have it. */
export function headroomQueriesOf(policies: readonly GrowthPolicy[]): string[] {
  return [...new Set(policies.flatMap(({ spec }) => spec.headroom?.query ?? []))];
}

/** What the policy's headroom leaves to growth. `undefined` only for a policy without one. */
export function headroomFigure(
  { metadata: { name }, spec: { headroom } }: GrowthPolicy,
  answer: HeadroomAnswer | undefined,
  nowMs: number,
): BackendFigure | undefined {
  if (!headroom) return undefined;
  const { query: pool, keepFree } = headroom;
  const unknown = (problem: HeadroomProblem): BackendFigure => ({
    pool,
    freeBytes: 0n,
    takenAtMs: nowMs,
    blockage: headroomUnknown(name, problem),
  });
  if (!answer) return unknown({ problem: 'NotAsked' });
  if ('problem' in answer) return unknown(answer);
  if (nowMs - answer.atMs > OLDEST_ANSWER_MS) return unknown({ problem: 'Old' });
  const spareBytes = answer.freeBytes - parseQuantity(keepFree);
  return {
    pool,
    freeBytes: spareBytes > 0n ? spareBytes : 0n,
    keptBytes: parseQuantity(keepFree),
    takenAtMs: answer.atMs - LOOKBACK_MS,
    blockage: {
      reason: 'LowHeadroom',
      message: `Growth would leave the backend less than the ${keepFree} that the GrowthPolicy ${name} keeps free. Add storage to the backend, free some, or lower headroom.keepFree.`,
      detail: ` The query gives ${aboutBytes(answer.freeBytes)}, and growth of the last ${formatDuration(LOOKBACK_MS)} counts against that.`,
    },
  };
}

function headroomUnknown(policyName: string, { problem, error }: HeadroomProblem): Blockage {
  return {
    reason: 'HeadroomUnknown',
    message: `The headroom query of the GrowthPolicy ${policyName} ${CAUSES[problem]}, or take headroom out of the policy.`,
    ...(error !== undefined && { detail: ` The error: ${error}.` }),
  };
}
