import { printable } from '../../base/text.js';
import type { UsageSettings } from '../../growth/usage/source.js';
import type { ReportUse } from '../../inspect/measurements.js';
import type { GrowthDiff } from '../../inspect/policy/views.js';
import { keyOf } from '../../kube/object.js';
import { paint, printData, withCluster, type OutputFormat } from '../laptop.js';
import type { ClusterFlags } from '../options.js';
import { prepareMeasuring } from '../usage-flags.js';
import { dryRun } from '../../preview/dry-run.js';
import { readFiles } from '../../preview/files.js';
import { readInputObjects } from '../../preview/input-objects.js';
import type { Intent } from '../../preview/intent.js';
import { intentsOf } from '../../preview/intents.js';
import { proposalIn } from './growth.js';
import { note } from './notes.js';
import { patchLines } from './patch-text.js';
import { growthDiffLines, growthSummary } from './policy-text.js';
import { podEffect } from '../../preview/restarts.js';
import { forecastLines } from '../../preview/stages/rollout-preview.js';
import { ClusterSnapshot, type Cluster } from '../../preview/cluster-snapshot.js';

export interface DiffFlags extends ClusterFlags, UsageSettings {
  readonly filename?: readonly string[];
  readonly output?: OutputFormat;
}

/** One object of a driver that would change. */
interface Change {
  readonly summary: string;
  /** The lines of a unified diff. */
  readonly patch: readonly string[];
}

const COLOURS = { '+': 'green', '-': 'red', '@': 'cyan' } as const;

/** Resolves to the exit code: 0 for no change, 1 for some, 2 if the answer is incomplete. */
export async function runDiff(flags: DiffFlags, reportUse: ReportUse): Promise<number> {
  const files = await readFiles(flags.filename ?? []);
  const measuring = await prepareMeasuring(flags, reportUse);
  let code = 2;
  await withCluster(flags, async (client, signal) => {
    const cluster = { client, signal };
    const { namespace } = client.connection;
    const given = await readInputObjects(files, namespace, note);
    const snapshot = new ClusterSnapshot({ given, namespace, note, cluster });
    const proposal = proposalIn(given);
    // Someone who asks about a policy may know nothing of the drivers, or of Stowage's namespace.
    const isOnlyGrowth =
      proposal && proposal.policies.length + proposal.claimOwners.length === given.length;
    const intents = isOnlyGrowth ? [] : await intentsOf(snapshot, process.env);
    const objects: Change[] = [];
    for (const intent of intents) {
      const object = intent.action === 'prune' ? intent.live : intent.desired;
      const title = `${intent.resource.kind} ${keyOf(object)}`;
      const show = flags.output ? undefined : printPatch;
      const change = await snapshot.attempt(title, () =>
        changeOf(snapshot, cluster, intent, title, show),
      );
      if (change) objects.push(change);
    }
    const growth =
      proposal &&
      (await snapshot.attempt('could not preview growth', async () => {
        const { diffGrowth } = await import('../../inspect/policy/diff.js');
        return diffGrowth(client, proposal, measuring, signal);
      }));
    const { held, losses, rollouts, problems } = snapshot;
    for (const { what, why } of growth?.gaps ?? []) problems.add(`could not read ${what}: ${why}`);
    if (flags.output)
      await printData(
        { objects, held, losses, rollouts, growth, problems: [...problems] },
        flags.output,
      );
    else printText(objects, snapshot, growth);
    for (const problem of problems) note(problem);
    if (problems.size > 0) {
      note('the diff is incomplete, for the reasons above');
      return;
    }
    if (intents.length === 0 && !proposal) note('found no resource that has objects to compare');
    code = objects.length > 0 || growth?.hasChanges ? 1 : 0;
  });
  return code;
}

function printText(
  objects: readonly Change[],
  { held, losses, rollouts }: ClusterSnapshot,
  growth: GrowthDiff | undefined,
): void {
  if (growth)
    console.log(`${objects.length > 0 ? '\n' : ''}${growthDiffLines(growth).join('\n')}\n`);
  for (const line of held) console.log(`# held: ${printable(line)}`);
  const summary = [
    ...objects.map((it) => it.summary),
    ...rollouts.flatMap(forecastLines),
    ...(growth ? growthSummary(growth) : []),
  ];
  for (const line of summary) console.log(paint('bold', `# ${printable(line)}`));
  for (const line of losses) console.log(paint('yellow', `# loss: ${printable(line)}`));
}

function printPatch(lines: readonly string[]): void {
  for (const line of lines) {
    const colour = Object.entries(COLOURS).find(([mark]) => line.startsWith(mark))?.[1];
    console.log(colour ? paint(colour, printable(line)) : printable(line));
  }
}

/** @param show Gets the patch before the pods are read, which may fail. */
async function changeOf(
  snapshot: ClusterSnapshot,
  cluster: Cluster,
  intent: Intent,
  title: string,
  show: ((patch: readonly string[]) => void) | undefined,
): Promise<Change | undefined> {
  const { live, remark } = intent;
  const { after, isRecreated } = await dryRun(cluster, intent);
  const patch = patchLines(title.replace(' ', '/'), live, after);
  if (patch.length === 0) return undefined;
  show?.(patch);
  const change = isRecreated ? 're-create' : 'change';
  const verb = live ? (after ? change : 'prune') : 'create';
  const effect = await podEffect(snapshot, live, after);
  return { summary: [`${verb} ${title}`, remark, effect].filter(Boolean).join('; '), patch };
}
