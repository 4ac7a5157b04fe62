import { timestamp } from '../../base/clock.js';
import { classFieldsOf } from '../../expansion/modify/fields.js';
import { modifyPhaseOf, modifyStartOf } from '../../expansion/modify/phase.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import type { AttributesClassChangeView } from '../views.js';
import { writtenAtMs } from './resizer.js';

/** The claim's change of VolumeAttributesClass, unless it is at rest. */
export function classChangeOf(claim: PersistentVolumeClaim): AttributesClassChangeView | undefined {
  const phase = modifyPhaseOf(claim);
  if (!phase) return undefined;
  const { wanted, current, target } = classFieldsOf(claim);
  const isBegun = phase === 'Modifying' || phase === 'Failing';
  const times = [
    modifyStartOf(claim),
    writtenAtMs(claim, 'spec', 'volumeAttributesClassName'),
  ].filter((atMs) => atMs !== undefined);
  return {
    phase,
    from: current,
    to: (isBegun ? target : undefined) ?? wanted ?? '',
    since: times.length > 0 ? timestamp(Math.min(...times)) : undefined,
  };
}
