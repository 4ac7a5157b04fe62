import { jsonEqual, member, omit } from '../../base/json.js';
import type { KubeObject } from '../../kube/object.js';
import { isDefaultClass } from '../sync/default-class.js';
import { staged } from './marks.js';
import { isBackward, isForward, type Phase } from './view.js';

/** Decides how much of a new version may be written yet. */
export interface Gate {
  /** What to write in the place of `desired`, or `undefined` to leave the object as it is. */
  admit(desired: KubeObject, live: KubeObject | undefined): KubeObject | undefined;
  /** The last good version may still need what the new one has dropped. */
  readonly holdsRemovals: boolean;
}

/** The content of the last good version's objects, by `titleOf`. */
export type SavedObjects = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

/** The members that a rollback restores. These kinds are what a node's pod is made of, or runs with. */
const NODE_MEMBERS: Readonly<Record<string, readonly string[]>> = {
  DaemonSet: ['spec'],
  ConfigMap: ['data', 'binaryData'],
  Role: ['rules'],
  ClusterRole: ['rules', 'aggregationRule'],
  RoleBinding: ['roleRef', 'subjects'],
  ClusterRoleBinding: ['roleRef', 'subjects'],
  NetworkPolicy: ['spec'],
  CSIDriver: ['spec'],
  ServiceAccount: [],
};
const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

export const isController = ({ kind }: KubeObject): boolean =>
  kind === 'Deployment' || kind === 'StatefulSet';

const titleOf = ({ kind = '', metadata }: KubeObject): string =>
  `${kind} ${metadata.namespace ?? ''}/${metadata.name}`;

const membersOf = (object: KubeObject): readonly string[] =>
  isController(object) ? ['spec'] : (NODE_MEMBERS[object.kind ?? ''] ?? []);

export function saveObjects(live: readonly KubeObject[]): SavedObjects {
  const entries = live.flatMap((object) => {
    // The controller manager fills in an aggregated role's rules.
    const names = member(object, 'aggregationRule') ? ['aggregationRule'] : membersOf(object);
    const content = names.map((name) => [name, withoutOthersFields(member(object, name))] as const);
    return names.length > 0 ? [[titleOf(object), Object.fromEntries(content)] as const] : [];
  });
  return Object.fromEntries(entries);
}

/** If a rollback wrote these, the next version would remove them, and so restart or scale the pods. */
function withoutOthersFields(spec: unknown): unknown {
  const template = member(spec, 'template') as KubeObject | undefined;
  if (!template) return spec;
  const annotations = omit(template.metadata.annotations, [RESTARTED_AT]);
  return {
    ...omit(spec as Record<string, unknown>, ['replicas']),
    template: { ...template, metadata: { ...template.metadata, annotations } },
  };
}

export function gateOf(phase: Phase, saved: SavedObjects): Gate {
  const admit: Gate['admit'] = (desired, live) => {
    const before = saved[titleOf(desired)];
    const isOfNodes = (desired.kind ?? '') in NODE_MEMBERS;
    if (phase === 'Complete') return desired;
    // It would stay the default after a rollback.
    if (!live && desired.kind === 'StorageClass' && isDefaultClass(desired)) return undefined;
    if (isForward(phase) && (isOfNodes || phase !== 'Canary')) return widened(desired, before);
    if (before && (isBackward(phase) || !live)) return restored(desired, before);
    if (live) return undefined;
    // It may have been deleted, but a workload that the last good version lacked is new.
    const isWorkload = desired.kind === 'DaemonSet' || isController(desired);
    return isWorkload && phase !== 'Pending' ? undefined : desired;
  };
  return { admit, holdsRemovals: phase !== 'Complete' };
}

function restored(desired: KubeObject, before: SavedObjects[string]): KubeObject {
  const replicas = member(member(desired, 'spec'), 'replicas');
  const scaled = replicas !== undefined && { spec: { ...(before.spec as object), replicas } };
  const { metadata } = desired;
  return staged({ ...omit({ ...desired }, membersOf(desired)), metadata, ...before, ...scaled });
}

/** Old and new pods run side by side, so a role or a binding grants what either version's does. */
function widened(desired: KubeObject, before: SavedObjects[string] | undefined): KubeObject {
  const name = desired.kind?.endsWith('Role') ? 'rules' : 'subjects';
  const [wanted = [], earlier] = [member(desired, name), before?.[name]];
  if (!Array.isArray(wanted) || !Array.isArray(earlier) || member(desired, 'aggregationRule'))
    return desired;
  if (!jsonEqual(member(desired, 'roleRef'), before?.roleRef)) return desired;
  const [now, then]: [unknown[], unknown[]] = [wanted, earlier];
  const dropped = then.filter((old) => !now.some((it) => jsonEqual(it, old)));
  return dropped.length > 0 ? { ...desired, [name]: [...now, ...dropped] } : desired;
}
