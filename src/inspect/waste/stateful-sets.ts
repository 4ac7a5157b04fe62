import { indexBy } from '../../base/groups.js';
import { isLeftByScaleDown, stemsOfClaim, stemsOfSet } from '../../growth/stateful-sets/plan.js';
import { stemOf } from '../../growth/stateful-sets/plan.js';
import type { PersistentVolumeClaim, StatefulSet } from '../../kube/resources.js';
import type { StorageSnapshot } from '../chain/snapshot.js';
import { userOf, type User } from './users.js';

/** The sets whose claim templates give this claim's name. Names with dashes may fit several. */
export function setsNaming(
  claim: PersistentVolumeClaim,
  snapshot: StorageSnapshot,
): readonly StatefulSet[] {
  return stemsOfClaim(claim).flatMap((stem) => snapshot.index(setsByStem).get(stem) ?? []);
}

export function setAsUser(set: StatefulSet, claim: PersistentVolumeClaim): User {
  return { ...userOf('StatefulSet', set), wantsPods: !isLeftByScaleDown(claim, [set]) };
}

export function ordinalsEvidence({ metadata, spec }: StatefulSet): string {
  const [first, replicas] = [spec?.ordinals?.start ?? 0, spec?.replicas ?? 1];
  const ordinals =
    replicas === 1
      ? `only the ordinal ${first}`
      : `the ordinals ${first} to ${first + replicas - 1}`;
  return `The StatefulSet ${metadata.name} has ${ordinals}. A replica with this claim's ordinal would get the claim back, with its data.`;
}

/** A set names its claims `TEMPLATE-SET-N`, and gives them its selector's labels. */
export function looksMadeBySet({ metadata }: PersistentVolumeClaim): boolean {
  return metadata.labels !== undefined && /.-./.test(stemOf(metadata.name) ?? '');
}

function setsByStem({ seen }: StorageSnapshot): Map<string, StatefulSet[]> {
  return indexBy(seen.statefulSets.list(), stemsOfSet);
}
