import { keyOf, type KubeObject } from '../../kube/object.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { SimulatedUse } from '../../testing/simulated-node/volumes.js';
import { TRAITS } from '../sidecars.js';
import { apps, claimNamesOf } from './apps.js';

const BYTES_PER_FILE = 2 ** 20;

const writers = new Map(
  apps.flatMap((app) => {
    const sizeBytes = Number(parseQuantity(app.size)) * (1 - TRAITS.overheadPercent / 100);
    const bytesPerSecond = Number(parseQuantity(app.bytesPerHour ?? '0')) / 3600;
    return claimNamesOf(app).map((name, at) => {
      const firstBytes = (sizeBytes * (app.percentUsed[at] ?? 0)) / 100;
      return [keyOf({ namespace: app.namespace, name }), { firstBytes, bytesPerSecond }] as const;
    });
  }),
);

/** It depends only on the time, so a volume keeps its data when its pod moves to another node. */
export function useAfter(elapsedMs: number, claim: KubeObject): SimulatedUse {
  const { firstBytes = 0, bytesPerSecond = 0 } = writers.get(keyOf(claim)) ?? {};
  const bytes = Math.ceil(firstBytes + (bytesPerSecond * elapsedMs) / 1000);
  const inodesUsed = BigInt(Math.ceil(bytes / BYTES_PER_FILE));
  return { usedBytes: BigInt(bytes), inodesUsed, bytesPerSecond };
}
