import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { operatorKind } from './operators.js';

/**
 * OpenShift's CRD if `STOWAGE_CLUSTER_CSI_DRIVER_CRD` names its file. Otherwise a small one that
 * is as strict about the status: it drops unknown fields, and its lists have keys.
 */
export function clusterCsiDriverKind() {
  const options = { group: 'operator.openshift.io', namespaced: false };
  const { resource, crd } = operatorKind('ClusterCSIDriver', options);
  const path = process.env.STOWAGE_CLUSTER_CSI_DRIVER_CRD;
  if (path) return { resource, crd: parse(readFileSync(path, 'utf8')) };

  const keyBy = (list, keys, alsoRequired = []) => {
    Object.assign(list, { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': keys });
    list.items.required = [...keys, ...alsoRequired];
  };
  const { status } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
  keyBy(status.properties.conditions, ['type'], ['status', 'lastTransitionTime']);
  keyBy(status.properties.generations, ['group', 'resource', 'namespace', 'name']);
  return { resource, crd };
}
