import {
  persistentVolumeClaims,
  type PersistentVolume,
  type PersistentVolumeClaim,
} from '../../kube/resources.js';
import { areBound, moveUidOf } from '../volume-marks.js';
import { hasLasted, namesClaim, type Situation } from './facts.js';
import {
  act,
  deleteClaim,
  evict,
  namesOf,
  stall,
  wait,
  type MovePlan,
  type Step,
} from './steps.js';
import { reserve } from './volume-steps.js';

const SLOW_REBIND_MS = 60_000;
const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';

/**
 * Takes a retained volume of this move from the claim that it has to the one that is wanted. Gives
 * `undefined` once they are bound.
 */
export function planRebinding(
  situation: Situation,
  volume: PersistentVolume,
  wanted: PersistentVolumeClaim,
): MovePlan | undefined {
  const { name } = wanted.metadata;
  const { claimRef } = volume.spec ?? {};
  const named = situation.claims.get(name);
  const holder = [...situation.claims.values()].find((it) => it.metadata.uid === claimRef?.uid);
  const binding = slowWait(situation, 'Binding', `The claim ${name} is not bound yet.`);

  if (holder && (holder !== named || holder.metadata.deletionTimestamp)) {
    return planRemoval(situation, holder);
  }
  if (holder?.status?.phase === 'Bound') return undefined;
  if (holder) return act(completeBinding(holder, volume)) ?? binding;
  const isReserved = claimRef?.name === name && !claimRef.uid;
  if (!named) {
    if (!isReserved) return act(reserve(volume, wanted));
    // Until the binder has seen the reservation, it would put a new claim off for 15 seconds.
    if (volume.status?.phase !== 'Available') return binding;
    return act({ type: 'create', resource: persistentVolumeClaims, object: wanted });
  }
  if (named.metadata.deletionTimestamp) return planRemoval(situation, named);
  if (named.spec?.volumeName === volume.metadata.name) {
    return isReserved ? binding : act(reserve(volume, named));
  }
  if (isOnRetainedVolume(situation, named)) return planRemoval(situation, named);
  return stall({
    reason: 'ClaimNameTaken',
    message: `Someone else has created a claim named ${name}, which is not on the volume ${volume.metadata.name} that has the data.`,
    advice: 'Save whatever was written to that claim, and delete it with its pods.',
  });
}

/**
 * The binder's two workers often collide on the volume's phase, and the claim then waits up to 15
 * seconds for the next resync. This is the write that the binder would have made next, and wakes it.
 */
function completeBinding(claim: PersistentVolumeClaim, volume: PersistentVolume): Step | undefined {
  const isHalfDone = volume.status?.phase === 'Bound' && areBound(claim, volume);
  if (!isHalfDone || claim.metadata.annotations?.[BIND_COMPLETED]) return undefined;
  const patch = { metadata: { annotations: { [BIND_COMPLETED]: 'yes' } } };
  return { type: 'patch', resource: persistentVolumeClaims, object: claim, patch };
}

/** Such a claim holds nothing that its deletion would lose. */
function isOnRetainedVolume({ move, from, to }: Situation, claim: PersistentVolumeClaim): boolean {
  return [from.volume, to.volume].some(
    (volume) =>
      volume &&
      moveUidOf(volume) === move.metadata.uid &&
      claim.spec?.volumeName === volume.metadata.name &&
      (areBound(claim, volume) || claim.status?.phase !== 'Bound'),
  );
}

function planRemoval(situation: Situation, claim: PersistentVolumeClaim): MovePlan {
  const { name, finalizers = [] } = claim.metadata;
  const users = situation.foreignPods.filter((pod) => namesClaim(pod, name));
  const cause = users.length > 0 ? `the pod ${namesOf(users)}` : finalizers.join(', ');
  return (
    act(deleteClaim(claim), ...evict(users)) ??
    slowWait(situation, 'ClaimDeleting', `The deletion of the claim ${name} waits for ${cause}.`)
  );
}

function slowWait(situation: Situation, reason: string, message: string): MovePlan {
  return wait(reason, message, { isStalled: hasLasted(situation, SLOW_REBIND_MS) });
}
