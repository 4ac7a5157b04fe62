import { isRecord, member, omit, parseJson } from '../base/json.js';
import { LAST_APPLIED, type KubeObject } from '../kube/object.js';

/**
 * The spec after `kubectl apply`, which removes only the fields that it has set itself. One that was
 * added with `kubectl patch`, such as `rollout`, stays. Pure.
 */
export function specAfterApply(given: KubeObject, live: KubeObject | undefined): unknown {
  const [wanted, present] = [member(given, 'spec'), member(live, 'spec')];
  const applied = member(parseJson(live?.metadata.annotations?.[LAST_APPLIED] ?? ''), 'spec');
  if (!isRecord(wanted) || !isRecord(present) || !isRecord(applied)) return wanted;
  return { ...omit(present, Object.keys(applied)), ...wanted };
}
