import { readableBytes } from '../../claims/readable-size.js';
import { classNameOf } from '../../claims/claim.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, kubectlStep, step, type Finding } from './finding.js';

// The two things for which the API server refuses a higher request.

export interface QuotaRoom {
  readonly name: string;
  readonly freeBytes: bigint;
  readonly note: string;
}

/** `undefined` if the class allows expansion, or could not be read. */
export function classObstacle(facts: ClaimFacts): Finding | undefined {
  const { claim, storageClass, isClassKnown } = facts;
  if (storageClass ? storageClass.allowVolumeExpansion : !isClassKnown) return undefined;
  const name = classNameOf(claim);
  const blocked = { state: 'Blocked', reason: 'ClassForbids' } as const;
  if (!name) {
    const summary = 'The claim cannot grow, because it has no StorageClass.';
    const details = ['Copy its data to a larger claim.'];
    return { ...blocked, summary, details, next: [describeStep(facts)] };
  }
  if (!storageClass) {
    const summary = `The claim cannot grow, because its StorageClass ${name} does not exist.`;
    const why = 'Create it again, with allowVolumeExpansion, on the model of another';
    const next = [step(why, 'kubectl', 'get', 'storageclasses', '-o', 'yaml')];
    return { ...blocked, summary, next };
  }
  const why = `Allow it, if ${storageClass.provisioner} can expand volumes`;
  const patch = JSON.stringify({ allowVolumeExpansion: true });
  return {
    ...blocked,
    summary: `The claim cannot grow, because its StorageClass ${name} does not allow expansion.`,
    next: [step(why, 'kubectl', 'patch', 'storageclass', name, '-p', patch)],
  };
}

/** The quota that leaves this claim the least room. */
export function tightestQuota({ claim, quotas = [] }: ClaimFacts): QuotaRoom | undefined {
  const ofClass = `${classNameOf(claim) ?? ''}.storageclass.storage.k8s.io/requests.storage`;
  return quotas
    .filter(({ spec }) => !spec?.scopeSelector) // It may not cover this claim.
    .flatMap(({ metadata: { name }, status }) =>
      ['requests.storage', ofClass].flatMap((resource) => {
        const [hard, used] = [status?.hard?.[resource], status?.used?.[resource]];
        if (hard === undefined || used === undefined) return [];
        const left = parseQuantity(hard) - parseQuantity(used);
        const freeBytes = left > 0n ? left : 0n;
        const note = `The ResourceQuota ${name} leaves ${readableBytes(freeBytes)}: ${used} of its ${hard} of ${resource} are used.`;
        return { name, freeBytes, note };
      }),
    )
    .sort((a, b) => Number(a.freeBytes - b.freeBytes))[0];
}

export function quotaObstacle(facts: ClaimFacts, details: readonly string[] = []): Finding {
  const name = tightestQuota(facts)?.name;
  return {
    state: 'Blocked',
    reason: 'QuotaExceeded',
    summary: 'The claim cannot grow, because its namespace’s quota has too little room.',
    details,
    next: [
      name
        ? kubectlStep(facts, 'Raise the quota', 'edit', 'resourcequota', name)
        : kubectlStep(facts, 'Find the quota to raise', 'describe', 'resourcequota'),
    ],
  };
}
