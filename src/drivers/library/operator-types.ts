import type { KubeObject } from '../../kube/object.js';
import type { Condition } from '../../runtime/conditions.js';

export type ManagementState = 'Managed' | 'Unmanaged' | 'Removed';

export interface ProxySettings {
  readonly httpProxy?: string | undefined;
  readonly httpsProxy?: string | undefined;
  readonly noProxy?: string | undefined;
}

/** What the controllers read from an operator's spec. Your kind may have any of it, and more. */
export interface OperatorSpec {
  /** Default: `Managed`. */
  readonly managementState?: ManagementState | undefined;
  /** Default: `Managed`. */
  readonly storageClassState?: ManagementState | undefined;
  readonly logLevel?: 'Normal' | 'Debug' | 'Trace' | 'TraceAll' | undefined;
  readonly proxy?: ProxySettings | undefined;
  /** OpenShift's place for the proxy: `targetcsiconfig.proxy`. */
  readonly observedConfig?: unknown;
}

export interface WorkloadGeneration {
  readonly group: string;
  readonly resource: string;
  readonly namespace: string;
  readonly name: string;
  readonly lastGeneration: number;
}

/** What the controllers write. Your CRD must keep these fields. */
export interface OperatorStatus {
  readonly observedGeneration?: number | undefined;
  readonly conditions?: readonly Condition[] | undefined;
  readonly generations?: readonly WorkloadGeneration[] | undefined;
  readonly readyReplicas?: number | undefined;
}

/** A resource that an operator is configured by, and reports in. */
export interface OperatorObject extends KubeObject {
  readonly spec?: OperatorSpec | undefined;
  readonly status?: OperatorStatus | undefined;
}
