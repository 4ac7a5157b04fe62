import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { parseArguments } from '../drivers/sync/losses/arguments.js';
import type { KubeObject } from '../kube/object.js';
import { renderGrant } from '../kube/rbac.js';
import type { ServiceAccount } from '../kube/resources.js';
import { metadataOf, ROLE_ANNOTATION } from './names.js';
import type { Settings } from './settings.js';

const STORAGE = 'storage.k8s.io';
const SNAPSHOT = 'snapshot.storage.k8s.io';
const GROUP_SNAPSHOT = 'groupsnapshot.storage.k8s.io';

const read = ['get', 'list', 'watch'];

function allow(group: string, resource: string, verbs: string[]): PolicyRule {
  return { apiGroups: [group], resources: [resource], verbs };
}

const recordEvents = allow('', 'events', ['create', 'update', 'patch']);

const provisionerRules = [
  allow('', 'persistentvolumes', [...read, 'create', 'patch', 'delete']),
  allow('', 'persistentvolumeclaims', [...read, 'update']),
  allow('', 'nodes', read),
  allow(STORAGE, 'storageclasses', read),
  allow(STORAGE, 'csinodes', read),
  allow(STORAGE, 'volumeattachments', read),
  allow(STORAGE, 'volumeattributesclasses', ['get']),
  recordEvents,
];

/** The provisioner holds a finalizer on a snapshot while it restores from it. */
const restoreRules = [
  allow(SNAPSHOT, 'volumesnapshots', [...read, 'update']),
  allow(SNAPSHOT, 'volumesnapshotcontents', ['get', 'list']),
];

const attacherRules = [
  allow('', 'persistentvolumes', [...read, 'patch']),
  allow(STORAGE, 'csinodes', read),
  allow(STORAGE, 'volumeattachments', [...read, 'patch']),
  allow(STORAGE, 'volumeattachments/status', ['patch']),
];

/** The resizer reads pods only to handle "in use" errors, which is off unless the user asks. */
function readsPods({ controller }: Settings): boolean {
  const { additionalArgs, omitArgs = [] } = controller?.sidecars?.['csi-resizer'] ?? {};
  const name = '--handle-volume-inuse-error';
  const given = parseArguments(additionalArgs).findLast(({ flag }) => flag === name);
  return given ? given.value !== 'false' : omitArgs.includes(name);
}

const podRule = allow('', 'pods', read);

const resizerRules = [
  allow('', 'persistentvolumes', [...read, 'patch']),
  allow('', 'persistentvolumeclaims', read),
  allow('', 'persistentvolumeclaims/status', ['patch']),
  allow(STORAGE, 'volumeattributesclasses', read),
  recordEvents,
];

const snapshotterRules = [
  allow(SNAPSHOT, 'volumesnapshotclasses', read),
  allow(SNAPSHOT, 'volumesnapshotcontents', [...read, 'update', 'patch']),
  allow(SNAPSHOT, 'volumesnapshotcontents/status', ['update', 'patch']),
  // It watches these by default where they exist, whatever the driver can do.
  allow(GROUP_SNAPSHOT, 'volumegroupsnapshotclasses', read),
  allow(GROUP_SNAPSHOT, 'volumegroupsnapshotcontents', [...read, 'update', 'patch']),
  allow(GROUP_SNAPSHOT, 'volumegroupsnapshotcontents/status', ['update', 'patch']),
  recordEvents,
];

/** The plugin patches its Node to lift the start-up taint, and watches attachments to stop. */
const nodeRules = [
  allow('', 'nodes', [...read, 'patch']),
  allow(STORAGE, 'csinodes', ['get']),
  allow(STORAGE, 'volumeattachments', read),
];

const readOnlyNodeRules = [allow('', 'nodes', ['get']), allow(STORAGE, 'volumeattachments', read)];

/** The chart's `disableMutation` sets this variable, so that no node can change a Node. */
function watchesTaint({ node }: Settings): boolean {
  return !node?.env?.some(
    ({ name, value }) => name === 'DISABLE_TAINT_WATCHER' && value === 'true',
  );
}

const electionRules = [
  allow('coordination.k8s.io', 'leases', [...read, 'create', 'update', 'delete']),
];

/** The driver's two service accounts, with their roles and bindings. */
export function accountsAndRoles(settings: Settings): KubeObject[] {
  const { namespace, credentials, hasSnapshots, controllerAccount, nodeAccount } = settings;
  const isShared = controllerAccount === nodeAccount;
  const ofNode = settings.node?.serviceAccount?.annotations;
  const controller = account(controllerAccount, namespace, {
    ...(isShared && ofNode),
    ...settings.controller?.serviceAccount?.annotations,
    ...(credentials?.roleArn && { [ROLE_ANNOTATION]: credentials.roleArn }),
  });
  const node = account(nodeAccount, namespace, ofNode);
  const sidecar = (name: string, rules: PolicyRule[]): KubeObject[] =>
    grant(
      controller,
      [
        ...rules,
        ...(settings.controller?.sidecars?.[`csi-${name}`]?.additionalClusterRoleRules ?? []),
      ],
      `ebs-external-${name}-role`,
      `ebs-csi-${name}-binding`,
    );
  return [
    controller,
    ...(isShared ? [] : [node]),
    ...sidecar('provisioner', [...provisionerRules, ...(hasSnapshots ? restoreRules : [])]),
    ...sidecar('attacher', attacherRules),
    ...sidecar('resizer', [...resizerRules, ...(readsPods(settings) ? [podRule] : [])]),
    ...(hasSnapshots ? sidecar('snapshotter', snapshotterRules) : []),
    ...grant(
      node,
      watchesTaint(settings) ? nodeRules : readOnlyNodeRules,
      'ebs-csi-node-role',
      'ebs-csi-node-getter-binding',
    ),
    ...grant(
      controller,
      electionRules,
      'ebs-csi-leases-role',
      'ebs-csi-leases-rolebinding',
      namespace,
    ),
  ];
}

function account(
  name: string,
  namespace: string,
  annotations: Record<string, string> = {},
): ServiceAccount {
  const isAnnotated = Object.keys(annotations).length > 0;
  return {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { ...metadataOf(name, namespace), ...(isAnnotated && { annotations }) },
  };
}

/** A role and its binding, which hold everywhere unless a namespace is given. */
function grant(
  { metadata }: ServiceAccount,
  rules: PolicyRule[],
  role: string,
  bindingName: string,
  namespace?: string,
): KubeObject[] {
  return renderGrant({ account: metadata, rules, role: metadataOf(role, namespace), bindingName });
}
