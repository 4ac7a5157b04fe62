import { UserError } from '../base/errors.js';
import { nearest } from '../base/text.js';
import { classesAt } from '../expansion/modify/class-version.js';
import type { Resource } from '../kube/resource.js';
import {
  persistentVolumes,
  type PersistentVolumeClaim,
  type VolumeAttributesClass,
} from '../kube/resources.js';
import type { Goal } from './plan.js';
import { findIfAllowed, inBatches, listIfAllowed, type Scope } from './scope.js';
import { nameClaims, warning, type Remark } from './work.js';

const PROVISIONER = 'volume.kubernetes.io/storage-provisioner';

export const NEEDS_CLASSES =
  'classes need Kubernetes 1.34, or 1.31 to 1.33 with the feature gate VolumeAttributesClass and storage.k8s.io/v1beta1 enabled';

/** @throws UserError unless the class exists and is for the driver of each claim. */
export async function checkAttributesClass(
  scope: Scope,
  name: string | undefined,
  goals: readonly Goal[],
): Promise<Remark[]> {
  if (name === undefined) return [];
  const found = await readClass(scope, name);
  if (!found) {
    const text = `You may not read VolumeAttributesClasses, so it is unknown whether ${name} exists and is for the right driver.`;
    return [warning(text)];
  }
  const unknown: Goal[] = [];
  const drivers = inBatches(
    goals.filter(({ attributesClass }) => attributesClass),
    async (goal) => ({ goal, driver: await driverOf(scope, goal.claim) }),
  );
  for await (const { goal, driver } of drivers) {
    if (driver === undefined) unknown.push(goal);
    else if (driver !== found.driverName) {
      throw new UserError(
        `the VolumeAttributesClass ${name} is for the driver ${found.driverName}, but ${nameClaims([goal])} belongs to ${driver}: name a class of that driver`,
      );
    }
  }
  const text = `The volume of ${nameClaims(unknown)} cannot be read, so it is unknown whether its driver is ${found.driverName}.`;
  return unknown.length > 0 ? [warning(text)] : [];
}

/** Undefined if the caller may not read it. */
async function readClass(scope: Scope, name: string): Promise<VolumeAttributesClass | undefined> {
  const classes = await servedClasses(scope);
  const found = await findIfAllowed(scope, classes, name);
  if (found) return found === 'Forbidden' ? undefined : found;
  const names = (await listIfAllowed(scope, classes))?.map(({ metadata }) => metadata.name);
  const near = nearest(name, names ?? []);
  const cure = near ? `did you mean ${near}?` : 'create it, or name another';
  throw new UserError(`there is no VolumeAttributesClass ${name}: ${cure}`);
}

/** Discovery tells this to a caller who has no right on the kind. */
async function servedClasses({ client, signal }: Scope): Promise<Resource<VolumeAttributesClass>> {
  for (const classes of [classesAt('v1'), classesAt('v1beta1')]) {
    if (await client.serves(classes, { signal })) return classes;
  }
  throw new UserError(`this cluster has no VolumeAttributesClasses: ${NEEDS_CLASSES}`);
}

async function driverOf(
  scope: Scope,
  { metadata, spec }: PersistentVolumeClaim,
): Promise<string | undefined> {
  const volume = await findIfAllowed(scope, persistentVolumes, spec?.volumeName ?? '');
  if (volume === 'Forbidden' || !volume) return metadata.annotations?.[PROVISIONER];
  if (volume.spec?.csi) return volume.spec.csi.driver;
  throw new UserError(
    `pvc/${metadata.name} cannot have a VolumeAttributesClass, because its volume is not a CSI volume`,
  );
}
