import { ApiError } from '../kube/api-error.js';
import { resourceName, type Resource } from '../kube/resource.js';

/** The kinds that the Ceph controllers can work without, and the feature that each serves. */
const FEATURES: Readonly<Record<string, string>> = {
  CephConnection: 'Client profiles',
  ClientProfile: 'Client profiles',
  ClientProfileMapping: 'Cluster mappings',
  ClientProfileReplication: 'Replication destinations',
  NetworkPolicy: 'Network policies',
  Node: 'Replica counts that follow the number of nodes',
  OperatorConfig: 'Defaults for Drivers',
  Service: 'Liveness Services',
  ServiceAccount: 'Reports of missing service accounts',
};

/** A feature that is off, for lack of its kind or of a right to that kind. */
export interface DisabledFeature {
  readonly kind: string;
  /** Whether the cluster has the kind, so that it is a right that is missing. */
  readonly isServed: boolean;
  readonly message: string;
}

/** The objects of a kind that is off: none without its CRD, and unknown without the right. */
export function objectsDespite({ isServed }: Pick<DisabledFeature, 'isServed'>): [] | undefined {
  return isServed ? undefined : [];
}

/** Why no Driver may be changed, if that is so. */
export function whyDefaultsAreUnknown(disabled: readonly DisabledFeature[]): string | undefined {
  const configs = disabled.find((it) => it.kind === 'OperatorConfig' && !objectsDespite(it));
  return configs && `nothing is changed, since the defaults are unknown. ${configs.message}`;
}

export function isOptional({ kind }: Resource): boolean {
  return kind in FEATURES;
}

/** Quotas and admission answer 403 too, but only RBAC words it this way. */
export function isMissingPermission(error: unknown): boolean {
  return (
    error instanceof ApiError && error.code === 403 && /cannot \w+ resource/.test(error.message)
  );
}

/** @param deniedVerbs What RBAC forbids. Without them, the cluster lacks the kind. */
export function disabledFeature(resource: Resource, deniedVerbs?: string): DisabledFeature {
  const { kind } = resource;
  const cause = deniedVerbs
    ? `the operator may not ${deniedVerbs} ${resourceName(resource)}`
    : `the cluster has no CustomResourceDefinition ${resourceName(resource)}`;
  const message = `${FEATURES[kind] ?? kind} are off, because ${cause}`;
  return { kind, isServed: deniedVerbs !== undefined, message };
}
