import { member, parseJson } from '../../base/json.js';
import { rolloutStatus, type RolloutStatus } from '../../drivers/rollout/schema.js';
import type { KubeObject } from '../../kube/object.js';
import type { DisabledFeature } from '../optional-kinds.js';
import { objectNames } from '../render/context.js';

export interface Trouble {
  /** One CamelCase word. */
  readonly reason: string;
  readonly message: string;
}

/** Holds a Driver's notes. ceph-csi-operator's CRD has no room for them in the status. */
export const NOTES = 'stowage.dev/driver-notes';

/** What only the operator can know about a Driver, and the commands need. */
export interface DriverNotes {
  /** Where its objects stay other than Stowage renders them, in whole sentences. */
  readonly held: readonly string[];
  readonly disabledFeatures: readonly DisabledFeature[];
  /** They degrade the Driver. They are noted only while its status cannot be stored. */
  readonly troubles: readonly Trouble[];
  /** Where a staged rollout stands. */
  readonly rollout?: RolloutStatus | undefined;
}

/** The node plugin's DaemonSet, where a new annotation does not raise the generation. */
export function notesBearerOf(
  driver: KubeObject,
  objects: readonly (KubeObject | undefined)[],
): KubeObject | undefined {
  return objects.find((it) => it?.metadata.name === objectNames(driver.metadata.name).node);
}

/** What the operator last noted, given the Driver's objects. */
export function notesOf(
  driver: KubeObject,
  objects: readonly (KubeObject | undefined)[],
): DriverNotes {
  const notes = parseJson(notesBearerOf(driver, objects)?.metadata.annotations?.[NOTES] ?? '');
  const list = (name: keyof DriverNotes): unknown[] => [member(notes, name)].flat();
  const hasMessage = (it: unknown): boolean => typeof member(it, 'message') === 'string';
  return {
    held: list('held').filter((it) => typeof it === 'string'),
    disabledFeatures: list('disabledFeatures').filter(hasMessage) as DisabledFeature[],
    troubles: list('troubles').filter(hasMessage) as Trouble[],
    rollout: rolloutStatus.safeParse(member(notes, 'rollout')).data,
  };
}
