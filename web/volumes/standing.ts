import type { VolumeView } from '../../src/inspect/views.js';
import { severityTone, type Tone } from '../format.js';

/** The states that the table can be filtered by, with how they are shown. */
export const STATES = {
  action: 'Needs action',
  resizing: 'Resizing',
  modifying: 'Changing class',
  moving: 'Moving',
  pending: 'Pending',
  terminating: 'Terminating',
  lost: 'Lost',
  unmounted: 'Not mounted',
  unmeasured: 'Not measured',
  ok: 'OK',
} as const;

type State = keyof typeof STATES;

/** What the claim is doing, whether or not it needs action. */
function activityOf(volume: VolumeView): Exclude<State, 'action'> {
  const { phase, resizingSince, state, isMounted, sizeBytes } = volume;
  if (volume.move !== undefined && !volume.needsAction) return 'moving';
  if (phase === 'Terminating') return 'terminating';
  if (phase === 'Lost') return 'lost';
  if (phase !== 'Bound') return 'pending';
  if (resizingSince !== undefined) return 'resizing';
  if (volume.attributesClassChange) return 'modifying';
  if (state === 'Resizing') return 'resizing';
  if (sizeBytes !== undefined) return 'ok';
  return isMounted === false ? 'unmounted' : 'unmeasured';
}

export function isInState(volume: VolumeView, state: string): boolean {
  if (state === 'action') return volume.needsAction;
  if (state === 'moving') return volume.move !== undefined;
  return activityOf(volume) === state && !(state === 'ok' && volume.needsAction);
}

/** A volume is green only if it is measured, its pods were read, and it needs nothing. */
export function standingOf(volume: VolumeView): { text: string; tone: Tone } {
  const activity = activityOf(volume);
  if (volume.needsAction) {
    const isPhase = activity === 'terminating' || activity === 'lost';
    return { text: isPhase ? volume.phase : volume.reason, tone: severityTone(volume.severity) };
  }
  if (activity === 'ok' && volume.isMounted === undefined)
    return { text: 'Pods unread', tone: 'plain' };
  const tones: Partial<Record<State, Tone>> = {
    ok: 'good',
    resizing: 'busy',
    modifying: 'busy',
    moving: 'busy',
  };
  return { text: STATES[activity], tone: tones[activity] ?? 'plain' };
}

/** Why a volume has no figures: in a few words, and as a sentence. */
export function whyNoFigures({ capacityBytes, phase, isMounted }: VolumeView): [string, string] {
  if (phase === 'Lost') return ['no volume', 'Its volume is lost, so there is nothing to measure.'];
  if (phase === 'Pending' || capacityBytes === 0)
    return ['no volume', 'The claim is not bound to a volume, so there is nothing to measure.'];
  if (isMounted === false)
    return ['no figures', 'No pod mounts the volume, and only a mounted volume is measured.'];
  return ['no figures', 'There is no measurement of the volume.'];
}
