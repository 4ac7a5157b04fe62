import { InvalidArgumentError, Option, type Command } from 'commander';
import { parseDuration } from '../base/duration.js';
import { messageOf } from '../base/errors.js';
import { parseSelector } from '../kube/selectors.js';

/** The flags of every command that reaches a cluster. */
export interface ClusterFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
}

export function withClusterFlags(command: Command, namespaceHelp: string): Command {
  return withConnectionFlags(command).option('-n, --namespace <name>', namespaceHelp);
}

export function withConnectionFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'default: KUBECONFIG, ~/.kube/config, or the pod’s account')
    .option('--context <name>', 'the kubeconfig’s context to use');
}

/** The words that make a suggested command reach the same cluster, and not the current context. */
export function clusterWordsOf(flags: ClusterFlags): string[] {
  return (['kubeconfig', 'context'] as const).flatMap((flag) =>
    flags[flag] ? [`--${flag}`, flags[flag]] : [],
  );
}

/** Lets commander name the flag in the error of `parse`. */
export function argument<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

/** A flag whose value is a duration above zero, in milliseconds. */
export function durationOption(flag: string, help: string, fallback: string): Option {
  const parse = (text: string): number => {
    const durationMs = parseDuration(text);
    if (durationMs <= 0) throw new Error('It must be above zero.');
    return durationMs;
  };
  return new Option(`${flag} <duration>`, help)
    .argParser(argument(parse))
    .default(parse(fallback), fallback);
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d{0,3}$/.test(text)) throw new Error('It must be a whole number from 1 to 9999.');
  return Number(text);
}

export function parseImage(text: string): string {
  if (/^[\w][\w.:/@-]*$/.test(text)) return text;
  throw new Error('It must be an image, such as registry.example.com/stowage:0.1.0.');
}

export function selectorOption(): Option {
  const check = (text: string): string => {
    parseSelector(text);
    return text;
  };
  const help = 'show only the claims with these labels';
  return new Option('-l, --selector <labels>', help).argParser(argument(check));
}

/** If the last selector won, more claims would change than all of them together match. */
export function oneSelector(text: string, previous: string | undefined): string {
  if (previous === undefined) return text;
  throw new InvalidArgumentError('Give one selector, with commas between its terms.');
}
