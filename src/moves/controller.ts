import { messageOf } from '../base/errors.js';
import type { Runnable } from '../base/runnable.js';
import { ApiError, isConflict, isNotFound } from '../kube/api-error.js';
import { refOf } from '../kube/object.js';
import { Controller, type ReconcileRequest } from '../runtime/controller.js';
import type { Outcome } from '../runtime/queue.js';
import type { Runtime } from '../runtime/runtime.js';
import { differsOnlyInStatus, wakeOn } from '../runtime/source.js';
import { takeStep } from './act.js';
import type { VolumeMove } from './kind.js';
import { observe } from './observe.js';
import { isAtWork, isHeld, phaseOfMove } from './phases.js';
import { planMove } from './plan/plan.js';
import { WRITE_REFUSED } from './plan/preconditions.js';
import type { MovePlan, StatusChange, Wait } from './plan/steps.js';
import { ProgressReader } from './progress.js';
import { statusAfter, writeStatus } from './report.js';
import { volumeMoves } from './resources.js';

const MOST_ROUNDS = 50;
const IDLE_POLL_MS = 120_000;
/** The API server gives up on a request after a minute. */
const LATE_WRITE_MS = 70_000;
/** How long a wait may go by the pods that are known, without a list of the namespace. */
const POD_LIST_INTERVAL_MS = 10_000;
/** A quota learns of a deleted claim a moment late, so a refusal is no news until it has lasted. */
const REFUSAL_GRACE_MS = 10_000;

export interface MoveControllerOptions {
  readonly moverImage: string;
}

/** Only spares requests. A new leader does without. */
interface Memory {
  /** The pods that the last plan waited on, and when they were listed. */
  waiting?: { readonly podNames: readonly string[]; readonly listedAtMs: number } | undefined;
  progress?: ProgressReader;
  refusedSinceMs?: number | undefined;
}

/** Polls for each move that is under way, so it watches no pods, claims or volumes. */
export class MoveController implements Runnable {
  readonly #runtime: Runtime;
  readonly #moverImage: string;
  readonly #controller: Controller;
  readonly #memories = new Map<string, Memory>();

  constructor(runtime: Runtime, { moverImage }: MoveControllerOptions) {
    this.#runtime = runtime;
    this.#moverImage = moverImage;
    const when = (move: VolumeMove, previous: VolumeMove): boolean =>
      !differsOnlyInStatus(move, previous);
    this.#controller = new Controller(runtime, {
      name: 'moves',
      workers: 8,
      sources: [wakeOn(runtime.informers.get(volumeMoves), { when })],
      // A workload may be down meanwhile.
      backoff: { initialMs: 100, maxMs: 5000 },
      reconcile: (request) => this.#reconcile(request),
    });
  }

  run(signal: AbortSignal): Promise<void> {
    return this.#controller.run(signal);
  }

  async #reconcile(request: ReconcileRequest): Promise<Outcome> {
    const { key, signal } = request;
    const memory = this.#memories.get(key) ?? {};
    this.#memories.set(key, memory);
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const move = await this.#runtime.client.find(volumeMoves, refOf(key), { signal });
      const outcome = move ? await this.#pass(move, memory, request) : {};
      if (!outcome) continue;
      if (outcome.requeueAfterMs === undefined && !outcome.failed) this.#memories.delete(key);
      return outcome;
    }
    return { requeueAfterMs: 1000 };
  }

  /** Gives `undefined` after a write, since the next step may be due at once. */
  async #pass(
    move: VolumeMove,
    memory: Memory,
    request: ReconcileRequest,
  ): Promise<Outcome | undefined> {
    const { client, clock } = this.#runtime;
    let plan: MovePlan;
    try {
      plan = await this.#plan(move, memory, request);
      if (plan.type === 'act') {
        const taken = plan.steps.map((step) => takeStep(client, move, step, request));
        await Promise.allSettled(taken);
        await Promise.all(taken);
      }
    } catch (error) {
      return this.#reportRefusal(move, memory, error, request);
    }
    memory.refusedSinceMs = undefined;
    if (plan.type === 'rest') return lastLookAt(move, clock.now());
    if (plan.type === 'wait') {
      const { wait } = plan;
      memory.progress ??= new ProgressReader(client);
      const change =
        wait.mover && (await memory.progress.read(wait.mover, move.status ?? {}, request));
      await this.#report(move, { wait, change }, request);
      return { requeueAfterMs: pollIntervalOf(move, clock.now()) };
    }
    // A refusal that stayed in the status would count against the steps that follow.
    const isOvercome = move.status?.reason === WRITE_REFUSED;
    if (plan.change ?? isOvercome) await this.#report(move, { change: plan.change }, request);
    return undefined;
  }

  /** No step and no new phase ever rests on the pods that were known: those get a whole list. */
  async #plan(move: VolumeMove, memory: Memory, { signal }: ReconcileRequest): Promise<MovePlan> {
    const { client, clock } = this.#runtime;
    const options = { moverImage: this.#moverImage, signal };
    const { waiting } = memory;
    if (waiting && clock.monotonic() - waiting.listedAtMs < POD_LIST_INTERVAL_MS) {
      const plan = planMove(await observe(client, move, { ...options, ...waiting }));
      if (plan.type === 'wait') return plan;
    }
    const facts = await observe(client, move, options);
    const plan = planMove(facts);
    const podNames = facts.pods.map(({ metadata }) => metadata.name);
    const isWorthIt = plan.type === 'wait' && podNames.length <= 10;
    memory.waiting = isWorthIt ? { podNames, listedAtMs: clock.monotonic() } : undefined;
    return plan;
  }

  async #reportRefusal(
    move: VolumeMove,
    memory: Memory,
    error: unknown,
    request: ReconcileRequest,
  ): Promise<Outcome> {
    if (!(error instanceof ApiError) || isConflict(error)) throw error;
    const nowMs = this.#runtime.clock.monotonic();
    memory.refusedSinceMs ??= nowMs;
    if (nowMs - memory.refusedSinceMs < REFUSAL_GRACE_MS) {
      const level = isNotFound(error) ? 'debug' : 'info';
      request.log[level]({ error: messageOf(error) }, 'a step was refused, and is tried again');
      return { failed: true };
    }
    const message = `The API server refuses: ${messageOf(error)}`;
    await this.#report(
      move,
      { wait: { reason: WRITE_REFUSED, message, isStalled: true } },
      request,
    );
    throw error;
  }

  async #report(
    move: VolumeMove,
    update: { readonly change?: StatusChange | undefined; readonly wait?: Wait | undefined },
    { signal, log }: ReconcileRequest,
  ): Promise<void> {
    const status = statusAfter(move, update, this.#runtime.clock.now());
    await writeStatus(this.#runtime, move, status, signal);
    const { phase, reason } = status;
    if (phase !== move.status?.phase) log.info({ phase, reason }, 'the move has a new phase');
  }
}

/** Nothing else would tell of a write that arrives after the move has ended. */
function lastLookAt({ status }: VolumeMove, nowMs: number): Outcome {
  const leftMs = Date.parse(status?.since ?? '') + LATE_WRITE_MS - nowMs;
  return leftMs > 0 ? { requeueAfterMs: Math.min(leftMs, LATE_WRITE_MS) } : {};
}

/** A small share of the time that the wait has taken, so that polling never adds much to it. */
function pollIntervalOf(move: VolumeMove, nowMs: number): number {
  const { since = '', keepUntil } = move.status ?? {};
  const waitedMs = nowMs - Date.parse(keepUntil ?? since) || 0;
  if (keepUntil && waitedMs < 0) return Math.min(-waitedMs, IDLE_POLL_MS);
  const isIdle = !isAtWork(move) || phaseOfMove(move) === 'AwaitingCutover';
  const [leastMs, mostMs] = isIdle ? [1000, IDLE_POLL_MS] : [100, 2000];
  return Math.min(Math.max(waitedMs / (isHeld(move) ? 250 : 50), leastMs), mostMs);
}
