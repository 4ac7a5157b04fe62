import { stowageCommand, type Scope } from '../grow/scope.js';
import { pods } from '../kube/resources.js';
import { findingText } from '../moves/check/finding.js';
import type { VolumeMove } from '../moves/kind.js';
import { keptClaimNameOf } from '../moves/names.js';
import { phaseOfMove } from '../moves/phases.js';
import { endingOf, type Ending } from './ending.js';
import { awaitBudget, awaitReady, followMove } from './follow.js';
import type { Display, Job } from './job.js';
import { patiently } from './patience.js';
import { start } from './start.js';
import { roughly, volumeText } from './words.js';
import { podsOn } from './workload.js';

export interface Result {
  readonly state: Ending['state'] | 'NotStarted' | 'UnderWay' | 'NotReady';
  readonly message?: string;
  /** From the hold until the pods were Ready. */
  readonly downtimeSeconds?: number | undefined;
}

export interface JobOptions {
  readonly waits: boolean;
  readonly readyTimeoutMs: number;
  readonly display: Display;
  /** Whether an earlier job was about the same workload. */
  readonly comesAfterSibling: boolean;
  /** Called once an operator is at work on it. */
  readonly onStart: () => void;
}

/** Starts one job, and sees it through until the workload is Ready again. */
export async function carryOut(scope: Scope, job: Job, options: JobOptions): Promise<Result> {
  const { client, namespace, signal } = scope;
  const { waits, readyTimeoutMs: timeoutMs, display } = options;
  const { claimName, action } = job;
  const tell = (result: Result & { message: string }, tone?: 'success' | 'failure'): Result => {
    display.say(`pvc/${claimName}: ${result.message}`, tone);
    return result;
  };
  if (options.comesAfterSibling) await awaitBudget(scope, job, { timeoutMs, display });
  // The plan may be hours old by now.
  const before = await patiently(scope, display.say, () =>
    client.list(pods, { namespace, signal, skipsManagedFields: true }),
  );
  const started = await start(scope, job, display.say);
  options.onStart();
  // The operator may see what the caller may not.
  for (const it of action === 'Create' ? (started.status?.warnings ?? []) : []) {
    const isNew = !job.warnings?.some(({ reason }) => reason === it.reason);
    if (isNew) display.say(`pvc/${claimName}: ${findingText(it)}`, 'warning');
  }
  const goesBack =
    action === 'Settle' ? started.status?.isRollback === true : started.spec.rollback === true;
  if (!waits && !endingOf(started, goesBack)) {
    const message = `It is under way. To follow it, run: ${commandFor(scope, started)}`;
    return tell({ state: 'UnderWay', message });
  }

  const { move, ending, hasEvicted } = await followMove(scope, started, { goesBack, display });
  if (ending.state === 'Failed') {
    tell(ending, 'failure');
    if (move.spec.rollback && move.status?.rollbackFailure) {
      display.say(
        `  The old volume is kept for as long as spec.rollback is set. To try again, run: ${commandFor(scope, move, '--rollback')}`,
      );
    }
    return ending;
  }
  if (ending.state === 'AwaitingCutover') {
    const message = `It is ready to cut over, and the workload still runs on the old volume. To cut over, run: ${commandFor(scope, move, '--cutover')}`;
    return tell({ ...ending, message }, 'success');
  }
  if (ending.state === 'Abandoned') {
    return tell(
      { ...ending, message: 'The move is abandoned, and the claim is where it was.' },
      'success',
    );
  }

  const expectsPod = hasEvicted || job.isReplica || podsOn(claimName, before.items).length > 0;
  const readiness = await awaitReady(scope, claimName, { expectsPod, timeoutMs, display });
  const volume = volumeText(move.status?.[goesBack ? 'source' : 'target']);
  const where = `It is ${goesBack ? 'back ' : ''}on ${volume}`;
  if ('waitsFor' in readiness) {
    const explain = stowageCommand(scope, 'explain', `pvc/${claimName}`);
    const message = `${where}, but after ${roughly(timeoutMs)} ${readiness.waitsFor}. To see why, run: ${explain}`;
    const result = tell({ state: 'NotReady', message }, 'failure');
    tellWhatIsKept(scope, move, display);
    return result;
  }
  // A pod may have restarted since a cutover that an earlier command saw.
  const downMs =
    action === 'Settle'
      ? NaN
      : (readiness.readyAtMs ?? NaN) - Date.parse(move.status?.heldAt ?? '');
  const downtimeSeconds = Number.isNaN(downMs) ? undefined : Math.max(downMs / 1000, 1);
  const outage = downtimeSeconds
    ? ` The workload was down for ${roughly(downMs)}, and is Ready.`
    : '';
  const result = tell({ ...ending, message: `${where}.${outage}`, downtimeSeconds }, 'success');
  tellWhatIsKept(scope, move, display);
  return result;
}

export function commandFor(scope: Scope, { metadata }: VolumeMove, ...flags: string[]): string {
  return stowageCommand(scope, 'move', `volumemove/${metadata.name}`, ...flags);
}

function tellWhatIsKept(scope: Scope, move: VolumeMove, { say }: Display): void {
  if (phaseOfMove(move) !== 'Keeping') return;
  const { keepUntil, isRollback } = move.status ?? {};
  const kept = `is kept as pvc/${keptClaimNameOf(move)} until ${keepUntil}`;
  say(
    isRollback
      ? `  The new volume, with the writes since the cutover, ${kept}.`
      : `  The old volume ${kept}. To go back to it, run: ${commandFor(scope, move, '--rollback')}`,
  );
}
