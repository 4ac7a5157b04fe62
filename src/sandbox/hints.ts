import { shellWord } from '../base/text.js';
import { heading, say } from './output.js';
import type { Stage } from './stage.js';

/** The words of commands, by what they are for. */
export type Hints = Record<string, string[][]>;

/** Prints lines to paste into another terminal. Each works alone, with no kubectl on the PATH. */
export function printHints(hints: Hints, stage: Stage, pageUrl: string): void {
  heading('The cluster is yours. Try these in another terminal:');
  for (const [title, commands] of Object.entries(hints)) {
    say(`\n  # ${title}`);
    for (const words of commands) say(`  ${words.map(shellWord).join(' ')}`);
  }
  heading(`The web page is at ${pageUrl}`);
  say(`For other tools, the kubeconfig is ${stage.plane.kubeconfig}`);
  say('Press Ctrl-C to stop the sandbox and remove all of it.');
}
