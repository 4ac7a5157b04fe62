import type { ControllerName } from '../cli/controllers.js';
import type { UsageSourceName } from '../cli/usage-flags.js';

/** The name of the Deployment and its account, and the start of every other name. */
export const NAME = 'stowage';
/** The account whose tokens nodes get to see. */
export const KUBELET_READER = 'stowage-kubelet-reader';
export const SELECTOR = { 'app.kubernetes.io/name': NAME };

export interface InstallOptions {
  readonly image: string;
  readonly namespace: string;
  readonly controllers: readonly ControllerName[];
  readonly usageSource: UsageSourceName;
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
}
