import { keyOf, type ObjectRef } from '../../kube/object.js';
import { runProgram } from '../../testing/run-program.js';
import type { Commands } from '../commands.js';
import { observe } from '../observe.js';
import { heading, seen } from '../output.js';
import type { Stage } from '../stage.js';
import { hasAttributesClasses } from './mishaps.js';

interface Found extends ObjectRef {
  readonly reason: string;
}

const TROUBLES = [
  'analytics/import-data ClaimHeld',
  'analytics/notebooks-data ClassMissing',
  'monitoring/data-loki-0 AtLimit',
  'monitoring/grafana MultiAttach',
  'payments/audit-log-data BackendRefused',
  'search/opensearch-2 NoNodeForVolume',
  'shop/uploads-data VolumeFull',
];
const CLASS_TROUBLE = 'payments/data-ledger-0 AttributesClassRefused';

const WASTE = [
  'pvc ReleasedVolume',
  'analytics/warehouse-data OversizedVolume',
  'shop/db-backup-data UnusedClaim',
  'streaming/data-kafka-3 LeftByStatefulSet',
  'streaming/data-kafka-4 LeftByStatefulSet',
];

/** Sees that the commands find what the demo has set up, and nothing else. */
export async function checkDemo({ stowage }: Commands, stage: Stage): Promise<void> {
  const { signal } = stage;
  const observeFindings = async (command: string, field: string, all: string[]): Promise<void> => {
    const read = async (): Promise<string> => {
      const { stdout, stderr } = await runProgram(stowage, [command, '-A', '--output=json'], {
        signal,
      });
      if (!stdout) throw new Error(stderr.trim());
      const found = (JSON.parse(stdout) as Record<string, Found[]>)[field] ?? [];
      return found.map(describe).sort().join(', ');
    };
    const expected = all.toSorted().join(', ');
    await observe({ what: `what stowage ${command} finds`, read, expected }, signal);
    seen(`stowage ${command} has these ${all.length} findings, and no others: ${expected}`);
  };
  heading('Asking Stowage');
  const ofClasses = (await hasAttributesClasses(stage)) ? [CLASS_TROUBLE] : [];
  await observeFindings('status', 'troubles', [...TROUBLES, ...ofClasses]);
  await observeFindings('waste', 'findings', WASTE);
}

/** Without the parts of a name that Kubernetes makes up. */
function describe({ namespace, name, reason }: Found): string {
  const steady = name.replace(/^(grafana|pvc)-.*/, '$1');
  return `${keyOf({ namespace, name: steady })} ${reason}`;
}
