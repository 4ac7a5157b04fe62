import type { Node, PersistentVolume } from '../../kube/resources.js';
import type { Finding } from '../kind.js';

/** For a volume that the workload's node cannot mount. */
export function whyUnreachable(volume: PersistentVolume, node: Node): Finding | undefined {
  void [volume, node];
  return undefined;
}
