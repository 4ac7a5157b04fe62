import { runsOn } from '../../../drivers/rollout/nodes.js';
import { keyOf } from '../../../kube/object.js';
import type * as kinds from '../../../kube/resources.js';
import { step } from '../../claim/finding.js';
import { csiDriversIn } from '../../driver/census.js';
import { daemonSetFor, doubtAboutKubeletDir, driversOn } from '../../driver/node-plugin.js';
import { nodePodStep, whyLeftOut } from '../../driver/node-plugin.js';
import type { StorageSnapshot } from '../snapshot.js';
import { worstFirst, type Problem } from '../trouble.js';
import { claimNamesIn, NODE_GRACE_MS, nodeWaitOf, volumesOf } from './node/pod-volumes.js';
import type { NodeWait } from './node/pod-volumes.js';

/** Whether a pod waits for a CSI driver that does not serve its node. */
export function registrationProblem(
  pod: kinds.Pod,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const wait = nodeWaitOf(pod, snapshot);
  if (!wait || !snapshot.seen.csiNodes.covers()) return undefined;
  const volumes = volumesOf(pod, snapshot);
  const registered = driversOn(snapshot.seen.csiNodes.get(wait.nodeName));
  const problems = [...new Set(volumes.flatMap(({ driver }) => driver ?? []))].flatMap((driver) => {
    const rule = registered.includes(driver) ? pluginDown : unregistered;
    const problem = rule(pod.metadata.name, driver, wait, snapshot);
    const claims = claimNamesIn(volumes.filter((it) => it.driver === driver));
    return problem ? [{ ...problem, claims, link: 'Driver' as const }] : [];
  });
  return problems.sort(worstFirst)[0];
}

function unregistered(
  podName: string,
  driver: string,
  { node, nodeName, waitedMs }: NodeWait,
  snapshot: StorageSnapshot,
): Problem {
  const plugins = snapshot.index(csiDriversIn).get(driver) ?? [];
  const daemonSet = node && daemonSetFor(plugins, node);
  const exclusion = daemonSet && whyLeftOut(daemonSet, node);
  // A new node may yet get a label, or lose a taint.
  const isProven = exclusion && snapshot.ageMs(node.metadata.creationTimestamp) > NODE_GRACE_MS;
  const findPod = nodePodStep(daemonSet, nodeName);
  if (!isProven && waitedMs <= NODE_GRACE_MS) {
    const summary = `Pod ${podName} waits for the driver ${driver} to register on ${nodeName}.`;
    return { reason: 'AwaitingDriver', severity: 'Info', summary, next: [findPod] };
  }
  const problem = { reason: 'DriverNotRegistered', severity: 'Critical' } as const;
  const fact = `Pod ${podName} cannot start, because the driver ${driver} is not registered on ${nodeName}`;
  const explain = step('See how the driver fares', 'stowage', 'explain', `driver/${driver}`);
  if (exclusion) {
    const { name, namespace = '' } = daemonSet.metadata;
    const why = `Let it run on ${nodeName}, also in its Helm values or its operator’s resource if it has those`;
    const edit = step(why, 'kubectl', 'edit', 'daemonset', name, '-n', namespace);
    return { ...problem, summary: `${fact}: ${exclusion}.`, next: [explain, edit] };
  }
  const details = whyUnregistered(driver, daemonSet, nodeName, snapshot);
  const isKnown = snapshot.index(csiDriversIn).has(driver);
  return {
    ...problem,
    summary: `${fact}.`,
    details,
    next: isKnown ? [findPod, explain] : [findPod],
  };
}

function whyUnregistered(
  driver: string,
  daemonSet: kinds.DaemonSet | undefined,
  nodeName: string,
  snapshot: StorageSnapshot,
): string[] {
  const { daemonSets, csiNodes, nodes } = snapshot.seen;
  const drivers = snapshot.index(csiDriversIn);
  const plugin = drivers.get(driver)?.find(({ workload }) => workload === daemonSet);
  if (!daemonSet || !plugin) {
    return daemonSets.covers() && nodes.covers()
      ? [
          'No DaemonSet was found that runs its node plugin. It may not be installed, or its name may be misspelt.',
        ]
      : ['Whether a DaemonSet runs its node plugin there could not be read.'];
  }
  const { numberReady = 0, desiredNumberScheduled = 0 } = daemonSet.status ?? {};
  const working = driversOn(csiNodes.get(nodeName)).flatMap((name) => drivers.get(name) ?? []);
  const [directory] = plugin.kubeletDirs;
  const hint =
    directory && `If its pod there is ready, check that kubelet’s directory is ${directory}.`;
  return [
    `The DaemonSet ${keyOf(daemonSet)} is meant to run there, and ${numberReady} of its ${desiredNumberScheduled} pods are ready.`,
    ...[doubtAboutKubeletDir(plugin, working) ?? hint ?? []].flat(),
  ];
}

/** Kubelet keeps a driver's entry for as long as its registration socket is there. */
function pluginDown(
  podName: string,
  driver: string,
  { node, nodeName, waitedMs }: NodeWait,
  snapshot: StorageSnapshot,
): Problem | undefined {
  if (!node || waitedMs <= NODE_GRACE_MS) return undefined;
  const daemonSet = daemonSetFor(snapshot.index(csiDriversIn).get(driver) ?? [], node);
  if (!daemonSet) return undefined;
  const { numberReady, desiredNumberScheduled } = daemonSet.status ?? {};
  const isDown = numberReady === 0 && desiredNumberScheduled !== 0;
  const ofPods = isDown ? `no pod of the DaemonSet ${keyOf(daemonSet)} is ready` : undefined;
  const cause = runsOn(daemonSet, node) ? ofPods : whyLeftOut(daemonSet, node);
  if (!cause) return undefined;
  return {
    reason: 'NodePluginDown',
    severity: 'Critical',
    summary: `Pod ${podName} cannot start, because the driver ${driver} is down on ${nodeName}: ${cause}.`,
    details: ['The CSINode still lists the driver, but such an entry can outlive its plugin.'],
    next: [
      nodePodStep(daemonSet, nodeName),
      step('See how the driver fares', 'stowage', 'explain', `driver/${driver}`),
    ],
  };
}
