import { inTreeDrivers } from '../../../../claims/in-tree.js';
import { keyOf } from '../../../../kube/object.js';
import type * as kinds from '../../../../kube/resources.js';
import { isLive } from '../../../../leases/liveness.js';
import type { Step } from '../../../claim/finding.js';
import { findControllerStep, latestLease, leaseNamesOf } from '../../../driver/controller.js';
import { driversOn } from '../../../driver/node-plugin.js';
import { PROVISIONED_BY } from '../../driver-name.js';
import type { StorageSnapshot } from '../../snapshot.js';

/** The provisioner of a class whose volumes are made by hand. */
export const NO_PROVISIONER = 'kubernetes.io/no-provisioner';

/** Kubernetes hands the claims of these in-tree provisioners to CSI drivers. */
const successors = new Map([
  ['kubernetes.io/aws-ebs', inTreeDrivers.awsElasticBlockStore],
  ['kubernetes.io/azure-disk', inTreeDrivers.azureDisk],
  ['kubernetes.io/azure-file', inTreeDrivers.azureFile],
  ['kubernetes.io/cinder', inTreeDrivers.cinder],
  ['kubernetes.io/gce-pd', inTreeDrivers.gcePersistentDisk],
  ['kubernetes.io/portworx-volume', inTreeDrivers.portworxVolume],
  ['kubernetes.io/vsphere-volume', inTreeDrivers.vsphereVolume],
]);

/** What the cluster shows of a provisioner. */
export interface Provisioner {
  readonly name: string;
  /** `Unknown` if it leaves traces but has no Lease, or if they could not be read. */
  readonly state: 'Running' | 'Down' | 'Absent' | 'Unknown';
  /** The sentence on which `state` rests. */
  readonly evidence: string;
  /** Where its controller runs, or ran. */
  readonly namespace?: string | undefined;
}

export function provisionerNamed(given: string, snapshot: StorageSnapshot): Provisioner {
  const name = successors.get(given) ?? given;
  const known = snapshot.index(knownProvisioners);
  const provisioner = known.get(name) ?? lookFor(name, snapshot);
  known.set(name, provisioner);
  return provisioner;
}

/** Who made the volume, and so is to delete it. */
export function makerOf({ metadata }: kinds.PersistentVolume): string | undefined {
  const name = metadata.annotations?.[PROVISIONED_BY];
  return name && (successors.get(name) ?? name);
}

export function controllerStep({ name, namespace }: Provisioner): Step {
  const why = `Find the controller of ${name}, see whether it runs, and read its log`;
  return findControllerStep(why, namespace);
}

function lookFor(name: string, snapshot: StorageSnapshot): Provisioner {
  const { csiDrivers, csiNodes, leases, volumes, deployments } = snapshot.seen;
  const lease = latestLease(snapshot.leasesNamed(leaseNamesOf(name).provisioner), snapshot.nowMs);
  if (lease && isLive(lease, snapshot.nowMs)) {
    const evidence = `${lease.spec?.holderIdentity ?? ''} holds its Lease ${keyOf(lease)}.`;
    return { name, state: 'Running', evidence, namespace: lease.metadata.namespace };
  }
  const deployment = deploymentOf(name, snapshot);
  const namespace = (lease ?? deployment)?.metadata.namespace;
  const isShown = Boolean(deployment) || snapshot.index(traces).has(name);
  const places = [csiDrivers, csiNodes, leases, volumes, ...(isCsiName(name) ? [] : [deployments])];
  if (!isShown && places.every((it) => it.covers())) {
    const evidence = `No CSIDriver, CSINode, live Lease or provisioned volume has the name ${name}.`;
    return { name, state: 'Absent', evidence, namespace };
  }
  if (!leases.covers()) return { name, state: 'Unknown', evidence: 'Its Lease could not be read.' };
  if (lease) {
    return {
      name,
      state: 'Down',
      evidence: `Nobody renews its Lease ${keyOf(lease)}.`,
      namespace,
    };
  }
  const evidence = 'It has no Lease: its controller never ran, or runs without leader election.';
  return { name, state: 'Unknown', evidence, namespace };
}

/** A CSI driver's name has no slash. */
export function isCsiName(name: string): boolean {
  return !name.includes('/');
}

/** Until its first volume, `rancher.io/local-path` shows only as `local-path-provisioner`. */
function deploymentOf(name: string, { seen }: StorageSnapshot): kinds.Deployment | undefined {
  const word = isCsiName(name) ? undefined : name.split('/').at(-1);
  if (!word) return undefined;
  return seen.deployments
    .list()
    .find(({ metadata }) => metadata.name.includes(word) && metadata.name.includes('provisioner'));
}

function traces({ seen }: StorageSnapshot): Set<string | undefined> {
  return new Set([
    ...seen.csiDrivers.list().map(({ metadata }) => metadata.name),
    ...seen.csiNodes.list().flatMap(driversOn),
    ...seen.volumes.list().map(makerOf),
  ]);
}

function knownProvisioners(): Map<string, Provisioner> {
  return new Map();
}
