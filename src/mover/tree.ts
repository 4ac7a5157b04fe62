import { lstatSync, readdirSync, type BigIntStats } from 'node:fs';
import { errorCode } from '../base/errors.js';
import { TimeSlice } from '../base/time-slice.js';
import { isGone } from './failure.js';

export interface Volumes {
  readonly source: string;
  readonly target: string;
}

/** One name, in either volume or in both. */
export interface Entry {
  /** Empty for the root, and else it starts with a slash. Each character is a byte of the name. */
  readonly path: string;
  readonly source: BigIntStats | undefined;
  readonly target: BigIntStats | undefined;
}

export interface SourceEntry {
  readonly path: string;
  readonly source: BigIntStats;
}

export const LOST_AND_FOUND = '/lost+found';

/** A Buffer, since a name need not be UTF-8. */
export function pathIn(root: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(root), Buffer.from(path, 'latin1')]);
}

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/'));
}

/** For a message: on one line, and short. */
export function quoted(path: string): string {
  const text = Buffer.from(path.slice(1) || '.', 'latin1').toString();
  return JSON.stringify(text.length > 200 ? `…${text.slice(-200)}` : text);
}

export function statOf(root: string, path: string): BigIntStats | undefined {
  try {
    return lstatSync(pathIn(root, path), { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}

export function typeOf({ mode }: BigIntStats): number {
  return Number(mode) & 0o170000;
}

export function permissionsOf({ mode }: BigIntStats): number {
  return Number(mode) & 0o7777;
}

export function namesIn(root: string, path: string): string[] {
  try {
    return readdirSync(pathIn(root, path), 'latin1');
  } catch (error) {
    if (isGone(error)) return [];
    throw error;
  }
}

export function hasEmptyLostAndFound(root: string): boolean {
  return !!statOf(root, LOST_AND_FOUND)?.isDirectory() && !namesIn(root, LOST_AND_FOUND).length;
}

/** The names at the top of the new volume, without the lost+found that mkfs made. */
export function namesInTarget(target: string): string[] {
  const names = namesIn(target, '');
  try {
    if (!hasEmptyLostAndFound(target)) return names;
  } catch (error) {
    // Only root may look into it.
    if (errorCode(error) !== 'EACCES') throw error;
  }
  return names.filter((name) => `/${name}` !== LOST_AND_FOUND);
}

/**
 * Each name of the source with its counterpart, and each that only the target has, parents first. It
 * enters only the source's directories, and holds only the listings of those that it is in.
 */
export async function* walk(source: string, target?: string): AsyncGenerator<Entry> {
  const leftOut = hasEmptyLostAndFound(source) ? LOST_AND_FOUND : undefined;

  function* childrenOf({ path: parent, target: copy }: Entry): Generator<Entry> {
    const copies = new Set<string>();
    if (target && copy?.isDirectory()) {
      for (const name of parent ? namesIn(target, parent) : namesInTarget(target)) copies.add(name);
    }
    for (const name of namesIn(source, parent)) {
      const path = `${parent}/${name}`;
      const stats = path === leftOut ? undefined : statOf(source, path);
      if (!stats) continue;
      const isCopied = copies.delete(name) || path === LOST_AND_FOUND;
      yield { path, source: stats, target: target && isCopied ? statOf(target, path) : undefined };
    }
    for (const name of copies) {
      const path = `${parent}/${name}`;
      yield { path, source: undefined, target: target ? statOf(target, path) : undefined };
    }
  }

  const rootOf = (root: string): BigIntStats => lstatSync(root, { bigint: true });
  const root = { path: '', source: rootOf(source), target: target ? rootOf(target) : undefined };
  const stack: Iterator<Entry, unknown>[] = [[root].values()];
  const slice = new TimeSlice();
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const next = top.next();
    if (next.done) {
      stack.pop();
      continue;
    }
    yield next.value;
    if (next.value.source?.isDirectory()) stack.push(childrenOf(next.value));
    // The calls are synchronous, which takes much less CPU, so timers and signals need a turn.
    if (slice.isSpent) await slice.next();
  }
}
