import type { KubeObject } from '../../kube/object.js';
import type { AnyInformer } from '../../runtime/informer.js';
import type { Hook } from '../workloads/hooks.js';
import type { OperatorClient } from './operator-client.js';
import type { OperatorObject } from './operator-types.js';
import type { Environment } from '../manifests/render.js';

/** `T` is the operator's kind, and `Kept` that of the objects in the manifest. */
export interface ManifestControllerOptions<T extends OperatorObject, Kept extends KubeObject> {
  /** Prefixes its conditions and marks its objects: CamelCase, and unique within the operator. */
  readonly name: string;
  readonly operator: OperatorClient<T>;
  /** YAML or JSON, of one document or several. */
  readonly manifest: string | Uint8Array;
  /** `${NAMESPACE}`, and the namespace of objects that name none. */
  readonly namespace: string;
  /** Further placeholders. They win over the built-in ones. */
  readonly values?: Readonly<Record<string, string>> | undefined;
  /** Where image placeholders come from, usually `process.env`. Default: none. */
  readonly environment?: Environment | undefined;
  /** The controller runs these, waits for them, and syncs when they change. */
  readonly informers?: readonly AnyInformer[] | undefined;
  /** Run in order on each object. If one fails, nothing is applied. */
  readonly hooks?: readonly Hook<Kept, NonNullable<T['spec']>>[] | undefined;
  /**
   * Hold a finalizer, and delete the objects when the instance is `Removed` or deleted. Default:
   * they stay.
   */
  readonly removable?: boolean | undefined;
  /**
   * The CSI driver's name. With it, nothing that the driver needs to run is pruned or removed while
   * a volume, an attachment or a pod uses it. Default: no such check.
   */
  readonly driverName?: string | undefined;
  /** Take over objects that exist already, unless another driver resource owns them. */
  readonly adopt?: boolean | undefined;
}
