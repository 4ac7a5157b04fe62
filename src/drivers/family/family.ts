import type { Resource } from '../../kube/resource.js';
import type { Source } from '../../runtime/source.js';
import type { AdoptionRules } from '../sync/adoption-guard.js';
import type { DriverObject } from './spec.js';
import type { Workload } from '../workloads/pod-changes.js';
import type { DriverKind } from '../manifests/kinds.js';
import type { RenderedDocument } from '../manifests/render.js';

/** What a driver consists of, before the proxy, the CA bundle and the hashes are added. */
export interface DriverPlan {
  readonly documents: readonly RenderedDocument[];
  /** Parts of the manifests that hold no object. */
  readonly emptySources?: readonly string[] | undefined;
  /** Fields of the spec that have no effect, such as `values.REGION`. */
  readonly ignored?: readonly string[] | undefined;
  /** Secrets in the driver's namespace whose change rolls only the controller service. */
  readonly rollControllerOn?: readonly string[] | undefined;
  /** Secrets whose change rolls the workloads that use them. */
  readonly rollUsersOn?:
    readonly { readonly namespace: string; readonly name: string }[] | undefined;
  /** What may keep the driver from working, though the API server accepts it. */
  readonly concerns?: readonly string[] | undefined;
  /** Its tag is the driver's version. Default: the first image that is no sidecar's. */
  readonly driverImage?: string | undefined;
  /** Default: an adoption goes ahead, whatever it drops. */
  readonly adoption?: AdoptionRules | undefined;
  /** Changes each workload once the proxy, the CA bundle and the hashes are in it. */
  readonly finish?: (workload: Workload) => void;
}

/** What sets one kind of driver resource apart from another. */
export interface DriverFamily<T extends DriverObject> {
  /** For logs and metrics. */
  readonly name: string;
  readonly resource: Resource<T>;
  /** Those that it watches, and can apply. Default: `basicKinds`. */
  readonly kinds?: readonly DriverKind[];
  /** The name that its volumes carry. */
  driverName(instance: T): string;
  namespaceOf(instance: T): string;
  /** Stowage's own namespace, where rollouts are recorded. Default: the driver's. */
  readonly home?: string | undefined;
  /** Whether the spec names one version, so that it is `Progressing` until all of that is applied. */
  namesVersion?(instance: T): boolean;
  /** Whether the manifests are in `home`, where a driver that names no namespace also runs. */
  readonly defaultsToHome?: boolean;
  /** What else `plan` reads. Their keys are the instances' names. */
  readonly sources?: (keysOfAll: () => string[]) => Source[];
  /**
   * Pure, given the caches of `sources`. While it throws, nothing is applied or pruned. It is called
   * again when the cluster gains or loses one of the accepted kinds.
   */
  plan(instance: T, cluster: { serves(resource: Resource): boolean }): DriverPlan;
}
