import { Controller, daemonSets, deployments, findCondition, wakeOn } from 'stowage';
import type { Runtime } from 'stowage';
import type { OperatorClient, OperatorStatus, Workload } from 'stowage/drivers';
import type { ClusterCsiDriver } from './resource.js';

interface VersionOptions {
  readonly operator: OperatorClient<ClusterCsiDriver>;
  readonly namespace: string;
  readonly version: string;
}

/** Writes `readyReplicas`, and `version` once both workloads have rolled out at that version. */
export function versionController(runtime: Runtime, options: VersionOptions): Controller {
  const { operator, namespace, version } = options;
  const nodes = runtime.informers.get(daemonSets, { namespace });
  const controllers = runtime.informers.get(deployments, { namespace });
  const keys = () => [operator.ref.name];

  function withVersion({ status = {} }: ClusterCsiDriver) {
    const node = nodes.get({ namespace, name: 'driver-node' });
    const controller = controllers.get({ namespace, name: 'driver-controller' });
    const isCurrent =
      versionOf(node, 'NodeService', status) === version &&
      versionOf(controller, 'ControllerService', status) === version;
    const readyReplicas =
      (node?.status?.numberReady ?? 0) + (controller?.status?.readyReplicas ?? 0);
    return { ...status, readyReplicas, ...(isCurrent && { version }) };
  }

  return new Controller(runtime, {
    name: 'Version',
    sources: [
      wakeOn(operator.informer, { keys }),
      wakeOn(nodes, { keys }),
      wakeOn(controllers, { keys }),
    ],
    async reconcile({ signal }) {
      await operator.changeStatus(withVersion, { signal });
    },
  });
}

/**
 * The version at which a workload has rolled out. The conditions alone cannot tell, since just
 * after an upgrade they still describe the generation before.
 */
function versionOf(workload: Workload | undefined, service: string, status: OperatorStatus) {
  const { name, generation, annotations } = workload?.metadata ?? {};
  const reported = status.generations?.find((entry) => entry.name === name);
  const progressing = findCondition(status.conditions, `${service}Progressing`);
  const isRolledOut = reported?.lastGeneration === generation && progressing?.status === 'False';
  return isRolledOut ? annotations?.['example.com/operator-version'] : undefined;
}
