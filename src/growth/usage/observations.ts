import type { Clock } from '../../base/clock.js';
import { capacityOf, classNameOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { isResizing } from '../../claims/phase.js';
import { followsSize, OLDEST_USAGE_MS, showsRoom, volumeBytesOf } from '../plan/model.js';
import { SETTLING_MS, writableBytes, type InodeHistory, type Trial } from '../plan/model.js';
import { createdAtMs } from '../plan/record.js';
import { ResizeTimes } from './resize-times.js';
import { Trend, trendTimes } from './trend.js';
import type { Usage } from './usage.js';

/** Nodes that share a volume may differ by this much on its size, without a resize between them. */
const LIKE_SIZE_SHARE = 0.01;

/** What a replica knows of a claim from measuring it. */
export interface Observed {
  /** The latest measurement. Where nodes that share the volume disagree, the fullest. */
  readonly usage?: Usage | undefined;
  /** How fast it fills, if that is known. */
  readonly bytesPerSecond?: number | undefined;
  /** For how long its measurements have had a rate of their own. */
  readonly burstMs?: number | undefined;
  /** How long a resize in its StorageClass usually takes, if one has been seen. */
  readonly resizeMs?: number | undefined;
  /** When this replica first measured it, and when it first saw the resize that is in flight. */
  readonly firstSeenAtMs?: number | undefined;
  readonly inFlightSinceMs?: number | undefined;
  /** When this replica saw the claim's capacity rise, whoever raised it. */
  readonly resizedAtMs?: number | undefined;
  /** That resize, until a measurement has shown it. */
  readonly seenResize?: Trial | undefined;
  /** The measurement since then that could hold the most. */
  readonly roomiestUsage?: Usage | undefined;
  readonly inodeHistory?: InodeHistory | undefined;
}

export interface Measuring {
  /** The number of the pass over the source. Each node that mounts a volume reports once in it. */
  readonly pass: number;
  readonly lookaheadMs?: number | undefined;
}

interface Entry {
  readonly uid: string | undefined;
  readonly firstSeenAtMs: number;
  usage: Usage;
  seenAt: number;
  burstSinceMs?: number | undefined;
  inFlightSinceMs?: number | undefined;
  /** The fullest report of the latest pass, and of the latest pass that had several. */
  inPass?: { readonly pass: number; readonly usage: Usage };
  disputed?: Entry['inPass'];
  /** The claim's capacity when no resize was in flight, and what a next resize is judged against. */
  claimBytes: bigint;
  before: Usage;
  resizedAtMs?: number;
  seenResize?: Trial | undefined;
  roomiest: Usage;
  inodeChanges: number;
  inodesSinceMs: number;
  trend?: { readonly lookaheadMs: number; readonly line: Trend };
}

/** What this replica has measured. Losing it is safe: limits, budgets and trials rest on the claims. */
export class Observations {
  readonly #clock: Clock;
  readonly #lifetimeMs: number;
  readonly #entries = new Map<string, Entry>();
  readonly #resizeTimes = new ResizeTimes();

  /** @param lifetimeMs How long a measurement counts if no pass repeats it. */
  constructor(clock: Clock, lifetimeMs: number) {
    this.#clock = clock;
    this.#lifetimeMs = lifetimeMs;
  }

  /** The claims whose measurement still counts. */
  get size(): number {
    let fresh = 0;
    for (const entry of this.#entries.values()) if (this.#isFresh(entry)) fresh++;
    return fresh;
  }

  note(claim: PersistentVolumeClaim, usage: Usage, { pass, lookaheadMs }: Measuring): void {
    const known = this.#entryOf(claim);
    // A source may still report the volume that had this name, as after a move. Such a figure is kept
    // only to say why the claim waits, and is no part of its history.
    const isOwn = ({ measuredAtMs }: Usage): boolean => measuredAtMs >= createdAtMs(claim);
    if (known && isOwn(known.usage) && !isOwn(usage)) return;
    const entry = known && isOwn(known.usage) === isOwn(usage) ? known : this.#add(claim, usage);
    noteInPass(entry, usage, pass);
    // Each node that mounts a shared volume measures it, at its own time.
    if (usage.measuredAtMs < entry.usage.measuredAtMs && this.#isFresh(entry)) return;
    noteInodes(entry, usage);
    if (!isResizing(claim)) noteAtRest(entry, usage);
    entry.burstSinceMs = usage.bytesPerSecond
      ? (entry.burstSinceMs ?? usage.measuredAtMs)
      : undefined;
    entry.usage = usage;
    entry.seenAt = this.#clock.monotonic();
    if (entry.trend?.lookaheadMs !== lookaheadMs) {
      entry.trend = lookaheadMs
        ? { lookaheadMs, line: new Trend(trendTimes(lookaheadMs).windowMs) }
        : undefined;
    }
    entry.trend?.line.add(usage);
  }

  has(claim: PersistentVolumeClaim): boolean {
    return this.of(claim).usage !== undefined;
  }

  of(claim: PersistentVolumeClaim): Observed {
    const entry = this.#entryOf(claim);
    if (!entry || !this.#isFresh(entry)) return {};
    const { usage, firstSeenAtMs, inFlightSinceMs, resizedAtMs, seenResize, roomiest, trend } =
      entry;
    const steadyForMs = usage.measuredAtMs - entry.inodesSinceMs;
    return {
      usage: fullestOf(entry),
      bytesPerSecond: trend?.line.bytesPerSecond(trendTimes(trend.lookaheadMs).leastSpanMs),
      burstMs: usage.measuredAtMs - (entry.burstSinceMs ?? usage.measuredAtMs),
      resizeMs: this.#resizeTimes.typicalMs(classNameOf(claim)),
      firstSeenAtMs,
      inFlightSinceMs,
      resizedAtMs,
      seenResize,
      roomiestUsage: roomiest,
      inodeHistory: { changes: entry.inodeChanges, steadyForMs },
    };
  }

  /** Forgets the claims that have not been measured for long. */
  sweep(): void {
    const oldest = this.#clock.monotonic() - Math.max(this.#lifetimeMs, OLDEST_USAGE_MS);
    for (const [key, { seenAt }] of this.#entries) if (seenAt < oldest) this.#entries.delete(key);
  }

  #add(claim: PersistentVolumeClaim, usage: Usage): Entry {
    const entry = {
      uid: claim.metadata.uid,
      firstSeenAtMs: this.#clock.now(),
      inFlightSinceMs: isResizing(claim) ? this.#clock.now() : undefined,
      usage,
      seenAt: this.#clock.monotonic(),
      claimBytes: capacityOf(claim).bytes,
      before: usage,
      roomiest: usage,
      inodeChanges: 0,
      inodesSinceMs: usage.measuredAtMs,
    };
    this.#entries.set(keyOf(claim), entry);
    return entry;
  }

  /** Brought up to date with the claim, whose resize may end between two measurements. */
  #entryOf(claim: PersistentVolumeClaim): Entry | undefined {
    const entry = this.#entries.get(keyOf(claim));
    if (!entry || entry.uid !== claim.metadata.uid) return undefined;
    const claimBytes = capacityOf(claim).bytes;
    const { before, inFlightSinceMs } = entry;
    entry.inFlightSinceMs = isResizing(claim) ? (inFlightSinceMs ?? this.#clock.now()) : undefined;
    if (isResizing(claim) || claimBytes <= entry.claimBytes) return entry;
    if (inFlightSinceMs !== undefined)
      this.#resizeTimes.note(classNameOf(claim), this.#clock.now() - inFlightSinceMs);
    entry.seenResize = {
      before,
      boughtBytes: claimBytes - volumeBytesOf(before, entry.claimBytes),
    };
    entry.resizedAtMs = this.#clock.now();
    entry.claimBytes = claimBytes;
    entry.roomiest = entry.usage;
    return entry;
  }

  #isFresh({ seenAt, usage }: Entry): boolean {
    if (usage.expiresAtMs !== undefined) return this.#clock.now() <= usage.expiresAtMs;
    return this.#clock.monotonic() - seenAt <= this.#lifetimeMs;
  }
}

function noteAtRest(entry: Entry, usage: Usage): void {
  const { before, seenResize } = entry;
  // With its cache behind, a replica measures a resize before it hears of it.
  const isAheadOfClaim =
    !seenResize &&
    usage.capacityBytes > before.capacityBytes &&
    usage.measuredAtMs - before.measuredAtMs < OLDEST_USAGE_MS;
  if (!isAheadOfClaim) entry.before = usage;
  const followsEnd = usage.measuredAtMs >= (entry.resizedAtMs ?? -Infinity);
  if (seenResize && followsEnd && showsRoom(usage, seenResize)) entry.seenResize = undefined;
  if (writableBytes(usage) > writableBytes(entry.roomiest)) entry.roomiest = usage;
}

function noteInodes(entry: Entry, usage: Usage): void {
  const { inodes = 0n, inodesFree = 0n } = entry.usage;
  if ((usage.inodes ?? 0n) === inodes) return;
  entry.inodesSinceMs = usage.measuredAtMs;
  // The total of XFS falls with its last free blocks, and comes back with them.
  if (followsSize(usage, entry.usage) || (usage.inodesFree ?? 0n) > inodesFree)
    entry.inodeChanges = 0;
  else if ((usage.inodes ?? 0n) > inodes) entry.inodeChanges++;
}

function noteInPass(entry: Entry, usage: Usage, pass: number): void {
  const other = entry.inPass?.pass === pass ? entry.inPass.usage : undefined;
  entry.inPass = {
    pass,
    usage: other && other.availableBytes < usage.availableBytes ? other : usage,
  };
  if (other) entry.disputed = entry.inPass;
}

/** A pass that has heard only one of the nodes so far still counts the pass before. */
function fullestOf({ usage, inPass, disputed }: Entry): Usage {
  if (!disputed || !inPass || inPass.pass - disputed.pass > 1) return usage;
  const rival = disputed.usage;
  const isComparable =
    Math.abs(Number(rival.capacityBytes) / Number(usage.capacityBytes) - 1) < LIKE_SIZE_SHARE &&
    usage.measuredAtMs - rival.measuredAtMs < SETTLING_MS;
  return isComparable && rival.availableBytes < usage.availableBytes ? rival : usage;
}
