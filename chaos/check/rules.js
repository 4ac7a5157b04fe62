// The checker. It imports nothing of Stowage's, so a mistake there cannot excuse itself.
import { lostCephEntries, unfinishedCeph } from './ceph.js';
import { lostCapacity, passedQuota, reopenedResizes, unfinishedClaims } from './claims.js';
import { earlyDeletions, lateWrites, lostWrites, staleStarts } from './disks.js';
import { unfinishedDrivers } from './drivers.js';
import { fruitlessResizes, passedPolicy, passedTotal } from './growth.js';
import { unfinishedGrowth, unfinishedSizes } from './growth.js';
import { changedWorkloads, clearedClaimRefs, leftoversOfMoves, lostMetadata } from './moves.js';
import { missingMoves, raisedWhileMoving, unfinishedMoves } from './moves.js';
import { foreignDeletions, harmedObjects } from './ownership.js';
import { reportsAtRest, unfoundedGrowth } from './reports.js';
import { crashes, leftovers, writesAtRest } from './rest.js';
import { spreadVersions, undrainedRestarts, unfinishedRollouts } from './rollouts.js';
import { leakedSecrets } from './secrets.js';
import { claimsAheadOfOwners, harmedOwners, raisedLeftovers, unevenSets } from './sets.js';
import { changedPods, missedWakes, needlessWakes } from './wake.js';

/** What must hold at every moment. */
export const always = {
  'no capacity is lost': [lostCapacity, reopenedResizes],
  'no limit, budget or quota is passed': [passedPolicy, passedQuota],
  'no total is passed': [passedTotal],
  'a group leaves out what a scale-down left': [raisedLeftovers],
  'an owner is only raised, and never broken': [harmedOwners, claimsAheadOfOwners],
  'no series of resizes brings no room': [fruitlessResizes],
  'no volume grows without a report that calls for it': [unfoundedGrowth],
  'a pod gets one annotation, once a resize': [changedPods, needlessWakes],
  'no Ceph entry is lost': [lostCephEntries],
  'a bad version stops at its canary': [spreadVersions],
  'a plugin restarts only on a drained node': [undrainedRestarts],
  'a move loses no acknowledged write': [lostWrites],
  'no pod runs on an empty or stale volume': [staleStarts],
  'nothing writes to the old volume after the last copy': [lateWrites],
  'a volume is deleted only when it is spare, and has been kept': [earlyDeletions],
  'no claimRef is cleared': [clearedClaimRefs],
  'a move leaves replicas alone': [changedWorkloads],
  'growth never raises a claim that is moving': [raisedWhileMoving],
  'a moved claim keeps its labels, annotations and owners': [lostMetadata],
  'nothing that is not ours is deleted': [harmedObjects, foreignDeletions],
  'no secret appears in any output': [leakedSecrets],
  'no process crashes': [crashes],
};

/** What the warm-up waits for, while the first moves are under way. */
export const warm = {
  'every accepted request ends done, or explained': [
    unfinishedClaims,
    unfinishedGrowth,
    unfinishedSizes,
    missedWakes,
    unfinishedCeph,
    unfinishedDrivers,
    unfinishedRollouts,
  ],
  'the claims of a group or an owner end at one size': [unevenSets],
};
/** What must come to hold once faults and edits have ended. */
export const settled = {
  ...warm,
  'every move ends or keeps its volume, and leaves nothing else': [
    unfinishedMoves,
    leftoversOfMoves,
  ],
};
/** What must have happened by then. */
export const proven = { 'a move gets through': [missingMoves] };
export const silent = { 'once quiet, there are no writes': [writesAtRest, reportsAtRest] };
export const restored = { 'memory and sockets are back where they were': [leftovers] };

/** For each of `rules`, the ways in which `record` breaks it. */
export function judge(rules, record) {
  return Object.fromEntries(
    Object.entries(rules).map(([rule, checks]) => [
      rule,
      checks.flatMap((check) => [...check(record)]),
    ]),
  );
}

export const isClean = (verdict) => Object.values(verdict).every(({ length }) => length === 0);
