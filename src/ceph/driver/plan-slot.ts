import type { OwnerReference } from 'kubernetes-types/meta/v1.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { DaemonSet, Deployment } from '../../kube/resources.js';
import type { Slot } from '../render/driver.js';
import { cephDrivers } from '../resources.js';
import type { Trouble } from './notes.js';

export type CephWorkload = DaemonSet | Deployment;

/** What becomes of one object. `live` is what the decision rests on, and so guards the write. */
export type DriverStep = { readonly slot: Slot } & (
  | {
      readonly action: 'apply';
      readonly live: KubeObject | undefined;
      readonly desired: KubeObject;
      readonly exclusive: readonly string[];
      readonly tolerated: readonly (readonly string[])[];
      /** If set, these must first replace the live ones, which name an earlier Driver of this name. */
      readonly ownerReferences?: OwnerReference[] | undefined;
    }
  /** `claim` takes over a CSIDriver whose Driver is gone. */
  | { readonly action: 'prune' | 'claim'; readonly live: KubeObject }
  /** What exists stays as it is. That degrades the Driver on `refuse`, and does no harm on `leave`. */
  | ({ readonly action: 'refuse' | 'leave' } & Trouble)
  /** The object could not be read. */
  | { readonly action: 'fail'; readonly error: unknown }
);

const EXCLUSIVE: Readonly<Record<string, readonly string[]>> = {
  CSIDriver: [],
  ConfigMap: ['data'],
};
const ALLOCATED = ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy'];

/** Ceph's rules of ownership for one of a Driver's objects, given what exists under its name. */
export function planSlot(
  slot: Slot,
  live: KubeObject | undefined,
  driver: KubeObject,
): DriverStep | undefined {
  const { resource, object, problem } = slot;
  const title = titleOf(slot);
  const refuse = (reason: string, why: string): DriverStep => ({
    action: 'refuse',
    slot,
    reason,
    message: `${title} is not written: ${why}`,
  });
  if (problem) return refuse('InvalidSetting', problem);

  const owners = live?.metadata.ownerReferences ?? [];
  const rival = owners.find((owner) => owner.controller && !isNamesake(owner, driver));
  if (!object) {
    if (!live || live.metadata.deletionTimestamp) return undefined;
    if (isOwnedBy(live, driver) && !rival) return { action: 'prune', slot, live };
    const message = `${title} has a name that this Driver would use, but is not its own; it is left alone`;
    return { action: 'leave', slot, reason: 'NameInUse', message };
  }
  if (rival && resource.namespaced) {
    const cure = 'delete that object, or give the Driver another prefix';
    return refuse('NameInUse', `it belongs to ${rival.kind} ${rival.name}; ${cure}`);
  }
  if (!resource.namespaced && live?.metadata.deletionTimestamp) {
    const finalizers = live.metadata.finalizers?.join(', ') ?? '';
    const cure = 'it is created again once it is gone';
    return refuse('Terminating', `its deletion waits for the finalizer ${finalizers}; ${cure}`);
  }
  const move = accountMove(slot, live);
  if (move) return refuse('ServiceAccountPrefixMissing', move);

  const current = owners.filter((it) => !isNamesake(it, driver) || it.uid === driver.metadata.uid);
  return {
    action: 'apply',
    slot,
    live,
    desired: object,
    exclusive: EXCLUSIVE[resource.kind] ?? ['spec'],
    tolerated: resource.kind === 'Service' ? ALLOCATED.map((field) => ['spec', field]) : [],
    ownerReferences: current.length < owners.length ? current : undefined,
  };
}

/** Such as `DaemonSet ceph/rbd.csi.ceph.com-nodeplugin`. */
export function titleOf({ resource, ref }: Slot): string {
  return `${resource.kind} ${keyOf(ref)}`;
}

/** Whether the owner is this Driver, or an earlier one of its name. */
export function isNamesake(
  { apiVersion, kind, name }: OwnerReference,
  driver: KubeObject,
): boolean {
  return (
    apiVersion.startsWith('csi.ceph.io/') &&
    kind === cephDrivers.kind &&
    name === driver.metadata.name
  );
}

export function isOwnedBy(object: KubeObject | undefined, owner: KubeObject): boolean {
  return object?.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function isWorkload(object: KubeObject | undefined): object is CephWorkload {
  return object?.kind === 'DaemonSet' || object?.kind === 'Deployment';
}

export function accountOf(object: KubeObject | undefined): string | undefined {
  return isWorkload(object) ? object.spec?.template.spec?.serviceAccountName : undefined;
}

/** The prefix that a workload's service account would lose by moving to `account`, if any. */
export function droppedPrefix(
  account: string | undefined,
  live: KubeObject | undefined,
): string | undefined {
  const present = accountOf(live);
  return account && present !== account && present?.endsWith(account)
    ? present.slice(0, -account.length)
    : undefined;
}

/** Pods under an account that does not exist never start, and their volumes cannot be mounted. */
function accountMove(
  { assumedAccount = '' }: Slot,
  live: KubeObject | undefined,
): string | undefined {
  const prefix = droppedPrefix(assumedAccount, live);
  return (
    prefix &&
    `its pods would move from the service account ${prefix}${assumedAccount} to ${assumedAccount}, because CSI_SERVICE_ACCOUNT_PREFIX is not set; set it to "${prefix}", or to "" if the move is meant`
  );
}
