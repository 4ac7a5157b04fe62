import { printable } from '../../base/text.js';
import { UNCHECKED } from '../../inspect/chain/unchecked.js';
import type { Step } from '../../inspect/claim/finding.js';
import type { PolicyExplanation } from '../../inspect/policy/views.js';
import { forSameCluster } from '../../inspect/same-cluster.js';
import type { Explanation } from '../../inspect/views.js';
import { programWords } from '../invocation.js';
import { paint } from '../laptop.js';
import { clusterWordsOf, type ClusterFlags } from '../options.js';
import { policyLines, warningLine } from '../preview/policy-text.js';

/** Makes the suggested commands reach the cluster that was explained, not the current context. */
export function stepsForSameCluster(steps: readonly Step[], flags: ClusterFlags): Step[] {
  const invocation = { programWords: programWords(), clusterWords: clusterWordsOf(flags) };
  return steps.map(({ why, command }) => ({ why, command: forSameCluster(command, invocation) }));
}

export function nextLines(steps: readonly Step[]): string[] {
  return headed(
    'Next:',
    steps.flatMap(({ why, command }) => [
      paint('dim', `# ${printable(why)}`),
      paint('cyan', printable(command)),
    ]),
  );
}

export function policyBlocks({ reason, conditions, policy, gaps }: PolicyExplanation): string[][] {
  // The summary has said that one.
  const warnings = policy.warnings.filter((it) => it.reason !== reason);
  return [
    warnings.map(warningLine),
    headed(
      'Conditions:',
      conditions.map((it) =>
        printable(`${it.type}=${it.status} (${it.reason}) ${it.message}`.trim()),
      ),
    ),
    headed('Claims:', policyLines(policy, gaps.length > 0)),
  ];
}

/** @param more Blocks of lines that go between the details and the next steps. */
export function explanationText(
  title: string,
  explanation: Explanation,
  more: readonly string[][] = [],
): string {
  const { reason, needsAction, summary, details, next, gaps } = explanation;
  const calmColour = reason === UNCHECKED ? 'yellow' : 'green';
  const verdict = paint(needsAction ? 'red' : calmColour, printable(reason));
  const blocks = [
    [
      `${paint('bold', printable(title))}: ${verdict}${needsAction ? ' (needs action)' : ''}`,
      printable(summary),
    ],
    details.map((line) => `  ${printable(line)}`),
    ...more,
    nextLines(next),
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

export function headed(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [paint('bold', heading), ...lines.map((line) => `  ${line}`)] : [];
}
