import { printable, shellWord } from '../../base/text.js';
import type { Explanation } from '../../inspect/views.js';
import { paint } from '../laptop.js';
import { clusterWordsOf, type ClusterFlags } from '../options.js';

/** Makes the suggested commands reach the cluster that was explained, not the current context. */
export function forSameCluster(explanation: Explanation, flags: ClusterFlags): Explanation {
  const suffix = clusterWordsOf(flags)
    .map((word) => ` ${shellWord(word)}`)
    .join('');
  const next = explanation.next.map(({ why, command }) => ({
    why,
    command: /^(kubectl|stowage) /.test(command) ? command + suffix : command,
  }));
  return { ...explanation, next };
}

export function explanationText(title: string, explanation: Explanation): string {
  const { reason, needsAction, summary, details, next, gaps } = explanation;
  const verdict = paint(needsAction ? 'red' : 'green', printable(reason));
  const blocks = [
    [
      `${paint('bold', printable(title))}: ${verdict}${needsAction ? ' (needs action)' : ''}`,
      printable(summary),
    ],
    details.map((line) => `  ${printable(line)}`),
    headed(
      'Next:',
      next.flatMap(({ why, command }) => [
        paint('dim', `# ${printable(why)}`),
        paint('cyan', printable(command)),
      ]),
    ),
    headed(
      'Could not read:',
      gaps.map(({ what, why }) => `${printable(what)}: ${paint('dim', printable(why))}`),
    ),
  ];
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join('\n')}\n`)
    .join('\n');
}

function headed(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [paint('bold', heading), ...lines.map((line) => `  ${line}`)] : [];
}
