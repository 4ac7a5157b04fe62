import { printable } from '../../base/text.js';
import { keyOf } from '../../kube/object.js';
import { paint, withCluster } from '../laptop.js';
import type { ClusterFlags } from '../options.js';
import { dryRun } from '../../preview/dry-run.js';
import { readFiles } from '../../preview/files.js';
import { readInputObjects } from '../../preview/input-objects.js';
import type { Intent } from '../../preview/intent.js';
import { intentsOf } from '../../preview/intents.js';
import { note } from './notes.js';
import { patchLines } from './patch-text.js';
import { podEffect } from '../../preview/restarts.js';
import { ClusterSnapshot, type Cluster } from '../../preview/cluster-snapshot.js';

export interface DiffFlags extends ClusterFlags {
  readonly filename?: readonly string[];
}

const COLOURS = { '+': 'green', '-': 'red', '@': 'cyan' } as const;

/** Resolves to the exit code: 0 for no change, 1 for some, 2 if the answer is incomplete. */
export async function runDiff(flags: DiffFlags): Promise<number> {
  const files = await readFiles(flags.filename ?? []);
  let code = 2;
  await withCluster(flags, async (client, signal) => {
    const cluster = { client, signal };
    const { namespace } = client.connection;
    const snapshot = new ClusterSnapshot({
      given: await readInputObjects(files, namespace, note),
      namespace,
      note,
      cluster,
    });
    const intents = await intentsOf(snapshot, process.env);
    const summary: string[] = [];
    for (const intent of intents) {
      const object = intent.action === 'prune' ? intent.live : intent.desired;
      const title = `${intent.resource.kind} ${keyOf(object)}`;
      const line = await snapshot.attempt(title, () =>
        showChange(snapshot, cluster, intent, title),
      );
      if (line) summary.push(line);
    }
    for (const line of snapshot.held) console.log(`# held: ${printable(line)}`);
    for (const line of summary) console.log(paint('bold', `# ${printable(line)}`));
    for (const problem of snapshot.problems) note(problem);
    if (snapshot.problems.size > 0) {
      note('the diff is incomplete, for the reasons above');
      return;
    }
    if (intents.length === 0) note('found no resource that has objects to compare');
    code = summary.length > 0 ? 1 : 0;
  });
  return code;
}

/** Prints one object's diff, and gives its line of the summary. */
async function showChange(
  snapshot: ClusterSnapshot,
  cluster: Cluster,
  intent: Intent,
  title: string,
): Promise<string | undefined> {
  const { live, remark } = intent;
  const { after, isRecreated } = await dryRun(cluster, intent);
  const lines = patchLines(title.replace(' ', '/'), live, after);
  if (lines.length === 0) return undefined;
  for (const line of lines) {
    const colour = Object.entries(COLOURS).find(([mark]) => line.startsWith(mark))?.[1];
    console.log(colour ? paint(colour, printable(line)) : printable(line));
  }
  const change = isRecreated ? 're-create' : 'change';
  const verb = live ? (after ? change : 'prune') : 'create';
  const effect = await podEffect(snapshot, live, after);
  return [`${verb} ${title}`, remark, effect].filter(Boolean).join('; ');
}
