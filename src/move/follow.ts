// It polls, so it needs no right to watch, and it outlasts an outage.
import { sleep } from '../base/clock.js';
import type { Scope } from '../grow/scope.js';
import { pods } from '../kube/resources.js';
import type { VolumeMove } from '../moves/kind.js';
import { findCondition } from '../runtime/conditions.js';
import { isOfBudget, verdictOn } from './check.js';
import { endingOf, type Ending } from './ending.js';
import type { Display, Job } from './job.js';
import { patiently } from './patience.js';
import { reread } from './start.js';
import { figuresText, roughly } from './words.js';
import { readinessOf, type Readiness } from './workload.js';

const PAUSE_MS = 500;
/** Within a phase, a wait that is shorter is not worth a line. */
const LASTING_MS = 3000;
/** A mover's figures change every few seconds. */
const SILENCE_MS = 60_000;

export interface Followed {
  readonly move: VolumeMove;
  readonly ending: Ending;
  readonly hasEvicted: boolean;
}

/** Tells what the move does, until it comes to rest. */
export async function followMove(
  scope: Scope,
  first: VolumeMove,
  { goesBack, display }: { readonly goesBack: boolean; readonly display: Display },
): Promise<Followed> {
  const { client, signal } = scope;
  const { claimName } = first.spec;
  const narrator = new MoveNarrator(display);
  let hasEvicted = false;
  try {
    for (let move = first; ;) {
      hasEvicted ||= move.status?.workloads !== undefined;
      const ending = endingOf(move, goesBack);
      if (ending) return { move, ending, hasEvicted };
      narrator.tell(move, client.clock.monotonic());
      await sleep(client.clock, PAUSE_MS, signal);
      move = await patiently(scope, display.say, () => reread(scope, first, signal));
    }
  } finally {
    display.show(claimName, undefined);
  }
}

/** Says each phase once, shows the figures, and warns when nothing happens. */
export class MoveNarrator {
  readonly #display: Display;
  #seen: { line: string; atMs: number } | undefined;
  #said: { line: string; phase: string | undefined } | undefined;
  #version: string | undefined;
  #changedAtMs = 0;
  #nextWarningMs = SILENCE_MS;

  constructor(display: Display) {
    this.#display = display;
  }

  tell({ metadata, spec: { claimName }, status = {} }: VolumeMove, nowMs: number): void {
    const { say, show } = this.#display;
    const subject = `pvc/${claimName}`;
    if (metadata.resourceVersion !== this.#version) {
      [this.#version, this.#changedAtMs] = [metadata.resourceVersion, nowMs];
      this.#nextWarningMs = SILENCE_MS;
    }
    const isStalled = findCondition(status.conditions, 'Stalled')?.status === 'True';
    const line = `${subject}: ${isStalled ? 'Stalled' : status.phase}: ${status.message}`;
    if (line !== this.#seen?.line) this.#seen = { line, atMs: nowMs };
    const isNews =
      isStalled || status.phase !== this.#said?.phase || nowMs - this.#seen.atMs >= LASTING_MS;
    if (isNews && line !== this.#said?.line) {
      show(claimName, undefined);
      say(line, isStalled ? 'warning' : undefined);
      this.#said = { line, phase: status.phase };
    }
    const silentMs = nowMs - this.#changedAtMs;
    const figures = silentMs < SILENCE_MS && status.progress && figuresText(status.progress);
    show(claimName, figures ? `${subject}: ${figures}` : undefined);
    if (silentMs < this.#nextWarningMs) return;
    this.#nextWarningMs *= 2;
    const hint = isStalled ? status.message : 'Check that the operator runs, and read its log.';
    say(`${subject}: Nothing has changed for ${roughly(silentMs)}. ${hint}`, 'warning');
  }
}

/** Gives what it still waits for, if the time runs out. */
export async function awaitReady(
  scope: Scope,
  claimName: string,
  options: { readonly expectsPod: boolean; readonly timeoutMs: number; readonly display: Display },
): Promise<Readiness> {
  const { client, namespace, signal } = scope;
  const { expectsPod, timeoutMs, display } = options;
  const startMs = client.clock.monotonic();
  for (let said = ''; ;) {
    const { items } = await patiently(scope, display.say, () =>
      client.list(pods, { namespace, signal, skipsManagedFields: true }),
    );
    const readiness = readinessOf(claimName, items, expectsPod);
    const waitedMs = client.clock.monotonic() - startMs;
    if (!('waitsFor' in readiness) || waitedMs >= timeoutMs) return readiness;
    if (readiness.waitsFor !== said)
      display.say(`pvc/${claimName}: Waiting: ${readiness.waitsFor}.`);
    said = readiness.waitsFor;
    await sleep(client.clock, Math.min(PAUSE_MS + waitedMs / 10, 5000), signal);
  }
}

/** A budget learns a moment late that the last replica is back, and the operator's refusal is final. */
export async function awaitBudget(
  scope: Scope,
  job: Job,
  { timeoutMs, display }: { readonly timeoutMs: number; readonly display: Display },
): Promise<void> {
  const { clock } = scope.client;
  const startMs = clock.monotonic();
  for (let look = 0; clock.monotonic() - startMs < timeoutMs; look++) {
    const verdict = await patiently(scope, display.say, () => verdictOn(scope, job));
    const refusal = verdict?.refusals.find(isOfBudget);
    if (!refusal) return;
    if (look === 1) display.say(`pvc/${job.claimName}: Waiting: ${refusal.message}`);
    await sleep(clock, Math.min(1000 * (look + 1), 5000), scope.signal);
  }
}
