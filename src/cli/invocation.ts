import { basename } from 'node:path';

/**
 * The words that the user typed to start this program. Someone who has it as a kubectl plugin may
 * have no `stowage` on the PATH.
 */
export function programWords(): string[] {
  const isPlugin = basename(process.argv[1] ?? '').startsWith('kubectl-stowage');
  return isPlugin ? ['kubectl', 'stowage'] : ['stowage'];
}
