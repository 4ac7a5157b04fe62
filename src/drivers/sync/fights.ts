import { backoffDelay } from '../../base/backoff.js';
import { UserError } from '../../base/errors.js';
import { hashOf, isRecord, member } from '../../base/json.js';
import type { Client } from '../../kube/client.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { APPLIED_HASH } from '../../runtime/apply.js';
import { hasDrifted } from '../../runtime/managed-fields.js';
import { dryRunApply } from './dry-run-apply.js';
import type { ObjectPlan } from './plan-object.js';

/** Someone who edits by hand gives up before this many repairs in a row. */
const FREE_REPAIRS = 10;
/** An object that is left alone for this long is no longer fought over. */
const PEACE_MS = 2 * 60_000;
/** Each write to a workload may restart its pods. */
const WRITE_BACKOFF = { initialMs: 10_000, maxMs: 10 * 60_000 };
const DRY_RUN_BACKOFF = { initialMs: 2_000, maxMs: 30_000 };

/** Something undoes what is written to an object. Trying again later shows whether it still does. */
class FightError extends UserError {}

/** The reason of `Degraded` for a write that has failed with this error. */
export function reasonForFailure(error: unknown): string {
  return error instanceof FightError ? 'WritesUndone' : 'SyncError';
}

export interface Write extends ObjectPlan {
  readonly resource: Resource;
  readonly live: KubeObject | undefined;
}

/** The writes of one and the same desired object. */
interface Streak {
  readonly hash: string;
  writes: number;
  /** When it last needed a write. */
  neededAtMs: number;
  fight?: Fight | undefined;
}

interface Fight {
  /** Admission changes the write itself. A rival writes afterwards. */
  readonly foe: 'admission' | 'rival';
  readonly error: FightError;
  tries: number;
  nextTryAtMs: number;
}

/** Keeps one owner from writing an object over and over while something undoes each write. */
export class Fights {
  readonly #client: Client;
  readonly #streaks = new Map<string, Streak>();

  constructor(client: Client) {
    this.#client = client;
  }

  /**
   * Calls `write`, which gives the object as it is afterwards, unless that is known to be in vain.
   *
   * @throws FightError for as long as the fight lasts, with the same message each time.
   */
  async guard(
    step: Write,
    write: () => Promise<KubeObject>,
    signal: AbortSignal,
  ): Promise<KubeObject> {
    const { resource, desired, live } = step;
    const title = `${resource.kind} ${keyOf(desired)}`;
    const hash = hashOf(desired);
    const nowMs = this.#client.clock.monotonic();
    const isApplied = live?.metadata.annotations?.[APPLIED_HASH] === hash;
    const needsWrite = !isApplied || this.#hasDrifted(step, live);

    let streak = this.#streaks.get(title);
    const isOver =
      streak?.fight?.foe === 'admission'
        ? !needsWrite || !live
        : nowMs - (streak?.neededAtMs ?? 0) >= PEACE_MS && !(needsWrite && streak?.fight);
    if (streak?.hash !== hash || isOver) streak = { hash, writes: 0, neededAtMs: nowMs };
    if (needsWrite) streak.neededAtMs = nowMs;
    if (needsWrite || streak.writes > 0) this.#streaks.set(title, streak);
    else this.#streaks.delete(title);

    const { fight } = streak;
    if (fight) {
      if (!needsWrite || nowMs < fight.nextTryAtMs) throw fight.error;
      postpone(fight, nowMs);
      if (fight.foe === 'rival') await write();
      // A dry run passes through admission too, and restarts no pod.
      const cluster = { client: this.#client, signal };
      if (fight.foe === 'rival' || this.#hasDrifted(step, await dryRunApply(cluster, step)))
        throw fight.error;
      streak.fight = undefined;
    }

    const answer = await write();
    if (answer.metadata.resourceVersion === live?.metadata.resourceVersion) return answer;
    streak.writes++;
    if (isApplied && this.#hasDrifted(step, answer)) {
      const loss = firstLoss(desired, answer);
      const message = `${title} is not written again, since an admission webhook or policy ${loss ? `drops ${loss} from` : 'undoes'} each write; exempt the object from it, or stop asking for what it refuses`;
      throw begin(streak, 'admission', message, nowMs);
    }
    if (streak.writes <= FREE_REPAIRS) return answer;
    const rival = live
      ? `${this.#lastWriterOf(live) ?? 'something'} keeps changing it back`
      : 'something keeps deleting it';
    const message = `${title} is written less and less often, since ${rival}; have that leave the object alone`;
    throw begin(streak, 'rival', message, nowMs);
  }

  #hasDrifted({ desired, exclusive, tolerated }: Write, object: KubeObject): boolean {
    const manager = this.#client.fieldManager;
    return hasDrifted(desired, object, { manager, exclusive, tolerated });
  }

  #lastWriterOf({ metadata }: KubeObject): string | undefined {
    return metadata.managedFields
      ?.filter(({ manager, subresource }) => manager !== this.#client.fieldManager && !subresource)
      .sort((a, b) => (a.time ?? '').localeCompare(b.time ?? ''))
      .at(-1)?.manager;
  }
}

function begin(streak: Streak, foe: Fight['foe'], message: string, nowMs: number): FightError {
  streak.fight = { foe, error: new FightError(message), tries: 0, nextTryAtMs: nowMs };
  postpone(streak.fight, nowMs);
  return streak.fight.error;
}

function postpone(fight: Fight, nowMs: number): void {
  const policy = fight.foe === 'rival' ? WRITE_BACKOFF : DRY_RUN_BACKOFF;
  fight.nextTryAtMs = nowMs + backoffDelay(policy, ++fight.tries);
}

/** The path of the first named list item, such as a variable, that `kept` lacks. It shows no value. */
function firstLoss(desired: unknown, kept: unknown, path = ''): string | undefined {
  if (isRecord(desired)) {
    return Object.entries(desired)
      .map(([name, value]) => firstLoss(value, member(kept, name), path ? `${path}.${name}` : name))
      .find(Boolean);
  }
  if (!Array.isArray(desired)) return undefined;
  return desired
    .map((item: unknown) => {
      const name = member(item, 'name');
      if (typeof name !== 'string') return undefined;
      const twin = [kept].flat().find((it) => member(it, 'name') === name);
      return twin ? firstLoss(item, twin, `${path}[${name}]`) : `${path}[${name}]`;
    })
    .find(Boolean);
}
