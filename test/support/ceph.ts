import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { cephCrds } from '../../src/ceph/schema/kinds.js';
import { readDocuments } from '../../src/kube/yaml/documents.js';
import { clusterRoleBindings, clusterRoles } from '../../src/kube/resources.js';
import { uniqueName } from './cluster.js';

/** Where ceph-csi-operator's published manifests put it. */
export const CEPH_NAMESPACE = 'ceph-csi-operator-system';

const rule = (group, resources, verbs) => ({ apiGroups: [group], resources, verbs });
const ALL = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];
const RECONCILED = [
  'drivers',
  'clientprofiles',
  'clientprofilemappings',
  'clientprofilereplications',
];
const subresources = (name) => RECONCILED.map((plural) => `${plural}/${name}`);

/** Exactly what ceph-csi-operator's published manifests grant it, as `createAccount` takes it. */
const referenceRbac = {
  clusterRules: [
    rule('', ['configmaps', 'services'], ALL),
    rule('', ['nodes'], ['list', 'watch']),
    rule('apps', ['deployments', 'daemonsets'], ALL),
    rule('networking.k8s.io', ['networkpolicies'], ALL),
    rule('storage.k8s.io', ['csidrivers'], ALL),
    rule('csi.ceph.io', RECONCILED, ALL),
    rule('csi.ceph.io', subresources('status'), ['get', 'update', 'patch']),
    rule('csi.ceph.io', subresources('finalizers'), ['update']),
    rule('csi.ceph.io', ['cephconnections'], ['get', 'list', 'watch', 'update', 'delete']),
    rule('csi.ceph.io', ['operatorconfigs'], ['get', 'list', 'watch']),
    rule('authentication.k8s.io', ['tokenreviews'], ['create']),
    rule('authorization.k8s.io', ['subjectaccessreviews'], ['create']),
  ],
  rules: [
    rule('coordination.k8s.io', ['leases'], ALL),
    rule('', ['configmaps'], ALL),
    rule('', ['events'], ['create', 'patch']),
  ],
};

/** The rights of v1.0.4, less those to the resources that `without` names. */
export function releasedRbac(without = []) {
  const lacking = ['networkpolicies', 'clientprofilereplications', ...without];
  const has = (name) => !lacking.includes(name) && !lacking.includes(name.split('/')[0]);
  const clusterRules = [
    ...referenceRbac.clusterRules,
    rule('cbt.storage.k8s.io', ['snapshotmetadataservices'], ['get', 'list', 'watch']),
  ]
    .map((each) => ({ ...each, resources: each.resources.filter(has) }))
    .filter(({ resources }) => resources.length > 0);
  return { ...referenceRbac, clusterRules };
}

/** Like the CRDs of v1.0.4: five kinds, none with room for a status. */
export const releasedCrds = cephCrds
  .filter(({ spec }) => spec.names.kind !== 'ClientProfileReplication')
  .map((crd) => {
    const copy = structuredClone(crd);
    const [version] = copy.spec.versions;
    version.schema.openAPIV3Schema.properties.status = { type: 'object' };
    delete version.additionalPrinterColumns;
    return copy;
  });

/** Grants an account these verbs on a kind, and resolves to a function that takes them back. */
export async function grant({ client }, account, { group, plural }, verbs = ALL) {
  const metadata = { name: uniqueName('grant') };
  await client.create(clusterRoles, { metadata, rules: [rule(group, [plural], verbs)] });
  await client.create(clusterRoleBindings, {
    metadata,
    roleRef: { apiGroup: clusterRoles.group, kind: clusterRoles.kind, name: metadata.name },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
  return () => client.delete(clusterRoleBindings, metadata);
}

/** An account with exactly the main branch's rights. Its namespace is created if need be. */
export function createCephAccount(
  cluster,
  { namespace = CEPH_NAMESPACE, name = 'ceph-csi-operator-controller-manager' } = {},
) {
  return cluster.controlPlane.createAccount({ namespace, name, ...referenceRbac });
}

/** Installs Stowage's Ceph CRDs, or the given ones, and waits until they are served. */
export function installCephCrds(cluster, crds = cephCrds) {
  return Promise.all(crds.map((crd) => cluster.installCrds(crd)));
}

const crdFolder =
  process.env.STOWAGE_CEPH_CRDS ??
  fileURLToPath(new URL('../../../shared/ceph/crds', import.meta.url));

/** ceph-csi-operator's own CRDs. Without them the test of this `context` is skipped. */
export function requireReferenceCrds(context) {
  if (!existsSync(crdFolder)) {
    context.skip("set STOWAGE_CEPH_CRDS to ceph-csi-operator's folder config/crd/bases");
  }
  return readCrds(crdFolder);
}

export function readCrds(folder) {
  return readdirSync(folder)
    .filter((name) => name.endsWith('.yaml'))
    .flatMap((name) => readDocuments(readFileSync(`${folder}/${name}`), name))
    .map(({ object }) => object);
}

/** The path of the real ceph-csi-operator. Without one the test of this `context` is skipped. */
export function requireCephOperator(context) {
  const path = process.env.STOWAGE_PEER_CEPH;
  if (!path) context.skip('set STOWAGE_PEER_CEPH to the path of a ceph-csi-operator program');
  return path;
}
