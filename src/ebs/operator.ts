import { DriverController } from '../drivers/family/controller.js';
import { volumeSnapshotClasses } from '../drivers/manifests/kinds.js';
import { nodes, type Node } from '../kube/resources.js';
import { matchesSelector, parseSelector } from '../kube/selectors.js';
import { trimNode } from '../runtime/nodes.js';
import { wakeOn } from '../runtime/source.js';
import type { Runtime } from '../runtime/runtime.js';
import { ebsDrivers, type EbsDriver } from './ebs-driver.js';
import { COUNTED_NODES, DEFAULT_NAMESPACE, DRIVER_NAME } from './names.js';
import { planEbsDriver } from './plan.js';

const countedNodes = parseSelector(COUNTED_NODES);

/** Keeps the AWS EBS driver as the EBSCSIDriver `cluster` describes it, and reports in its status. */
export class EbsOperator {
  readonly #controller: DriverController<EbsDriver>;

  /** @param options.namespace Where staged rollouts are recorded. Default: the driver's namespace. */
  constructor(runtime: Runtime, options: { readonly namespace?: string } = {}) {
    const allNodes = runtime.informers.get(nodes, { trim: trimNode });
    this.#controller = new DriverController(runtime, {
      name: 'ebs',
      resource: ebsDrivers,
      driverName: () => DRIVER_NAME,
      namespaceOf: ({ spec }) => spec.namespace ?? DEFAULT_NAMESPACE,
      home: options.namespace,
      sources: (keys) => [
        wakeOn(allNodes, {
          keys,
          when: (node, previous) => isCounted(node) !== isCounted(previous),
        }),
      ],
      plan: ({ spec }, cluster) =>
        planEbsDriver({
          spec,
          nodeCount: allNodes.list().filter(isCounted).length,
          hasSnapshots: cluster.serves(volumeSnapshotClasses),
        }),
    });
  }

  /** Settles once its work has drained. */
  run(signal: AbortSignal): Promise<void> {
    return this.#controller.run(signal);
  }
}

function isCounted({ metadata }: Node): boolean {
  return matchesSelector(countedNodes, metadata.labels);
}
