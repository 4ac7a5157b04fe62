// The changes that the mover makes to the target by itself. rsync puts modes and times right afterwards.
import { chmodSync, closeSync, constants, ftruncateSync, lutimesSync, mkdirSync } from 'node:fs';
import { openSync, rmdirSync, unlinkSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { LOST_AND_FOUND, namesIn, parentOf, pathIn, permissionsOf, statOf } from './tree.js';
import { isRoot } from './user.js';

/** No real file is likely to have this time, as some have 0. */
const OUT_OF_DATE_SECONDS = 19;

export async function remove(target: string, path: string): Promise<void> {
  makeWritable(target, parentOf(path));
  if (!statOf(target, path)?.isDirectory()) {
    unlinkSync(pathIn(target, path));
    return;
  }
  makeWritable(target, path);
  for (const name of namesIn(target, path)) {
    await remove(target, `${path}/${name}`);
    await setImmediate();
  }
  rmdirSync(pathIn(target, path));
}

/** Only if it is empty, and the mover may. */
export function removeLostAndFound(target: string): void {
  try {
    rmdirSync(pathIn(target, LOST_AND_FOUND));
  } catch {
    // It may as well stay.
  }
}

/** Creates the file if need be. What it grows by is a hole. */
export function resize(target: string, path: string, size: number): void {
  if (statOf(target, path)) makeWritable(target, path);
  else makeDirectory(target, parentOf(path));
  const { O_WRONLY, O_CREAT, O_NOFOLLOW } = constants;
  const file = openSync(pathIn(target, path), O_WRONLY | O_CREAT | O_NOFOLLOW, 0o600);
  try {
    ftruncateSync(file, size);
  } finally {
    closeSync(file);
  }
}

/** Makes the next pass compare this file's content, even if another pod runs that pass. */
export function markOutOfDate(target: string, path: string): void {
  lutimesSync(pathIn(target, path), OUT_OF_DATE_SECONDS, OUT_OF_DATE_SECONDS);
}

export function makeDirectory(target: string, path: string): void {
  if (statOf(target, path)) {
    makeWritable(target, path);
    return;
  }
  makeDirectory(target, parentOf(path));
  mkdirSync(pathIn(target, path), 0o700);
}

export function makeWritable(target: string, path: string): void {
  const stats = isRoot ? undefined : statOf(target, path);
  if (!stats) return;
  const mode = permissionsOf(stats);
  const needed = stats.isDirectory() ? 0o700 : 0o600;
  if ((mode & needed) !== needed) chmodSync(pathIn(target, path), mode | needed);
}
