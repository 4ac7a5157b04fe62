import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { readDocuments } from '../../src/kube/yaml/documents.js';
import { CEPH_NAMESPACE } from './ceph.js';

const folder = new URL('../fixtures/ceph/', import.meta.url);

export const caseNames = readdirSync(folder, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => name);

/** One recording of ceph-csi-operator, as if it had been made in `namespace`. */
export function readCase(name, namespace = CEPH_NAMESPACE) {
  const read = (file, fallback) => {
    const path = new URL(`${name}/${file}`, folder);
    if (fallback !== undefined && !existsSync(path)) return fallback;
    return readFileSync(path, 'utf8').replaceAll(CEPH_NAMESPACE, namespace);
  };
  return {
    applied: [read('input.yaml'), read('then.yaml', '')].map((text) => readDocuments(text, name)),
    deleted: readDocuments(read('delete.yaml', ''), name),
    objects: JSON.parse(read('expected.json')).map(comparable),
    statuses: JSON.parse(read('status.json', '[]')),
  };
}

const omit = (object, ...keys) =>
  Object.fromEntries(Object.entries(object ?? {}).filter(([key]) => !keys.includes(key)));

export const sortedBy = (items, keyOf) => [...items].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));

/** An object without what the API server assigns, and with the orders that mean nothing fixed. */
export function comparable(object) {
  const result = omit(object, 'status');
  const assigned = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'];
  const { annotations = {}, ownerReferences, ...metadata } = omit(object.metadata, ...assigned);
  const kept = Object.entries(annotations).filter(
    ([key]) => !/^(stowage\.dev\/|deprecated\.daemonset\.template\.generation$)/.test(key),
  );
  if (kept.length > 0) metadata.annotations = Object.fromEntries(kept);
  if (ownerReferences) {
    const owners = ownerReferences.map((owner) => omit(owner, 'uid'));
    metadata.ownerReferences = sortedBy(owners, ({ kind, name }) => `${kind} ${name}`);
  }
  result.metadata = metadata;
  // Before Kubernetes 1.34 a pod template has this as null.
  const { template } = object.spec ?? {};
  if (template) {
    const metadata = omit(template.metadata, 'creationTimestamp');
    result.spec = { ...object.spec, template: { ...template, metadata } };
  }
  // The recorded Services lack a selector by mistake.
  if (object.kind === 'Service') {
    result.spec = omit(object.spec, 'clusterIP', 'clusterIPs', 'selector');
  }
  if (object.data?.['config.json']) {
    const entries = sortedBy(JSON.parse(object.data['config.json']), (entry) => entry.clusterID);
    result.data = { ...object.data, 'config.json': JSON.stringify(entries) };
  }
  return result;
}
