import { unlessMalformed } from '../../base/errors.js';
import type { Runtime } from '../../runtime/runtime.js';
import { blockReasons } from '../plan/blockage.js';
import type { PolicyFlaw } from './conditions.js';
import type { GrowthPolicy } from './policy.js';
import { policyRules } from './rules.js';
import { countsOf, resizeAgeMs, type ClaimStatus, type PolicyTally } from './tally.js';

/** Publishes the last count, by policy, until each returned function is called. */
export function publishGauges(
  { metrics, clock }: Runtime,
  tallies: () => ReadonlyMap<string, PolicyTally>,
  flawOf: (policy: GrowthPolicy) => PolicyFlaw | undefined,
): (() => void)[] {
  const all = (): ClaimStatus[] => [...tallies().values()].flatMap(({ claims }) => claims);
  const bytesByPolicy = (
    name: string,
    help: string,
    bytesOf: (policy: GrowthPolicy, tally: PolicyTally) => bigint | undefined,
  ): (() => void) =>
    metrics.gauge({ name, help, labelNames: ['policy'] }, () =>
      [...tallies()].flatMap(([policy, tally]) => {
        const bytes = tally.policy && bytesOf(tally.policy, tally);
        return bytes === undefined ? [] : { labels: { policy }, value: Number(bytes) };
      }),
    );
  return [
    metrics.gauge(
      {
        name: 'stowage_growth_claims',
        help: "The counts of each policy's status.",
        labelNames: ['policy', 'state'],
      },
      () =>
        [...tallies()].flatMap(([policy, { claims }]) =>
          Object.entries(countsOf(claims)).map(([state, value]) => ({
            labels: { policy, state },
            value,
          })),
        ),
    ),
    bytesByPolicy(
      'stowage_growth_requested_bytes',
      "The sum of the requests of each policy's claims.",
      (_, { requestedBytes }) => requestedBytes,
    ),
    bytesByPolicy(
      'stowage_growth_total_limit_bytes',
      'The totalLimit of each policy that has one.',
      (policy) => unlessMalformed(() => policyRules(policy))?.totalLimitBytes,
    ),
    metrics.gauge(
      {
        name: 'stowage_growth_flawed_policy',
        help: 'Is 1 for a policy that cannot do what it says, for this reason.',
        labelNames: ['policy', 'reason'],
      },
      () =>
        [...tallies()].flatMap(([name, { policy }]) => {
          const reason = policy && flawOf(policy)?.reason;
          return reason ? { labels: { policy: name, reason }, value: 1 } : [];
        }),
    ),
    metrics.gauge(
      {
        name: 'stowage_growth_blocked_claims',
        help: 'Claims that need to grow and cannot, by reason.',
        labelNames: ['reason'],
      },
      () => {
        const blocked = all().flatMap(({ blockReason }) => blockReason ?? []);
        return blockReasons.map((reason) => ({
          labels: { reason },
          value: blocked.filter((it) => it === reason).length,
        }));
      },
    ),
    metrics.gauge(
      {
        name: 'stowage_growth_oldest_resize_seconds',
        help: "The age of the oldest managed claim's resize, unless it waits for a pod.",
      },
      () => {
        const nowMs = clock.now();
        const oldestMs = all()
          .filter((it) => !it.waitsForPod)
          .reduce((oldest, it) => Math.max(oldest, resizeAgeMs(it, nowMs)), 0);
        return [{ value: oldestMs / 1000 }];
      },
    ),
  ];
}
