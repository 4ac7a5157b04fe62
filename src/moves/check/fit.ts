import type { FileSystemSize, TreeSize } from '../../mover/contract.js';
import type { FillLimits, Finding } from '../kind.js';

export interface FitFacts {
  readonly data: TreeSize;
  /** The new volume's, while it is empty. */
  readonly fileSystem: FileSystemSize;
  /** The new claim's request. */
  readonly size: string;
  readonly limits: FillLimits;
}

export function whyNoRoom({ data, fileSystem, size, limits }: FitFacts): Finding | undefined {
  const used = fileSystem.capacityBytes - fileSystem.availableBytes + data.bytes;
  if (used * 100 <= fileSystem.capacityBytes * limits.usedPercent) return undefined;
  return { reason: 'DoesNotFit', message: `The data does not fit ${size} with room to spare.` };
}
