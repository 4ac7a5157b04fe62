import { indexBy } from '../../base/groups.js';
import { counted } from '../../base/text.js';
import { startsOn } from '../../drivers/rollout/nodes.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { msOf, PATIENCE_MS } from '../../drivers/workloads/pod-health.js';
import { keyOf } from '../../kube/object.js';
import type { Node } from '../../kube/resources.js';
import { findCondition } from '../../runtime/conditions.js';
import { someOf } from '../claim/finding.js';
import type { DriverView } from '../views.js';
import { csiDriversIn, type DriverSigns } from './census.js';
import { driverNamesOf, type DriverFacts } from './facts.js';
import { daemonSetsOf, driversOn, readySince } from './node-plugin.js';
import type { Plugin } from './plugins.js';
import type { WorkloadTrouble } from './pods.js';
import { alarm, calm, type Verdict } from './verdict.js';
import { isShort, workloadViewOf } from './workload-view.js';

/** A CSI driver that no driver resource describes: Helm, an add-on or anyone else installed it. */
export interface ForeignDriver {
  readonly name: string;
  readonly plugins: readonly Plugin[];
  readonly workloads: readonly Workload[];
  /** The names of the nodes. `undefined` if CSINodes could not be read. */
  readonly registeredOn: ReadonlySet<string> | undefined;
  readonly signs: DriverSigns;
  readonly nowMs: number;
}

/** By name. Pure. */
export function foreignDriversIn(
  signs: DriverSigns,
  own: readonly DriverFacts[],
  nowMs: number,
): ForeignDriver[] {
  const taken = new Set(own.flatMap(driverNamesOf));
  const owned = new Set(own.flatMap(({ workloads }) => workloads.map(keyOf)));
  const csiNodesOf = indexBy(signs.csiNodes.list(), driversOn);
  return [...csiDriversIn({ seen: signs })]
    .filter(([name]) => !taken.has(name))
    .map(([name, found]) => {
      const plugins = found.filter(({ workload }) => !owned.has(keyOf(workload)));
      const nodeNames = csiNodesOf.get(name)?.map(({ metadata }) => metadata.name);
      const registeredOn = signs.csiNodes.covers() ? new Set(nodeNames) : undefined;
      const workloads = plugins.map(({ workload }) => workload);
      return { name, plugins, workloads, registeredOn, signs, nowMs };
    });
}

export function foreignViewOf(
  driver: ForeignDriver,
  troubles: readonly WorkloadTrouble[],
): DriverView {
  const { name, plugins, workloads } = driver;
  const image = (plugins.find(({ isNode }) => isNode) ?? plugins[0])?.image;
  return {
    kind: 'CSIDriver',
    name,
    driverName: name,
    ...foreignVerdictOf(driver, troubles),
    version: /:([\w.-]+)$/.exec(image?.split('@')[0] ?? '')?.[1],
    workloads: workloads.map(workloadViewOf),
  };
}

/** A part that is not found raises no alarm: a cloud may run it outside the cluster. Pure. */
export function foreignVerdictOf(
  driver: ForeignDriver,
  troubles: readonly WorkloadTrouble[],
): Verdict {
  const { plugins, workloads, registeredOn, nowMs } = driver;
  if (workloads.length === 0) {
    const { daemonSets, deployments } = driver.signs;
    if (!daemonSets.covers() || !deployments.covers()) {
      return calm('Unknown', 'Unreadable', 'Its workloads could not be read');
    }
    return registeredOn?.size
      ? calm(
          'Available',
          'Healthy',
          `It is registered on ${counted(registeredOn.size, 'node')}, and no workload of it was found`,
        )
      : calm('Unknown', 'NoWorkloads', 'No workload of it was found');
  }
  const controllers = plugins.filter((it) => it.isController).map((it) => it.workload);
  const nodePlugins = plugins.filter((it) => it.isNode).map((it) => it.workload);
  // A standby's pods are not available either, so a part is down only if all of it is.
  const down = [nodePlugins, controllers].find(
    (part) => part.some(isShort) && part.every((it) => workloadViewOf(it).available === 0),
  );
  const lasting = troubles.find(({ isLasting }) => isLasting);
  if (lasting) return alarm(down ? 'Unavailable' : 'Degraded', 'PodsNotStarting', lasting.message);
  const dead = down?.find((it) => isShort(it) && nowMs - shortSinceMs(it) > PATIENCE_MS);
  if (dead) return alarm('Unavailable', 'Unavailable', `No pod of ${titleOf(dead)} is available`);
  const [controller] = controllers;
  const isOff = (it: Workload): boolean =>
    it.kind !== 'DaemonSet' && workloadViewOf(it).desired === 0;
  if (controller && controllers.every(isOff)) {
    return alarm('Unavailable', 'ScaledToZero', `${titleOf(controller)} is scaled to zero`);
  }
  const missed = nodesMissedBy(driver).map(({ metadata }) => metadata.name);
  if (missed.length > 0) {
    const message = `Its node pods run, but it is not registered on ${someOf(missed)}`;
    return alarm('Degraded', 'NotRegistered', message);
  }
  const moving = workloads.find((it) => {
    const { updated, desired } = workloadViewOf(it);
    return updated < desired || down?.includes(it);
  });
  if (moving)
    return calm('Progressing', 'RollingOut', `${titleOf(moving)} is waiting for its pods`);
  const short = workloads.find(isShort);
  return calm('Available', 'Healthy', short && `Not every pod of ${titleOf(short)} is available`);
}

/** The Ready nodes whose CSINode lacks the driver. */
export function nodesWithout({ signs, registeredOn }: ForeignDriver): Node[] {
  if (!registeredOn) return [];
  return signs.nodes
    .list()
    .filter((node) => readySince(node) !== undefined && !registeredOn.has(node.metadata.name));
}

/** Those among them where its pod must be running, since its DaemonSet lacks none. */
export function nodesMissedBy(driver: ForeignDriver): Node[] {
  const { plugins, nowMs } = driver;
  const isOld = (time: string | undefined): boolean => nowMs - msOf(time) > PATIENCE_MS;
  const whole = daemonSetsOf(plugins).filter(
    (it) =>
      it.status?.numberAvailable &&
      !isShort({ ...it, kind: 'DaemonSet' }) &&
      isOld(it.metadata.creationTimestamp),
  );
  if (whole.length === 0) return [];
  return nodesWithout(driver).filter(
    (node) => isOld(readySince(node)) && whole.some((it) => startsOn(it, node)),
  );
}

/** Only a Deployment records that. */
function shortSinceMs(workload: Workload): number {
  const available =
    workload.kind === 'Deployment'
      ? findCondition(workload.status?.conditions, 'Available')
      : undefined;
  return msOf(available?.lastTransitionTime ?? workload.metadata.creationTimestamp);
}

function titleOf(workload: Workload): string {
  return `${workload.kind ?? ''} ${keyOf(workload)}`;
}
