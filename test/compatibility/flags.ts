import { outputOf, start } from './commands.js';

export const GO_PROGRAMS = ['stowage-resizer', 'stowage-ceph'];

/** The rows of a help text, as `[term, meaning]`. */
function rowsOf(help) {
  const unwrapped = help.replace(/\n {6,}/g, ' ');
  return [...unwrapped.matchAll(/^ {2}(\S.*?)(?: {2,}(.*))?$/gm)].map(([, term, meaning = '']) => [
    term,
    meaning,
  ]);
}

const sectionOf = (help, title) => help.split(`\n${title}:\n`)[1]?.split('\n\n')[0] ?? '';

function factsOfFlag([term, meaning]) {
  const names = term.match(/(?<=^| )--?[\w-]+/g);
  const long = names.at(-1);
  const value = /[<[].*/.exec(term)?.[0].replace(/[^<>[\]]*?(\.{3})?([>\]])$/, 'value$1$2');
  // A default of several words is a description, which may be reworded.
  const fallback = /\bdefault: "?([^\s"]+?)"?(?:\)|, preset)/.exec(meaning)?.[1];
  const listed = /choices: ((?:"\w+",? ?)+)|: (\w+(?:, \w+)+)(?: \(|$)/.exec(meaning);
  const choices = (listed?.[1] ?? listed?.[2])?.match(/\w+/g) ?? [];
  return [
    [names.join(', '), value].filter(Boolean).join(' '),
    ...(fallback ? [`${long} defaults to ${fallback}`] : []),
    ...choices.map((choice) => `${long} accepts ${choice}`),
  ];
}

async function factsOfCommand(programs, command) {
  const help = await outputOf(programs, [...command, '--help']);
  const usage = /^Usage: .*/.exec(help)[0];
  const flags = rowsOf(help).filter(([term]) => term.startsWith('-'));
  const own = [`needs ${usage.match(/</g)?.length ?? 0} arguments`, ...flags.flatMap(factsOfFlag)];
  const children = rowsOf(sectionOf(help, 'Commands'))
    .map(([term]) => term.split(/[ |]/)[0])
    .filter((name) => name !== 'help');
  const nested = children.map((name) => factsOfCommand(programs, [...command, name]));
  return [own.map((fact) => `${command.join(' ')} ${fact}`), await Promise.all(nested)].flat(2);
}

/** Every command and flag of the three programs, with defaults and choices, as `--help` has them. */
export async function flagFacts(programs) {
  const all = ['stowage', ...GO_PROGRAMS].map((name) => factsOfCommand(programs, [name]));
  return (await Promise.all(all)).flat();
}

/**
 * Which of these Go-style flags, written as `PROGRAM --flag`, take no value. Their help does not
 * say, but only a switch leaves the next word to be read as a flag.
 */
export async function switchesAmong(programs, flags) {
  const switches = [];
  for (const flag of flags) {
    const { stderr } = await start(programs, [...flag.split(' '), '--absent', '--help']).exited;
    if (/no flag .?--absent/.test(stderr)) switches.push(flag);
  }
  return switches;
}
