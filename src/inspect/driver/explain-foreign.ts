import { indexBy } from '../../base/groups.js';
import { counted } from '../../base/text.js';
import { describeOwner } from '../../drivers/sync/ownership.js';
import { isPodReady, nodeNameOf } from '../../drivers/workloads/pods.js';
import type { Client } from '../../kube/client.js';
import { keyOf } from '../../kube/object.js';
import * as kinds from '../../kube/resources.js';
import { isLive } from '../../leases/liveness.js';
import { trimNode } from '../../runtime/nodes.js';
import { trimVolumeToSize } from '../../claims/trim.js';
import { trimCsiNode } from '../chain/trim.js';
import { someOf, step, type Step } from '../claim/finding.js';
import { Collection, distinctGaps, type Gap } from '../collection.js';
import { GapReader } from '../reader.js';
import type { Explanation } from '../views.js';
import { leaseNamesOf } from './controller.js';
import { driverFactsOf } from './facts.js';
import { foreignDriversIn, foreignVerdictOf, nodesMissedBy, nodesWithout } from './foreign.js';
import type { ForeignDriver } from './foreign.js';
import { daemonSetFor, doubtAboutKubeletDir, nodePodStep, whyLeftOut } from './node-plugin.js';
import { helmReleaseOf } from './plugins.js';
import { readPods, readPodTroubles, troubleLines, type WorkloadTrouble } from './pods.js';
import type { DriverState } from './state.js';
import { summaryOf } from './verdict.js';
import { isShort, workloadLine } from './workload-view.js';

/** @param state It has been read. */
export async function readForeignDrivers(
  state: DriverState,
  signal: AbortSignal,
): Promise<{ drivers: ForeignDriver[]; gaps: Gap[] }> {
  const { client, daemonSets, deployments, statefulSets, leases } = state;
  const more = {
    csiDrivers: new Collection(client, kinds.csiDrivers),
    csiNodes: new Collection(client, kinds.csiNodes, { trim: trimCsiNode }),
    nodes: new Collection(client, kinds.nodes, { trim: trimNode }),
    volumes: new Collection(client, kinds.persistentVolumes, { trim: trimVolumeToSize }),
    classes: new Collection(client, kinds.storageClasses),
  };
  const following = { isLive: false, onChange: () => undefined, signal };
  await Promise.all(Object.values(more).map((it) => it.follow(following)));
  signal.throwIfAborted();
  const signs = { daemonSets, deployments, statefulSets, leases, ...more };
  return {
    drivers: foreignDriversIn(signs, driverFactsOf(state), client.clock.now()),
    gaps: Object.values(signs).flatMap(({ gap }) => gap ?? []),
  };
}

/** It reads the driver's pods, and their Events. */
export async function explainForeignDriver(
  client: Client,
  driver: ForeignDriver,
  gaps: readonly Gap[],
  signal: AbortSignal,
): Promise<Explanation> {
  const reader = new GapReader(client, signal);
  const [troubles, pods] = await Promise.all([
    Promise.all(driver.workloads.map((it) => readPodTroubles(reader, it, driver.nowMs))),
    Promise.all(driver.workloads.map((it) => readPods(reader, it))),
  ]);
  const explanation = foreignExplanationOf(driver, troubles.flat(), pods);
  return { ...explanation, gaps: distinctGaps([...gaps, ...reader.gaps]) };
}

/** @param pods Those of each workload, in the same order. */
export function foreignExplanationOf(
  driver: ForeignDriver,
  troubles: readonly WorkloadTrouble[],
  pods: readonly (readonly kinds.Pod[] | undefined)[] = [],
): Omit<Explanation, 'gaps'> {
  const verdict = foreignVerdictOf(driver, troubles);
  const { reason, needsAction, message } = verdict;
  const details = [
    installerLine(driver),
    ...driver.workloads.map((it, at) => workloadLine(it) + podsText(pods[at])),
    ...troubleLines(troubles),
    absenceLine(driver),
    ...registrationLines(driver),
    ...leaseLines(driver),
    useLine(driver),
  ];
  return {
    reason,
    needsAction,
    summary: summaryOf(`CSIDriver ${driver.name}`, verdict),
    details: details.filter((line) => line && line !== message),
    next: stepsFor(reason, driver, troubles),
  };
}

function installerLine({ name, workloads, signs }: ForeignDriver): string {
  const objects = [...workloads, ...[signs.csiDrivers.get(name) ?? []].flat()];
  const released = objects.find(helmReleaseOf);
  if (released) {
    const { annotations, labels, namespace } = released.metadata;
    const home = annotations?.['meta.helm.sh/release-namespace'] ?? namespace;
    const chart = labels?.['helm.sh/chart'];
    const release = keyOf({ namespace: home, name: helmReleaseOf(released) ?? '' });
    return `Helm installed it, as the release ${release}${chart ? ` of the chart ${chart}` : ''}.`;
  }
  const addOn = objects.some(
    ({ metadata }) => metadata.labels?.['addonmanager.kubernetes.io/mode'],
  );
  const owner = objects.map(describeOwner).find((it) => it !== 'someone else');
  const manager = owner ?? (addOn ? 'the cluster’s add-on manager' : undefined);
  return manager ? `It is managed by ${manager}.` : 'Its objects do not say who installed it.';
}

function podsText(pods: readonly kinds.Pod[] | undefined): string {
  if (!pods?.length) return '';
  const names = pods
    .toSorted((a, b) => Number(isPodReady(a)) - Number(isPodReady(b)))
    .map((pod) => {
      const where = `${pod.metadata.name} on ${nodeNameOf(pod) ?? 'no node'}`;
      return isPodReady(pod) ? where : `${where} (not ready)`;
    });
  return `; ${someOf(names)}`;
}

function absenceLine({ plugins, signs }: ForeignDriver): string {
  if (plugins.some(({ isController }) => isController) || !signs.deployments.covers()) return '';
  return 'No controller was found in the cluster. It may run outside, as on GKE and in EKS Auto Mode, or the driver may need none.';
}

function registrationLines(driver: ForeignDriver): string[] {
  const { plugins, registeredOn } = driver;
  if (!registeredOn) return [];
  const byCause = indexBy(nodesWithout(driver), (node) => {
    const daemonSet = daemonSetFor(plugins, node);
    return [daemonSet && whyLeftOut(daemonSet, node)];
  });
  return [
    `It is registered on ${counted(registeredOn.size, 'node')}.`,
    ...[...byCause].map(([cause, nodes]) => {
      const names = someOf(nodes.map(({ metadata }) => metadata.name));
      return `It is not registered on ${names}${cause ? `: ${cause}` : ''}.`;
    }),
    ...(byCause.has(undefined) ? plugins.flatMap((it) => doubtAboutKubeletDir(it, []) ?? []) : []),
  ];
}

function leaseLines({ name, signs, nowMs }: ForeignDriver): string[] {
  const names = Object.values(leaseNamesOf(name));
  return signs.leases
    .list()
    .filter(({ metadata }) => names.includes(metadata.name))
    .map((lease) =>
      isLive(lease, nowMs)
        ? `The Lease ${keyOf(lease)} is held by ${lease.spec?.holderIdentity ?? ''}.`
        : `Nobody renews the Lease ${keyOf(lease)}.`,
    );
}

function useLine({ name, signs: { volumes, classes } }: ForeignDriver): string {
  if (!volumes.covers()) return '';
  const count = volumes.list().filter(({ spec }) => spec?.csi?.driver === name).length;
  const names = classes.list().flatMap((it) => (it.provisioner === name ? it.metadata.name : []));
  const ofClasses = names.length > 0 ? `, and provisions for ${someOf(names)}` : '';
  return `It has ${counted(count, 'volume')}${ofClasses}.`;
}

function stepsFor(
  reason: string,
  driver: ForeignDriver,
  troubles: readonly WorkloadTrouble[],
): Step[] {
  const trouble = troubles.find(({ isLasting }) => isLasting) ?? troubles[0];
  if (trouble) return [step('See why it does not run', 'kubectl', ...trouble.kubectl)];
  const [node] = nodesMissedBy(driver);
  if (node) return [nodePodStep(daemonSetFor(driver.plugins, node), node.metadata.name)];
  const isOff = reason === 'ScaledToZero';
  return driver.plugins
    .filter(({ workload, isController }) => (isOff ? isController : isShort(workload)))
    .map(({ workload: { kind = '', metadata } }) => {
      const target = [`${kind.toLowerCase()}/${metadata.name}`, '-n', metadata.namespace ?? ''];
      return isOff
        ? step(
            'Unless it was stopped on purpose, start it',
            'kubectl',
            'scale',
            ...target,
            '--replicas=1',
          )
        : step('See why its pods are not available', 'kubectl', 'describe', ...target);
    });
}
