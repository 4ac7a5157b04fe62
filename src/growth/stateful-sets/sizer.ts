import { messageOf, UserError } from '../../base/errors.js';
import type { Runnable } from '../../base/runnable.js';
import { raiseRequest, type Raise } from '../../claims/raise.js';
import { circumstancesOf, RefusalBackoff } from '../../claims/refusals.js';
import { isConflict, isNotFound } from '../../kube/api-error.js';
import { keyOf } from '../../kube/object.js';
import { formatQuantity } from '../../kube/quantity.js';
import type { PersistentVolumeClaim, StatefulSet } from '../../kube/resources.js';
import { Controller, type ReconcileRequest } from '../../runtime/controller.js';
import { namespaceOfKey } from '../../runtime/lanes.js';
import type { Outcome } from '../../runtime/queue.js';
import type { Runtime } from '../../runtime/runtime.js';
import { wakeOn } from '../../runtime/source.js';
import { ensureEvent } from '../../runtime/standing-events.js';
import { GrowthCaches } from '../caches.js';
import { Reserver } from '../caps/reserver.js';
import { FailingWrites } from '../health/failing-writes.js';
import { CLAIM_WRITE_BACKOFF, CLAIM_WRITE_TIMEOUT_MS } from '../health/write-failure.js';
import { writeFailureOf } from '../health/write-failure.js';
import { LivePlanner } from '../live-planner.js';
import { textOf, type Blockage } from '../plan/blockage.js';
import { whileMoving } from '../plan/obstacles.js';
import type { ClaimPlan } from '../plan/planner.js';
import type { RuleFacts } from '../policy/rules.js';
import { hasNewSpec } from '../wake-ups.js';
import { ownersObjection, planUnderCeilings } from './caps.js';
import { CLAIM_SIZES, parseClaimSizes, shouldRaise, stemOfTemplate } from './plan.js';
import { stemsOfClaim, stemsOfSet, templateOfClaim, templatesOf } from './plan.js';

/** No watch tells that a budget has come back, or that an owner has changed. */
const RECHECK_MS = 30_000;

/** What has been said of one set and refused to it, while its annotation stays the same. */
interface SetHistory {
  readonly identity: string;
  readonly refusals: RefusalBackoff;
  readonly failures: FailingWrites;
  readonly warnedOf: Set<string | undefined>;
}

/** One look at a set. */
interface Pass {
  readonly set: StatefulSet;
  readonly history: SetHistory;
  readonly signal: AbortSignal;
  readonly waitsMs: number[];
  readonly errors: unknown[];
}

/**
 * Raises the claims of a StatefulSet to the sizes in its `stowage.dev/claim-sizes` annotation, as far
 * as their ceilings and their owner allow. It never lowers a request, and never writes a StatefulSet
 * or a pod. Run it on the leader.
 */
export class StatefulSetSizer implements Runnable {
  readonly #runtime: Runtime;
  readonly #caches: GrowthCaches;
  readonly #planner: LivePlanner;
  readonly #reserver: Reserver;
  readonly #controller: Controller;
  readonly #histories = new Map<string, SetHistory>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#caches = new GrowthCaches(runtime, { isForSizer: true });
    this.#planner = new LivePlanner(runtime, this.#caches);
    this.#reserver = new Reserver(runtime, this.#caches);
    const { sets, claims, classes, quotas, policies, all: informers } = this.#caches;
    claims.addIndex('stem', stemsOfClaim);
    const setsSharing = (stems: string[]): string[] =>
      stems.flatMap((stem) => sets.byIndex('stem', stem)).map(keyOf);
    const annotated = (prefix = ''): string[] =>
      [...this.#histories.keys()].filter((key) => key.startsWith(prefix));
    const onNewSpec = wakeOn(policies, { keys: () => annotated(), when: hasNewSpec });
    this.#controller = new Controller(runtime, {
      name: 'claim-sizes',
      sources: [
        wakeOn(sets, { keys: (set) => [keyOf(set), ...setsSharing(stemsOfSet(set))] }),
        wakeOn(claims, { keys: (claim) => setsSharing(stemsOfClaim(claim)) }),
        wakeOn(classes, { keys: () => annotated() }),
        wakeOn(quotas, { keys: ({ metadata }) => annotated(`${metadata.namespace ?? ''}/`) }),
        { ...onNewSpec, informers },
      ],
      reconcile: (request) => this.#reconcile(request),
      workers: 16,
      laneOf: namespaceOfKey,
      backoff: CLAIM_WRITE_BACKOFF,
    });
  }

  run(signal: AbortSignal): Promise<void> {
    return this.#controller.run(signal);
  }

  async #reconcile({ key, signal }: ReconcileRequest): Promise<Outcome> {
    const set = this.#caches.sets.get(key);
    const text = set?.metadata.annotations?.[CLAIM_SIZES];
    if (!set || !text || set.metadata.deletionTimestamp) {
      this.#histories.delete(key);
      return {};
    }
    // With a stale cache, the annotation may have been corrected since, or a ceiling lowered.
    if (this.#caches.isStale) return { failed: true };
    const history = this.#historyOf(set, text);
    let sizes;
    try {
      sizes = parseClaimSizes(text, templatesOf(set));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const message = `Cannot read the annotation ${CLAIM_SIZES}: ${error.message}.`;
      await this.#warnOnce(set, history, CLAIM_SIZES, { reason: 'BadClaimSizes', message }, signal);
      return {};
    }

    const pass: Pass = { set, history, signal, waitsMs: [], errors: [] };
    for (const [template, bytes] of sizes) {
      const triedAt = this.#runtime.clock.monotonic();
      await this.#sizeTemplate(pass, template, bytes).catch(async (error: unknown) => {
        const [first] = this.#dueClaims(pass, template, bytes);
        if (!first) throw error;
        await this.#noteFailure(pass, first.claim, error, triedAt);
      });
    }
    if (pass.errors.length > 0) throw pass.errors[0];
    return pass.waitsMs.length > 0 ? { requeueAfterMs: Math.min(...pass.waitsMs) } : {};
  }

  async #sizeTemplate(pass: Pass, template: string, bytes: bigint): Promise<void> {
    const { set, signal } = pass;
    const behind = (): RuleFacts[] => this.#dueClaims(pass, template, bytes);
    const due = (): RuleFacts[] => behind().filter(({ claim }) => !whileMoving(claim));
    for (const { claim } of behind()) {
      const moving = whileMoving(claim);
      if (moving) await this.#refuse(pass, claim.metadata.name, bytes, moving);
    }
    const { claims, objection } = await this.#planner.alone((_, cluster) => {
      const found = due();
      const [first] = found.flatMap((facts) => ownersObjection(cluster, facts, bytes) ?? []);
      return { claims: found, objection: first };
    }, signal);
    const all = `the claims of ${template}`;
    if (objection) return this.#refuse(pass, all, bytes, objection);
    if (!claims.some(({ ceilings = [] }) => ceilings.length > 0)) {
      for (const facts of claims) await this.#try(pass, facts, { claim: facts.claim, bytes });
      return;
    }

    const isCurrent = (): boolean => this.#caches.sets.get(keyOf(set)) === set;
    const act = async (plan: ClaimPlan | undefined): Promise<void> => {
      if (plan?.action === 'block') await this.#refuse(pass, all, bytes, plan);
      for (const { facts, plan: step } of plan?.grant?.steps ?? []) {
        const { targetBytes, annotations } = step;
        await this.#try(pass, facts, { claim: facts.claim, bytes: targetBytes, annotations });
      }
    };
    if (claims.some(({ ceilings }) => ceilings?.some(({ spec }) => spec.totalLimit)))
      await this.#planner.survey('Raise', signal);
    await this.#reserver.run(
      () =>
        Promise.resolve({
          cluster: this.#planner.surveyed(),
          plan: (planner) => (isCurrent() ? planUnderCeilings(planner, due(), bytes) : undefined),
        }),
      act,
      signal,
    );
  }

  #dueClaims({ set, waitsMs }: Pass, template: string, bytes: bigint): RuleFacts[] {
    const stem = stemOfTemplate(set, template);
    const others = this.#caches.sets.byIndex('stem', stem);
    return this.#caches.claims
      .byIndex('stem', stem)
      .filter((it) => templateOfClaim(set, it, others) === template && shouldRaise(it, bytes))
      .flatMap((claim) => {
        const facts = this.#caches.factsOf(claim);
        // Its namespace, whose labels choose the ceilings, is about to arrive.
        if (!facts) waitsMs.push(1000);
        return facts ?? [];
      });
  }

  async #refuse(pass: Pass, what: string, bytes: bigint, blockage: Blockage): Promise<void> {
    const message = `Cannot raise ${what} to ${formatQuantity(bytes)}. ${blockage.reason}: ${textOf(blockage)}`;
    const warning = { reason: 'ClaimResizeRefused', message };
    await this.#warnOnce(pass.set, pass.history, what + blockage.message, warning, pass.signal);
    pass.waitsMs.push(RECHECK_MS);
  }

  /** One claim that fails holds up no other. */
  async #try(pass: Pass, facts: RuleFacts, raise: Raise): Promise<void> {
    const { claim } = facts;
    const triedAt = this.#runtime.clock.monotonic();
    try {
      const waitMs = await this.#raise(pass, facts, raise);
      pass.history.failures.forget(keyOf(claim));
      if (waitMs > 0) pass.waitsMs.push(waitMs);
    } catch (error) {
      if (!isNotFound(error)) await this.#noteFailure(pass, claim, error, triedAt);
    }
  }

  async #noteFailure(
    { set, history, signal, errors }: Pass,
    claim: PersistentVolumeClaim,
    error: unknown,
    triedAt: number,
  ): Promise<void> {
    signal.throwIfAborted();
    errors.push(error);
    const news =
      !isConflict(error) && history.failures.note({ claim }, writeFailureOf(error), triedAt);
    if (!news) return;
    const warning = { reason: 'ClaimResizeFailing', message: news.message };
    await this.#warnOnce(set, history, news.topic, warning, signal);
  }

  /** Gives the time until a refused request is worth another try, or 0 once it is raised. */
  async #raise(
    { set, history, signal }: Pass,
    { claim, storageClass }: RuleFacts,
    raise: Raise,
  ): Promise<number> {
    const { client, events, log } = this.#runtime;
    const { name, uid } = claim.metadata;
    const storage = formatQuantity(raise.bytes);
    const circumstances = circumstancesOf(claim, storage, storageClass, this.#caches.quotas);
    const waitMs = history.refusals.waitMs(name, circumstances);
    if (waitMs > 0) return waitMs;
    const options = { storageClass, signal, timeoutMs: CLAIM_WRITE_TIMEOUT_MS };
    const result = await raiseRequest(client, raise, options);
    if (result.outcome !== 'Refused') this.#caches.claims.remember(result.answer);
    if (result.outcome !== 'Raised') {
      const why = result.outcome === 'Refused' ? messageOf(result.error) : result.why;
      const message = `Cannot raise the request of ${name} to ${storage}: ${why}`;
      await this.#warnOnce(set, history, uid, { reason: 'ClaimResizeRefused', message }, signal);
      if (result.outcome === 'Refused') history.refusals.note(name, circumstances);
      else history.refusals.noteOverruled(name, circumstances);
      return history.refusals.waitMs(name, circumstances);
    }
    history.refusals.forget(name);
    const message = `Raised the request of ${name} to ${storage}.`;
    events.record(set, { type: 'Normal', reason: 'ClaimResized', message });
    log.info({ claim: keyOf(claim), target: storage }, 'raised a request for a StatefulSet');
    return 0;
  }

  #historyOf(set: StatefulSet, text: string): SetHistory {
    const identity = `${set.metadata.uid ?? ''} ${text}`;
    const known = this.#histories.get(keyOf(set));
    if (known?.identity === identity) return known;
    const refusals = new RefusalBackoff(this.#runtime.clock);
    const failures = new FailingWrites(this.#runtime.clock);
    const history: SetHistory = { identity, refusals, failures, warnedOf: new Set() };
    this.#histories.set(keyOf(set), history);
    return history;
  }

  async #warnOnce(
    set: StatefulSet,
    { warnedOf }: SetHistory,
    topic: string | undefined,
    warning: { readonly reason: string; readonly message: string },
    signal: AbortSignal,
  ): Promise<void> {
    if (warnedOf.has(topic)) return;
    warnedOf.add(topic);
    await ensureEvent(this.#runtime, set, { type: 'Warning', ...warning }, signal);
    this.#runtime.log.warn({ statefulSet: keyOf(set), ...warning }, 'cannot size claims');
  }
}
