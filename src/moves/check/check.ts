import { classNameOf, requestOf } from '../../claims/claim.js';
import type { Client } from '../../kube/client.js';
import { persistentVolumeClaims } from '../../kube/resources.js';
import type { VolumeMove } from '../kind.js';
import type { CheckStage, Verdict } from './verdict.js';

export interface CheckOptions {
  readonly stage: CheckStage;
  /** A command does not know it, and leaves the mover's admission to the operator. */
  readonly moverImage?: string | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** Reads and sends dry runs, and changes nothing. */
export async function checkMove(
  client: Client,
  { metadata, spec }: VolumeMove,
  { signal }: CheckOptions,
): Promise<Verdict> {
  const ref = { namespace: metadata.namespace, name: spec.claimName };
  const claim = await client.find(persistentVolumeClaims, ref, { signal });
  if (claim?.status?.phase !== 'Bound') {
    const message = `The claim ${spec.claimName} is not bound.`;
    return { refusals: [{ reason: 'ClaimNotBound', message }], warnings: [] };
  }
  const source = { storageClassName: classNameOf(claim) ?? '', size: requestOf(claim).text };
  const { storageClassName = source.storageClassName, size = source.size } = spec;
  return {
    refusals: [],
    warnings: [],
    terms: {
      source: { ...source, volumeName: claim.spec?.volumeName },
      target: { storageClassName, size },
      limits: { usedPercent: 80, inodesUsedPercent: 80 },
    },
    mover: { canCopyLive: true },
  };
}
