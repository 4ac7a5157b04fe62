// The command's only writes. One that no operator takes up is taken back, so it cannot act later.
import { sleep } from '../base/clock.js';
import { messageOf, UserError } from '../base/errors.js';
import { jsonEqual } from '../base/json.js';
import type { Say } from '../grow/narration.js';
import { commandLine, type Scope } from '../grow/scope.js';
import { isConflict } from '../kube/api-error.js';
import type { MoveSpec, VolumeMove } from '../moves/kind.js';
import { isCutOver, isOver, phaseOfMove } from '../moves/phases.js';
import { volumeMoves } from '../moves/resources.js';
import { changesSomething, type Job } from './job.js';
import { patiently } from './patience.js';

const PAUSE_MS = 250;
/** 20 s of answered reads, which is longer than a new leader takes. */
const MOST_LOOKS = 80;
/** A write is not cut short by Ctrl-C, since the command must know whether it was made. */
const WRITE = { timeoutMs: 10_000 };

const REQUESTS = {
  Create: 'the new ',
  Cutover: 'the cutover of ',
  Rollback: 'the rollback of ',
  Follow: '',
};

type SpecPatch = { [Field in keyof MoveSpec]?: MoveSpec[Field] | null };

export function enablingAdvice({ programWords = ['stowage'] }: Scope): string {
  return `The controller moves is opt-in. To enable it, install Stowage again with your other flags and controllers: ${programWords.join(' ')} install --image IMAGE --controllers ...,moves | kubectl apply -f -`;
}

/** A dry run, which tells of a missing right or an admission rule before the first claim is moved. */
export async function tryChange({ client, signal }: Scope, job: Job): Promise<void> {
  const { action, move, replaces } = job;
  const options = { dryRun: true, signal };
  if (action !== 'Create') {
    await client.patch(volumeMoves, move.metadata, { spec: changeOf(job, move) }, options);
    return;
  }
  await client.create(volumeMoves, move, options).catch((error: unknown) => {
    if (!replaces || !isConflict(error)) throw error;
  });
}

/**
 * Makes the job's change, and gives the move once an operator has answered it.
 * @throws UserError if none does.
 */
export async function start(scope: Scope, job: Job, say: Say): Promise<VolumeMove> {
  if (job.action === 'Settle') return job.move;
  let move = changesSomething(job) ? await write(scope, job, say) : job.move;
  const { generation = 0 } = move.metadata;
  const isAnswered = (it: VolumeMove): boolean =>
    (it.status?.observedGeneration ?? 0) >= generation || isOver(it);
  try {
    for (let look = 0; look < MOST_LOOKS && !isAnswered(move); look++) {
      await sleep(scope.client.clock, PAUSE_MS, scope.signal);
      move = await patiently(scope, say, () => reread(scope, move, scope.signal));
    }
  } catch (error) {
    if (!scope.signal.aborted) throw error;
  }
  if (isAnswered(move)) return move;

  const verb = move.status ? 'get' : 'delete';
  let fate = `It stands, and an operator will act on it whenever one runs. To ${move.status ? 'see' : 'remove'} it, run: ${kubectl(scope, verb, move)}.`;
  try {
    if (await takeBack(scope, job, move)) fate = 'It was taken back, so nothing will happen later.';
  } catch (error) {
    const latest = await reread(scope, move).catch(() => move);
    if (isAnswered(latest)) return latest;
    fate = `It could not be taken back (${messageOf(error)}). ${fate}`;
  }
  throw new Unanswered(
    `no operator has answered ${REQUESTS[job.action]}volumemove/${move.metadata.name}. ${fate}`,
  );
}

export class Unanswered extends UserError {}

/** @throws UserError if the move is gone. */
export async function reread(
  { client }: Scope,
  { metadata }: VolumeMove,
  signal?: AbortSignal,
): Promise<VolumeMove> {
  const move = await client.find(volumeMoves, metadata, signal ? { signal } : WRITE);
  if (move && move.metadata.uid === metadata.uid) return move;
  throw new UserError(`volumemove/${metadata.name} was deleted`);
}

async function write(scope: Scope, job: Job, say: Say): Promise<VolumeMove> {
  scope.signal.throwIfAborted();
  try {
    return await patiently(scope, say, () => (job.action === 'Create' ? create : edit)(scope, job));
  } catch (error) {
    const text = `The last write got no answer, and may have been made. To see, run: ${kubectl(scope, 'get', job.move)}`;
    if (scope.signal.aborted) say(text, 'warning');
    throw error;
  }
}

async function create({ client }: Scope, { move, replaces }: Job): Promise<VolumeMove> {
  const found = await client.find(volumeMoves, move.metadata, WRITE);
  if (found && found.metadata.uid === replaces?.metadata.uid) {
    await client.delete(volumeMoves, found.metadata, { uid: found.metadata.uid, ...WRITE });
  } else if (found) {
    // An earlier try has made it, and the answer was lost.
    if (jsonEqual(found.spec, move.spec)) return found;
    throw new UserError(`someone else has created volumemove/${move.metadata.name} meanwhile`);
  }
  return client.create(volumeMoves, move, WRITE);
}

async function edit(scope: Scope, job: Job): Promise<VolumeMove> {
  for (;;) {
    const move = await reread(scope, job.move);
    const hasSwitched =
      phaseOfMove(move) === 'Switching' || isCutOver(move) !== isCutOver(job.move);
    if (job.action === 'Rollback' && hasSwitched && !move.spec.rollback) {
      throw new UserError(
        `volumemove/${move.metadata.name} has gone on to its cutover since the plan was shown, so a rollback would lose writes: run the command again`,
      );
    }
    try {
      return await patchSpec(scope, move, changeOf(job, move));
    } catch (error) {
      // The status changes every few seconds.
      if (!isConflict(error)) throw error;
    }
  }
}

function changeOf({ action }: Job, { spec }: VolumeMove): SpecPatch {
  if (action === 'Cutover') return { cutover: 'Automatic' };
  if (!spec.rollback) return { rollback: true };
  // Another try needs a new generation. Unsetting `rollback` could let the old volume be disposed of.
  return { cutover: spec.cutover ? null : 'Automatic' };
}

/** Guarded by the version that had no answer. False if the request is to stand. */
async function takeBack(scope: Scope, job: Job, move: VolumeMove): Promise<boolean> {
  const { client } = scope;
  const { uid, resourceVersion } = move.metadata;
  if (job.action === 'Create') {
    await client.delete(volumeMoves, move.metadata, { uid, resourceVersion, ...WRITE });
  } else if (job.action === 'Cutover') {
    await patchSpec(scope, move, { cutover: 'Manual' });
  } else {
    // Without the request, a move would go on to its cutover, or dispose of a volume that is overdue.
    const hasTime = Date.parse(move.status?.keepUntil ?? '') > client.clock.now();
    if (job.action !== 'Rollback' || !hasTime) return false;
    await patchSpec(scope, move, { rollback: null });
  }
  return true;
}

function patchSpec(
  { client }: Scope,
  { metadata }: VolumeMove,
  spec: SpecPatch,
): Promise<VolumeMove> {
  const { uid, resourceVersion } = metadata;
  return client.patch(volumeMoves, metadata, { metadata: { uid, resourceVersion }, spec }, WRITE);
}

function kubectl(scope: Scope, verb: string, { metadata }: VolumeMove): string {
  return commandLine(scope, ['kubectl', verb, 'volumemove', metadata.name, '-n', scope.namespace]);
}
