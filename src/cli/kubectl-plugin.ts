import type { Command } from 'commander';

export const PLUGIN_NAME = 'kubectl stowage';

/** Where an example in a help text starts a command: on its line, after a variable, or after another. */
const EXAMPLE = /(?<=^ {2,4}(?:\w+=\S* )?|[|&] )stowage /gm;
const COMMON_FLAG = /^(?:-n(.*)|--(?:namespace|context|kubeconfig)(=.*)?)$/s;

/** Makes the usage lines and the examples say `kubectl stowage`. */
export function asKubectlPlugin(program: Command): Command {
  const writeOut = (text: string): void =>
    void process.stdout.write(text.replace(EXAMPLE, `${PLUGIN_NAME} `));
  const configure = (command: Command): void => {
    command.configureOutput({ writeOut });
    command.commands.forEach(configure);
  };
  configure(program);
  return program.name(PLUGIN_NAME);
}

/** kubectl takes its common flags before a command too, and takes `-o=json`. Commander does neither. */
export function fromKubectlArgs(args: readonly string[]): string[] {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const words: string[] = [];
  const flags: string[] = [];
  for (let at = 0; at < end; at++) {
    const word = (args[at] ?? '').replace(/^(-[a-z])=(?=.)/, '$1');
    const match = COMMON_FLAG.exec(word);
    if (!match) words.push(word);
    else if (match[1] || match[2]) flags.push(word);
    else flags.push(...args.slice(at++, Math.min(at + 1, end)));
  }
  return [...words, ...flags, ...args.slice(end)];
}
