import { readableBytes } from '../../claims/readable-size.js';
import { isFarLarger, isFarSmaller, statedBytes } from '../../growth/plan/model.js';
import { smaller } from '../../growth/policy/amount.js';
import type { Usage } from '../../growth/usage/usage.js';
import type { ClaimFacts } from './facts.js';
import { growStep, type Finding } from './finding.js';
import { classObstacle } from './obstacles.js';

// Writes fail before nothing is left: a file system keeps some back, and a database takes whole
// segments. So full is under 1% free, and under these, since 1% of a large volume is much room.
const LEAST_FREE_BYTES = 128n << 20n;
const LEAST_FREE_INODES = 100n;
/** A file system's inodes come in groups of a multiple of this. */
const INODE_STEP = 8n;

/** The reasons that say no more than that no resize is under way. */
const VAGUE = ['AtRest', 'EnoughRoom', 'NearlyFull', 'NotExpandable', 'QuotaFull'];

/** `undefined` if the figures may be those of a disk that others share, or of another claim. */
export function ownUsageOf(facts: ClaimFacts): Usage | undefined {
  const { usage } = facts;
  return usage && !usage.conflict && !isFarLarger(usage, statedBytes(facts)) ? usage : undefined;
}

/** `undefined` unless the file system has a number of inodes that can run out. */
export function inodesOf({ claim, usage }: ClaimFacts): { all: bigint; free: bigint } | undefined {
  const { inodes: all, inodesFree: free, conflict } = usage ?? {};
  if (conflict || !all || free === undefined || free < 0n || free > all) return undefined;
  // Some drivers of shared file systems report the number of files as the total, with none free.
  const isShared = claim.spec?.accessModes?.includes('ReadWriteMany') ?? false;
  return free === 0n && (isShared || all % INODE_STEP !== 0n) ? undefined : { all, free };
}

/** What the volume has run out of, if anything. */
export function shortageOf(facts: ClaimFacts): 'bytes' | 'inodes' | undefined {
  const usage = ownUsageOf(facts);
  if (!usage || isReadOnly(facts)) return undefined;
  const isSpent = (free: bigint, all: bigint, least: bigint): boolean =>
    free < smaller(all / 100n, least);
  if (isSpent(usage.availableBytes, usage.capacityBytes, LEAST_FREE_BYTES)) return 'bytes';
  const inodes = inodesOf(facts);
  return inodes && isSpent(inodes.free, inodes.all, LEAST_FREE_INODES) ? 'inodes' : undefined;
}

/** A full volume is critical, whatever is being done about it. */
export function withFullness(facts: ClaimFacts, finding: Finding): Finding {
  const { usage } = facts;
  const shortage = shortageOf(facts);
  // With `AwaitingUsage`, the figures are from before the last resize.
  if (!usage || !shortage || finding.reason === 'AwaitingUsage') return finding;
  const fact = shortage === 'bytes' ? 'The volume is full' : 'The volume has run out of inodes';
  const details = [
    ...(shortage === 'inodes'
      ? [
          `No file can be created, although ${readableBytes(usage.availableBytes)} are free. Deleting small files helps, and so does growing, on ext4 and XFS.`,
        ]
      : []),
    ...(isFarSmaller(usage, statedBytes(facts))
      ? [
          'Its file system is far smaller than the claim, so the figure may be from before a resize.',
        ]
      : []),
    ...(finding.details ?? []),
  ];
  const critical = { ...finding, needsAction: true, severity: 'Critical', details } as const;
  if (!VAGUE.includes(finding.reason))
    return { ...critical, summary: `${fact}. ${finding.summary}` };
  return {
    ...critical,
    reason: shortage === 'bytes' ? 'VolumeFull' : 'OutOfInodes',
    summary: `${fact}, and no resize is requested.`,
    next: [...(classObstacle(facts)?.next ?? []), growStep(facts, 'Ask for more')],
  };
}

/** An image or a data set is often made to fit its volume exactly. */
function isReadOnly({ claim, volume }: ClaimFacts): boolean {
  const modes = claim.spec?.accessModes;
  return volume?.spec?.csi?.readOnly === true || modes?.join() === 'ReadOnlyMany';
}
