import { sleep } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { jsonEqual } from '../../base/json.js';
import { KeyedMutex } from '../../base/keyed-mutex.js';
import { isConflict, isNotFound } from '../../kube/api-error.js';
import type { Runtime } from '../../runtime/runtime.js';
import { patchStatus } from '../../runtime/status.js';
import type { GrowthCaches } from '../caches.js';
import type { GrowthCluster } from '../plan/cluster.js';
import type { Grant } from '../plan/grant.js';
import { GrowthPlanner, type ClaimPlan } from '../plan/planner.js';
import type { GrowthPolicy } from '../policy/policy.js';
import { growthPolicies } from '../resources.js';
import { Charges } from './charges.js';
import { isBehind, reservationFor, reservationsWith, type Reservation } from './reservations.js';
import { reserversOf } from './rooms.js';

const MOST_TRIES = 5;
/** A watch brings another replica's write well within this time. */
const CATCH_UP_MS = 2000;
const CATCH_UP_PAUSE_MS = 20;
const TIMEOUT_MS = 15_000;

export interface Decision<P> {
  readonly cluster: GrowthCluster;
  plan(planner: GrowthPlanner): P;
}

/** Sets room aside before it is spent, by the rules of `reservations.ts`. */
export class Reserver {
  readonly #runtime: Runtime;
  readonly #caches: GrowthCaches;
  readonly #mutex = new KeyedMutex();
  /** For claims without a policy, this is all that keeps two workers from spending the same room. */
  readonly #underWay = new Set<readonly Reservation[]>();

  constructor(runtime: Runtime, caches: GrowthCaches) {
    this.#runtime = runtime;
    this.#caches = caches;
  }

  /** Decides, reserves what the plan grants, and calls `act`. Only `act` overlaps with other calls. */
  async run<P extends ClaimPlan | undefined>(
    decide: () => Promise<Decision<P>>,
    act: (plan: P) => Promise<void>,
    signal: AbortSignal,
  ): Promise<P> {
    const { plan, held } = await this.#mutex.run('', () => this.#reserve(decide, signal));
    await act(plan).finally(() => this.#underWay.delete(held));
    return plan;
  }

  async #reserve<P extends ClaimPlan | undefined>(
    decide: () => Promise<Decision<P>>,
    signal: AbortSignal,
  ): Promise<{ plan: P; held: readonly Reservation[] }> {
    for (let tries = 1; ; tries++) {
      const decision = await decide();
      // From here until the statuses are made nothing is awaited, so all see the same caches.
      const { cluster } = decision;
      const charges = new Charges(cluster, [...this.#underWay].flat());
      const plan = decision.plan(new GrowthPlanner(cluster, charges));
      const grant = plan?.grant;
      if (!grant) return { plan, held: [] };
      const wanted = this.#reservationsFor(cluster, grant);
      const policies = [...wanted.keys()];
      const ahead = policies.find((policy) => isBehind(this.#caches.claims, policy));
      if (ahead) {
        await this.#catchUp(ahead, signal);
        continue;
      }
      const updates = policies.map((policy) => ({
        policy,
        reservations: reservationsWith(policy, this.#caches.claims, wanted.get(policy)),
      }));
      try {
        for (const { policy, reservations } of updates)
          await this.#store(policy, { reservations }, signal);
      } catch (error) {
        if (!isConflict(error) || tries >= MOST_TRIES) throw error;
        await Promise.all(policies.map((policy) => this.#reread(policy, signal)));
        continue;
      }
      const held = grant.steps.map(({ facts }) => reservationFor(facts.claim, grant.targetBytes));
      this.#underWay.add(held);
      return { plan, held };
    }
  }

  #reservationsFor(cluster: GrowthCluster, grant: Grant): Map<GrowthPolicy, Reservation[]> {
    const wanted = new Map<GrowthPolicy, Reservation[]>();
    for (const { facts } of grant.steps) {
      for (const matched of reserversOf(cluster, facts)) {
        const policy = this.#caches.policies.get(matched.metadata.name) ?? matched;
        const reservation = reservationFor(facts.claim, grant.targetBytes);
        wanted.set(policy, [...(wanted.get(policy) ?? []), reservation]);
      }
    }
    return wanted;
  }

  async #catchUp(policy: GrowthPolicy, signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    const deadline = clock.monotonic() + CATCH_UP_MS;
    while (isBehind(this.#caches.claims, policy)) {
      signal.throwIfAborted();
      if (clock.monotonic() >= deadline) {
        throw new Error(
          `the watch of claims has not reached status.reservations of the GrowthPolicy ${policy.metadata.name}, so its room is unknown`,
        );
      }
      await sleep(clock, CATCH_UP_PAUSE_MS, signal);
    }
  }

  async #store(
    policy: GrowthPolicy,
    status: Pick<NonNullable<GrowthPolicy['status']>, 'reservations'>,
    signal: AbortSignal,
  ): Promise<void> {
    const opening = `cannot reserve room in the status of the GrowthPolicy ${policy.metadata.name}`;
    const call = { signal, timeoutMs: TIMEOUT_MS };
    const answer = await patchStatus(
      this.#runtime.client,
      growthPolicies,
      policy,
      status,
      call,
    ).catch((cause: unknown) => {
      if (isConflict(cause) || isNotFound(cause) || signal.aborted) throw cause;
      throw new Error(`${opening}: ${messageOf(cause)}`, { cause });
    });
    this.#caches.policies.remember(answer);
    if (policy.spec.totalLimit && !jsonEqual(answer.status?.reservations, status.reservations))
      throw new Error(`${opening}: the API server dropped it; apply the CRDs of this release`);
  }

  /** By a list, since growth has no right to get a policy. */
  async #reread({ metadata }: GrowthPolicy, signal: AbortSignal): Promise<void> {
    const options = { fieldSelector: `metadata.name=${metadata.name}`, signal };
    const { items } = await this.#runtime.client.list(growthPolicies, options);
    for (const policy of items) this.#caches.policies.remember(policy);
  }
}
