import { subjectKindOf } from '../../inspect/chain/subjects.js';
import { UNCHECKED } from '../../inspect/chain/unchecked.js';
import { aboutDriver, aboutSubject } from '../../inspect/explain.js';
import type { ReportUse } from '../../inspect/measurements.js';
import { aboutPolicy } from '../../inspect/policy/explain.js';
import type { Explanation } from '../../inspect/views.js';
import type { ExplainFlags } from '../explain.js';
import { printData, withCluster } from '../laptop.js';
import { prepareMeasuring } from '../usage-flags.js';
import { chainBlocks } from './chain-text.js';
import { moveBlocks } from './move-text.js';
import { parseTarget } from './target.js';
import { explanationText, policyBlocks, stepsForSameCluster } from './text.js';

const NEEDS_ACTION = 2;

export async function explain(
  first: string,
  second: string | undefined,
  flags: ExplainFlags,
  reportUse: ReportUse,
): Promise<void> {
  const { kind, name } = parseTarget(first, second);
  const measuring = await prepareMeasuring(flags, reportUse);
  // An interrupted run must not pass for "nothing needs action".
  process.exitCode = 1;
  const print = async (title: string, found: Explanation, blocks?: string[][]): Promise<void> => {
    const explanation = { ...found, next: stepsForSameCluster(found.next, flags) };
    if (flags.output) await printData(explanation, flags.output);
    else process.stdout.write(explanationText(title, explanation, blocks));
    process.exitCode = explanation.needsAction ? NEEDS_ACTION : Number(found.reason === UNCHECKED);
  };
  await withCluster(flags, async (client, signal) => {
    const title = `${(kind ?? 'driver').toLowerCase()}/${name}`;
    const subjectKind = subjectKindOf(kind);
    if (subjectKind) {
      const found = await aboutSubject(client, subjectKind, name, measuring, signal);
      const where = subjectKind.resource.namespaced ? ` in ${client.connection.namespace}` : '';
      const blocks = [...moveBlocks(found), ...chainBlocks(found)];
      await print(`${subjectKind.word}/${name}${where}`, found, blocks);
    } else if (kind === 'GrowthPolicy') {
      const found = await aboutPolicy(client, name, measuring, signal);
      await print(title, found, policyBlocks(found));
    } else {
      await print(
        title,
        await aboutDriver(client, { kind, name, namespace: flags.namespace }, signal),
      );
    }
  });
}
