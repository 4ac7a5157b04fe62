import { shellWord } from '../base/text.js';

/** How the user started the program. */
export interface Invocation {
  /** What stands for `stowage`, such as `kubectl stowage`. */
  readonly programWords: readonly string[];
  /** The flags that chose the cluster. */
  readonly clusterWords: readonly string[];
}

/** Makes a suggested command reach the cluster that was looked at, not the current context. */
export function forSameCluster(
  command: string,
  { programWords, clusterWords }: Invocation,
): string {
  if (!/^(kubectl|stowage) /.test(command)) return command;
  const line = command.replace(/^stowage/, programWords.join(' '));
  return [line, ...clusterWords.map(shellWord)].join(' ');
}
