import type { EnvVar } from 'kubernetes-types/core/v1.js';
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import type { Feature } from '../feature.js';
import type { UsageSourceName } from '../growth/usage/source.js';
import type { KubeObject } from '../kube/object.js';

/** The name of the Deployment and its account, and the start of every other name. */
export const NAME = 'stowage';
export const SELECTOR = { 'app.kubernetes.io/name': NAME };

export interface InstallOptions {
  readonly image: string;
  readonly namespace: string;
  readonly features: readonly Feature[];
  readonly usageSource: UsageSourceName;
  /** The owners that growth may raise: built-in rows, or `PLURAL.GROUP`. */
  readonly owners: readonly string[];
  readonly wakeKubelet: boolean;
  /** Whether ValidatingAdmissionPolicies limit the rights of waking and of the agents. */
  readonly admissionPolicies: boolean;
  readonly agent: {
    /** An existing namespace. Default: one that the installation brings. */
    readonly namespace?: string | undefined;
    readonly kubeletDir: string;
  };
  /** Follow those of `stowage run`. */
  readonly extraArgs: readonly string[];
  readonly ceph: {
    /** Where the Drivers are. */
    readonly namespace: string;
    /** Left unset, the operator refuses to move pods that run under another prefix. */
    readonly accountPrefix?: string | undefined;
    readonly crds: boolean;
    readonly accounts: boolean;
  };
  readonly moves: {
    /** The mover's. Default: the operator's, with `-mover` after its name. */
    readonly image?: string | undefined;
  };
}

/** What one feature adds to an installation, beyond its CRDs and its own role. */
export interface FeatureInstallation {
  /** Leaves the cluster's CRDs as they are. */
  readonly omitsCrds?: boolean;
  /** Objects that an uninstall must leave. */
  readonly lasting?: readonly KubeObject[];
  /** Objects that go with the operator. They are applied before its rights. */
  readonly removable?: readonly KubeObject[];
  readonly grants?: readonly RoleGrant[];
  readonly runFlags?: readonly string[];
  readonly env?: readonly EnvVar[];
}

/** A role, bound to an account in Stowage's namespace. */
export interface RoleGrant {
  readonly name: string;
  readonly rules: readonly PolicyRule[];
  /** Where the rules hold. Default: in all namespaces. */
  readonly namespace?: string;
  /** Default: the operator's. */
  readonly account?: string;
}
