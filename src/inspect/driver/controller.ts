import { resizerLeaseName } from '../../expansion/lease-name.js';
import type { Lease } from '../../kube/resources.js';
import { isLive, renewedAtMs } from '../../leases/liveness.js';
import { step, type Step } from '../claim/finding.js';

// A driver's controller shows in the Leases of its sidecars.

type Sidecar = 'resizer' | 'attacher' | 'snapshotter' | 'provisioner';

export function leaseNamesOf(driver: string): Record<Sidecar, string> {
  const name = dashed(driver);
  return {
    resizer: resizerLeaseName(driver),
    attacher: `external-attacher-leader-${name}`,
    snapshotter: `external-snapshotter-leader-${name}`,
    provisioner: name,
  };
}

/** The CSI sidecars turn a name's dots into dashes, and other provisioners keep them. */
export function dashed(name: string): string {
  return name.replace(/[^a-zA-Z0-9]/g, '-');
}

/** A driver that was moved to another namespace leaves an old Lease behind. */
export function latestLease(
  leases: readonly Lease[] | undefined,
  nowMs: number,
): Lease | undefined {
  return (
    leases?.find((lease) => isLive(lease, nowMs)) ??
    leases?.toSorted((a, b) => renewedAtMs(b) - renewedAtMs(a))[0]
  );
}

/** @param namespace Where the controller runs, if that is known. */
export function findControllerStep(why: string, namespace: string | undefined): Step {
  return namespace
    ? step(why, 'kubectl', 'get', 'pods', '-n', namespace)
    : step(why, 'kubectl', 'get', 'deployments,statefulsets,daemonsets', '-A', '-o', 'wide');
}
