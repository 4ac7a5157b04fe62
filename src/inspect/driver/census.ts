import type { Workload } from '../../drivers/workloads/pod-changes.js';
import type { SeenKinds } from '../chain/snapshot.js';
import { driversOn } from './node-plugin.js';
import { pluginOf, pluginsByDriver, type Plugin } from './plugins.js';

export type SeenWorkloads = Pick<SeenKinds, 'daemonSets' | 'deployments' | 'statefulSets'>;
/** All that tells of a CSI driver, whoever installed it. */
export type DriverSigns = SeenWorkloads &
  Pick<SeenKinds, 'csiDrivers' | 'csiNodes' | 'nodes' | 'volumes' | 'classes' | 'leases'>;

/** Each has its `kind`, which the items of a list lack. */
export function workloadsIn(seen: SeenWorkloads): Workload[] {
  return [
    ...seen.deployments.list().map((it) => ({ ...it, kind: 'Deployment' as const })),
    ...seen.statefulSets.list().map((it) => ({ ...it, kind: 'StatefulSet' as const })),
    ...seen.daemonSets.list().map((it) => ({ ...it, kind: 'DaemonSet' as const })),
  ];
}

/** Every CSI driver that something in the cluster names, with its workloads. Pure. */
export function csiDriversIn({ seen }: { readonly seen: DriverSigns }): Map<string, Plugin[]> {
  const names = new Set([
    ...seen.csiDrivers.list().map(({ metadata }) => metadata.name),
    ...seen.csiNodes.list().flatMap(driversOn),
    ...seen.volumes.list().flatMap(({ spec }) => spec?.csi?.driver ?? []),
  ]);
  // A class may also name a provisioner that is no CSI driver. A driver's name has no slash.
  const provisioners = seen.classes
    .list()
    .map(({ provisioner }) => provisioner)
    .filter((name) => !name.includes('/'));
  const found = pluginsByDriver(
    workloadsIn(seen).flatMap((it) => pluginOf(it) ?? []),
    [...new Set([...names, ...provisioners])].sort(),
    (name) => seen.csiDrivers.get(name),
  );
  return new Map(
    [...found].filter(
      ([name, { length }]) => names.has(name) || length > 0 || /\bcsi\b/.test(name),
    ),
  );
}
