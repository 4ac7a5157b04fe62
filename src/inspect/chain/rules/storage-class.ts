import type * as kinds from '../../../kube/resources.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';

export function classProblem(
  storageClass: kinds.StorageClass,
  snapshot: StorageSnapshot,
): Problem | undefined {
  return undefined;
}
