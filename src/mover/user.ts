import { accessSync, constants, lstatSync } from 'node:fs';
import { errorCode } from '../base/errors.js';
import { Refusal } from './failure.js';
import { pathIn, permissionsOf, quoted, type SourceEntry, type Volumes } from './tree.js';

const uid = process.getuid?.() ?? 0;
const groups = new Set(process.getgroups?.());

export const isRoot = uid === 0;

/** Whether the mover may set this file's mode and times. */
export function mayChange(path: string): boolean {
  return isRoot || lstatSync(path).uid === uid;
}

export function cannotPreserve(path: string, cause: string): Refusal {
  return new Refusal('CannotPreserve', `The file ${quoted(path)} ${cause}.`);
}

export function needsRoot(path: string, cause: string): Refusal {
  return cannotPreserve(path, `${cause}, which a mover that runs as user ${uid} cannot preserve`);
}

/** Refuses a file that the mover's user could not copy as it is. */
export function checkPreservable(volumes: Volumes, { path, source }: SourceEntry): void {
  const hasContent = source.isFile() || source.isDirectory();
  // No mover may set the flag. Even on a read-only mount, this is how the kernel answers for it.
  if (hasContent && whyNotWritable(pathIn(volumes.source, path)) === 'EPERM') {
    throw cannotPreserve(
      path,
      'is immutable, and its copy would not be; clear that with chattr -i',
    );
  }
  if (isRoot) return;
  if (path === '' && !mayChange(volumes.target)) {
    const [from, to] = [source, lstatSync(volumes.target, { bigint: true })].map(
      (it) => `owner ${it.uid}:${it.gid} and mode ${permissionsOf(it).toString(8)}`,
    );
    if (from !== to) throw needsRoot(path, `has ${from} (the new volume's root has ${to})`);
    return;
  }
  if (Number(source.uid) !== uid) throw needsRoot(path, `belongs to user ${source.uid}`);
  if (!groups.has(Number(source.gid))) throw needsRoot(path, `belongs to group ${source.gid}`);
  if (source.isBlockDevice() || source.isCharacterDevice()) throw needsRoot(path, 'is a device');
  const needed = source.isDirectory() ? 0o500 : 0o400;
  if (hasContent && (permissionsOf(source) & needed) !== needed) {
    throw needsRoot(path, 'is unreadable');
  }
}

export function checkWritable(target: string): void {
  if (whyNotWritable(target) !== 'EACCES') return;
  const cause = isRoot ? 'it treats root as another user' : 'no fsGroup has opened it to that user';
  const message = `A mover that runs as user ${uid} may not write to the new volume: ${cause}.`;
  throw new Refusal('CannotPreserve', message);
}

function whyNotWritable(path: string | Buffer): string | undefined {
  try {
    accessSync(path, constants.W_OK);
    return undefined;
  } catch (error) {
    return errorCode(error);
  }
}
