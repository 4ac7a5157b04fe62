import type * as kinds from '../../../kube/resources.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';

export function schedulingProblem(pod: kinds.Pod, snapshot: StorageSnapshot): Problem | undefined {
  return undefined;
}
