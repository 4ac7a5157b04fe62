import type { DriverSpec, DriverStatus } from '../../drivers/family/spec.js';
import type { RolloutSpec, RolloutStatus } from '../../drivers/rollout/schema.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import type { KubeObject } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import type { Condition } from '../../runtime/conditions.js';
import type { GapReader } from '../reader.js';

export type DriverResource = KubeObject & {
  readonly spec?: Pick<DriverSpec, 'managementState' | 'rollout'> | undefined;
  readonly status?: DriverStatus | undefined;
};

/** How one kind of driver differs for `status`, `explain` and the page. Only `read` makes requests. */
export interface DriverExplainer {
  readonly resource: Resource;
  /** Ends the sentence "Check that an operator runs with". */
  readonly runsWith: string;
  /** The name that its volumes carry. Default: the one in its status, or its own. */
  readonly driverName?: string;
  /** Whether an operator may serve it that has neither a Lease nor Stowage's labels. */
  readonly hasOtherOperators?: boolean;
  /** Default: Stowage's labels of ownership name it. */
  owns?(driver: DriverResource, workload: Workload): boolean;
  /** Default: the one in its status. */
  versionOf?(workloads: readonly Workload[]): string | undefined;
  /** For a kind that may work without a status. */
  inferConditions?(driver: DriverResource, workloads: readonly Workload[]): readonly Condition[];
  /** Default: `spec.rollout` and `status.rollout`. */
  rolloutOf?(
    driver: DriverResource,
    workloads: readonly Workload[],
  ): { spec?: RolloutSpec | undefined; status?: RolloutStatus | undefined; mistake?: string };
  /** Ends the sentence "To stage its rollouts, set". */
  readonly stagedBy?: string;
  /** Further lines of the explanation. */
  detailsOf?(driver: DriverResource, workloads: readonly Workload[]): string[];
  read?(reader: GapReader, driver: DriverResource): Promise<DriverFindings>;
}

/** What an explanation learns from the other objects that a driver depends on. */
export interface DriverFindings {
  readonly details: readonly string[];
  /** These two count only for a driver without a status. */
  readonly troubles: readonly { readonly reason: string; readonly message: string }[];
  readonly ignoredSettings: readonly string[];
}
