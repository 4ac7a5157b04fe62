import { shellWord } from '../base/text.js';

/** Makes a suggested command reach the cluster that was looked at, not the current context. */
export function forSameCluster(command: string, clusterWords: readonly string[]): string {
  const words = /^(kubectl|stowage) /.test(command) ? clusterWords : [];
  return [command, ...words.map(shellWord)].join(' ');
}
