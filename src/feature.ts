import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import type { LogLevel } from './base/logger.js';
import type { UsageSettings } from './growth/usage/source.js';
import type { DriverExplainer } from './inspect/driver/explainer.js';
import type { FeatureInstallation, InstallOptions } from './install/options.js';
import type { CustomKind } from './kube/crd.js';
import type { KubeObject } from './kube/object.js';
import type { Resource } from './kube/resource.js';
import type { ElectionSettings } from './leases/election.js';
import type { OperatorOptions } from './operator/options.js';
import type { Preview } from './preview/intents.js';

/**
 * All that the rest of Stowage knows of one name in `--controllers`. Every command loads every
 * descriptor, so each function imports its code only when it is called.
 */
export interface Feature {
  readonly name: string;
  /** The kind that users write. Without its CRD the feature does not run. */
  readonly resource: Resource;
  /** Runs only when it is named. */
  readonly isOptIn?: boolean;
  /** A built-in kind without which it cannot run, and the first Kubernetes that has it. */
  readonly prerequisite?: { readonly resource: Resource; readonly since: string };
  /** The Leases of its own elections. Their holders count as replicas, even without a member Lease. */
  readonly elections?: readonly string[];
  /** Its CRDs, and the checks of users' files. */
  kinds(): Promise<readonly CustomKind<KubeObject>[]>;
  /** Kinds that only some of its settings use. `crds` prints them, and `installation` adds them. */
  optionalKinds?(): Promise<readonly CustomKind<KubeObject>[]>;
  /** What its controllers need in all namespaces. */
  rules(): Promise<readonly PolicyRule[]>;
  controllers(context: RunContext): Promise<FeatureControllers>;
  /** What an installation needs beyond its CRDs and rules. */
  installation?(options: InstallOptions): Promise<FeatureInstallation>;
  /** For `render` and `diff`. */
  preview?(): Promise<Preview>;
  /** For `status`, `explain` and the page, if `resource` is a driver. */
  explainer?(): Promise<DriverExplainer>;
}

/** `controllers` are the leader's, under `--leader-election`. Each group has its own election, or none. */
export type FeatureControllers = Partial<Pick<OperatorOptions, 'controllers' | 'groups'>>;

export type ElectionTiming = Pick<
  ElectionSettings,
  'durationMs' | 'renewDeadlineMs' | 'retryPeriodMs'
>;

export interface RunContext {
  /** Stowage's own. */
  readonly namespace: string;
  readonly environment: Readonly<Record<string, string | undefined>>;
  readonly flags: UsageSettings & {
    readonly usageInterval: number;
    readonly moverImage?: string | undefined;
  };
  /** For an election of its own. */
  readonly electionTiming: ElectionTiming;
  /** Overrides `--log-level`; `undefined` goes back to it. */
  readonly setLogLevel: (level: LogLevel | undefined) => void;
}
