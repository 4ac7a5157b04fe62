import { parseQuantity } from '../../kube/quantity.js';
import type { SimulatedNode } from '../../testing/simulated-node.js';
import { apps, claimNamesOf } from './apps.js';

const HOUR_MS = 3_600_000;
const BYTES_PER_FILE = 2 ** 20;

const writers = apps.flatMap((app) =>
  claimNamesOf(app).map((name, at) => ({
    claim: { namespace: app.namespace, name },
    firstBytes: (Number(parseQuantity(app.size)) * 0.98 * (app.percentUsed[at] ?? 0)) / 100,
    bytesPerMs: Number(parseQuantity(app.bytesPerHour ?? '0')) / HOUR_MS,
  })),
);

/** Use depends only on the time, so a volume keeps its data when its pod moves to another node. */
export function reportUse(nodes: readonly SimulatedNode[], elapsedMs: number): void {
  for (const { claim, firstBytes, bytesPerMs } of writers) {
    const bytes = Math.ceil(firstBytes + bytesPerMs * elapsedMs);
    const use = { usedBytes: BigInt(bytes), inodesUsed: BigInt(Math.ceil(bytes / BYTES_PER_FILE)) };
    for (const node of nodes) if (node.fileSystemOf(claim)) node.setUse(claim, use);
  }
}
