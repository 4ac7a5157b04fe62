import { readableBytes } from '../../claims/readable-size.js';
import { classNameOf } from '../../claims/claim.js';
import { tightestRoom } from '../../claims/quota.js';
import type { ClaimFacts } from './facts.js';
import { describeStep, kubectlStep, step, type Finding } from './finding.js';

// The two things for which the API server refuses a higher request.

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

/** What the tightest quota leaves, as a sentence. */
export function quotaNote({ claim, quotas }: ClaimFacts): string | undefined {
  const room = tightestRoom(claim, quotas);
  return (
    room &&
    `The ResourceQuota ${room.quota} leaves ${readableBytes(room.freeBytes)}: ${room.used} of its ${room.hard} of ${room.resource} are used.`
  );
}

export function quotaObstacle(facts: ClaimFacts, details: readonly string[] = []): Finding {
  const name = tightestRoom(facts.claim, facts.quotas)?.quota;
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
