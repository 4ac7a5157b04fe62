import { member } from '../../base/json.js';
import { nearest } from '../../base/text.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import type { ManifestDocument } from '../../kube/yaml/documents.js';
import { defineResource, type Resource } from '../../kube/resource.js';
import * as builtIn from '../../kube/resources.js';

/** A kind that a driver's manifests may hold. */
export interface DriverKind {
  readonly resource: Resource;
  readonly part: 'node' | 'controller' | 'static' | 'class';
  /** Whether the driver may stop serving its volumes without such an object. */
  readonly isNeededToRun: boolean;
  /** Such an object holds others' data, and one that someone else made is used as it is. */
  readonly isNeverDeleted: boolean;
  /** Whether a cluster may lack the kind. */
  readonly isOptional: boolean;
  /** Whether a CRD defines the kind, which then comes and goes with that. */
  readonly isCustom: boolean;
  /** Whether Stowage runs without the right to watch the kind, which older roles lack. */
  readonly toleratesForbidden: boolean;
  /** Such an object can refuse others' writes, so it is applied last and deleted first. */
  readonly isAdmission: boolean;
  /** Versions with the same fields, the preferred one first. The cluster's own is used. */
  readonly versions: readonly string[];
}

/** Whether objects of this kind, or the controllers of this part, run pods. */
export function isWorkload({ part }: Pick<DriverKind, 'part'>): boolean {
  return part === 'node' || part === 'controller';
}

function accept(resource: Resource, traits: Partial<DriverKind> = {}): DriverKind {
  const flags = {
    isNeededToRun: false,
    isNeverDeleted: false,
    isOptional: false,
    isCustom: false,
    toleratesForbidden: false,
    isAdmission: false,
  };
  return { resource, part: 'static', versions: [resource.version], ...flags, ...traits };
}

function addOn(group: string, kind: string, plural: string, namespaced = false): Resource {
  return defineResource({ group, version: 'v1', kind, plural, namespaced });
}

export const volumeSnapshotClasses = addOn(
  'snapshot.storage.k8s.io',
  'VolumeSnapshotClass',
  'volumesnapshotclasses',
);

const needed = { isNeededToRun: true };
const optional = { isOptional: true, isCustom: true };
const recent = { isOptional: true, toleratesForbidden: true };
const certificate = { ...needed, ...optional, ...recent };

function admission(kind: string, plural: string, versions = ['v1']): DriverKind {
  const resource = addOn('admissionregistration.k8s.io', kind, plural);
  return accept(resource, { ...recent, isAdmission: true, versions });
}

export const certificates = addOn('cert-manager.io', 'Certificate', 'certificates', true);

/** In the order in which to apply them: each comes after what it may refer to. */
export const driverKinds: readonly DriverKind[] = [
  accept(builtIn.namespaces, { isNeverDeleted: true }),
  accept(builtIn.customResourceDefinitions, { isNeverDeleted: true }),
  accept(addOn('scheduling.k8s.io', 'PriorityClass', 'priorityclasses'), needed),
  accept(
    addOn('security.openshift.io', 'SecurityContextConstraints', 'securitycontextconstraints'),
    { ...needed, ...optional },
  ),
  accept(builtIn.serviceAccounts, needed),
  accept(builtIn.configMaps, needed),
  accept(builtIn.clusterRoles, needed),
  accept(builtIn.roles, needed),
  accept(builtIn.clusterRoleBindings, needed),
  accept(builtIn.roleBindings, needed),
  accept(builtIn.networkPolicies, needed),
  accept(builtIn.csiDrivers, needed),
  // It may name a StatefulSet's pods, or lead to the driver's webhook or backend.
  accept(builtIn.services, needed),
  accept(builtIn.podDisruptionBudgets),
  accept(addOn('cert-manager.io', 'ClusterIssuer', 'clusterissuers'), certificate),
  accept(addOn('cert-manager.io', 'Issuer', 'issuers', true), certificate),
  accept(certificates, certificate),
  accept(builtIn.daemonSets, { ...needed, part: 'node' }),
  accept(builtIn.deployments, { ...needed, part: 'controller' }),
  accept(builtIn.statefulSets, { ...needed, part: 'controller' }),
  accept(builtIn.storageClasses, { part: 'class' }),
  // Kubernetes serves it by default only from 1.34 on.
  accept(builtIn.volumeAttributesClasses, { isOptional: true, versions: ['v1', 'v1beta1'] }),
  accept(volumeSnapshotClasses, optional),
  accept(
    addOn('groupsnapshot.storage.k8s.io', 'VolumeGroupSnapshotClass', 'volumegroupsnapshotclasses'),
    { ...optional, versions: ['v1', 'v1beta2', 'v1beta1'] },
  ),
  accept(addOn('monitoring.coreos.com', 'ServiceMonitor', 'servicemonitors', true), optional),
  accept(addOn('monitoring.coreos.com', 'PrometheusRule', 'prometheusrules', true), optional),
  accept(addOn('monitoring.coreos.com', 'PodMonitor', 'podmonitors', true), {
    ...optional,
    ...recent,
  }),
  accept(addOn('networking.k8s.io', 'Ingress', 'ingresses', true), recent),
  accept(
    defineResource({
      ...addOn('autoscaling', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers', true),
      version: 'v2',
    }),
    recent,
  ),
  admission('ValidatingAdmissionPolicy', 'validatingadmissionpolicies', ['v1', 'v1beta1']),
  admission('ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings', [
    'v1',
    'v1beta1',
  ]),
  admission('MutatingAdmissionPolicy', 'mutatingadmissionpolicies', ['v1', 'v1beta1']),
  admission('MutatingAdmissionPolicyBinding', 'mutatingadmissionpolicybindings', ['v1', 'v1beta1']),
  admission('ValidatingWebhookConfiguration', 'validatingwebhookconfigurations'),
  admission('MutatingWebhookConfiguration', 'mutatingwebhookconfigurations'),
];

/** All that a driver needs which Stowage renders itself. The others come only from charts. */
export const basicKinds = driverKinds.filter((kind) => !kind.toleratesForbidden);

/** @throws DocumentError for a kind or a version that is not accepted. */
export function kindOf({ object, placeOf }: ManifestDocument): DriverKind {
  const found = driverKinds.find(
    ({ resource }) => resource.kind.toLowerCase() === object.kind.toLowerCase(),
  );
  if (!found) {
    const meant = nearest(
      object.kind,
      driverKinds.map(({ resource }) => resource.kind),
    );
    const cure =
      object.kind === 'Secret'
        ? 'create it yourself, or let stowage import take it out'
        : member(member(object.metadata, 'annotations'), 'helm.sh/hook')
          ? 'it is a Helm hook, so remove it, or let stowage import leave it out'
          : `remove it, and apply it yourself${meant ? `, or did you mean "${meant}"?` : ''}`;
    throw new DocumentError(
      placeOf(['kind']),
      `${object.kind} is not accepted in a driver's manifests; ${cure}`,
    );
  }
  const { resource, versions } = found;
  if (resource.kind !== object.kind) {
    throw new DocumentError(placeOf(['kind']), `must be spelled ${resource.kind}`);
  }
  const accepted = versions.map((version) => defineResource({ ...resource, version }).apiVersion);
  if (!accepted.includes(object.apiVersion)) {
    throw new DocumentError(
      placeOf(['apiVersion']),
      `must be ${accepted.join(' or ')} for a ${resource.kind}`,
    );
  }
  return found;
}
