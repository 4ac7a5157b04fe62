import { printable } from '../../base/text.js';
import { messageOf, UserError } from '../../base/errors.js';
import { stableJson } from '../../base/json.js';
import { driverKinds } from '../../drivers/manifests/kinds.js';
import { namespaceName } from '../../kube/crd.js';
import { printData, type OutputFormat } from '../laptop.js';
import { printManifests } from '../print.js';
import { readFiles } from '../../preview/files.js';
import { readInputObjects } from '../../preview/input-objects.js';
import { intentsOf } from '../../preview/intents.js';
import { note } from './notes.js';
import { ClusterSnapshot } from '../../preview/cluster-snapshot.js';

export interface RenderFlags {
  readonly filename: readonly string[];
  readonly namespace: string;
  readonly output: OutputFormat;
  readonly nodes: number;
  readonly without?: readonly string[];
}

/** Prints every object or, after a mistake, none: half a driver must not reach `kubectl apply`. */
export async function runRender(flags: RenderFlags): Promise<void> {
  const objects = await render(flags).catch((error: unknown) => {
    throw error instanceof UserError ? new UserError(printable(messageOf(error))) : error;
  });
  if (flags.output === 'yaml') printManifests(objects);
  else await printData({ apiVersion: 'v1', kind: 'List', items: objects }, 'json');
}

async function render({
  filename,
  namespace,
  nodes,
  without = [],
}: RenderFlags): Promise<object[]> {
  if (!namespaceName().safeParse(namespace).success) {
    throw new UserError(
      `-n: "${namespace}" is no namespace; use lower-case letters, digits and "-"`,
    );
  }
  const optional = driverKinds.filter((it) => it.isOptional).map((it) => it.resource.kind);
  const unknown = without.find((kind) => !optional.includes(kind));
  if (unknown) throw new UserError(`--without: "${unknown}" is not one of ${optional.join(', ')}`);

  const given = await readInputObjects(await readFiles(filename), namespace, note);
  if (given.every(({ resource }) => resource.kind === 'Secret')) {
    throw new UserError(
      'the input holds no resource of Stowage’s; pass a driver or a GrowthPolicy',
    );
  }
  const snapshot = new ClusterSnapshot({ given, namespace, note, assumed: { nodes, without } });
  const intents = await intentsOf(snapshot, process.env);
  const [problem] = snapshot.problems;
  if (problem) throw new UserError(problem);
  if (intents.length === 0) note('the resources are valid, and produce no objects');
  // Sorted keys, so that the order in which they were written changes nothing.
  return intents.flatMap((it) =>
    it.action === 'prune' ? [] : [JSON.parse(stableJson(it.desired)) as object],
  );
}
