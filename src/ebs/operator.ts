import { DriverController } from '../drivers/family/controller.js';
import { volumeSnapshotClasses } from '../drivers/manifests/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { nodes, type Node } from '../kube/resources.js';
import { wakeOn } from '../runtime/source.js';
import type { Runtime } from '../runtime/runtime.js';
import { ebsDrivers, type EbsDriver } from './ebs-driver.js';
import { COUNTED_NODES, DEFAULT_NAMESPACE, DRIVER_NAME } from './names.js';
import { planEbsDriver } from './plan.js';

/** Keeps the AWS EBS driver as the EBSCSIDriver `cluster` describes it, and reports in its status. */
export class EbsOperator {
  readonly #controller: DriverController<EbsDriver>;

  constructor(runtime: Runtime) {
    const { informers } = runtime;
    const linuxNodes = informers.get(nodes, {
      labelSelector: COUNTED_NODES,
      trim: trimToIdentity,
    });
    this.#controller = new DriverController(runtime, {
      name: 'ebs',
      resource: ebsDrivers,
      driverName: () => DRIVER_NAME,
      namespaceOf,
      sources: (keys) => [
        // Only a node that comes or goes changes the count.
        wakeOn(linuxNodes, { keys, when: () => false }),
      ],
      plan: ({ spec }, { serves }) =>
        planEbsDriver({
          spec,
          nodeCount: linuxNodes.size,
          hasSnapshots: serves(volumeSnapshotClasses),
        }),
    });
  }

  /** Settles once its work has drained. */
  run(signal: AbortSignal): Promise<void> {
    return this.#controller.run(signal);
  }
}

function namespaceOf({ spec }: EbsDriver): string {
  return spec.namespace ?? DEFAULT_NAMESPACE;
}

function trimToIdentity({ metadata: { name, uid, resourceVersion } }: KubeObject): Node {
  return { metadata: { name, uid, resourceVersion } };
}
