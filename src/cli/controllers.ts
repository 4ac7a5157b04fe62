import { Option } from 'commander';
import type { LogLevel } from '../base/logger.js';
import { cephDrivers } from '../ceph/resources.js';
import { CEPH_LEASE, cephSettingsFrom } from '../ceph/settings.js';
import type { KubeObject } from '../kube/object.js';
import { ownKinds } from '../kube/own-kinds.js';
import type { Resource } from '../kube/resource.js';
import type { ControllerGroup } from '../operator/options.js';
import type { ControllerFactory } from '../operator/term.js';
import { argument } from './options.js';
import { prepareUsageSource, type UsageFlags } from './usage-flags.js';

/** One name that `--controllers` takes. Its code is loaded only when it is used. */
export interface ControllerSet {
  /** The kinds without which it cannot run. */
  readonly requires: readonly Resource[];
  crds(): Promise<KubeObject[]>;
  /** Runs only when it is named. */
  readonly isOptIn?: boolean;
  /** Its work, unless that is all in `group`. It is the leader's, under `--leader-election`. */
  controllers?(namespace: string): Promise<ControllerFactory[]>;
  /** Work under an election of its own, or none. */
  group?(context: GroupContext): Promise<ControllerGroup>;
}

export interface GroupContext {
  readonly namespace: string;
  readonly flags: UsageFlags & { readonly usageInterval: number };
  /** Overrides `--log-level`; `undefined` goes back to it. */
  readonly setLogLevel: (level: LogLevel | undefined) => void;
}

const sets = {
  drivers: {
    requires: [ownKinds.storageDrivers],
    crds: async () => [(await import('../drivers/storage-driver.js')).storageDriverCrd],
    async controllers(namespace) {
      const { StorageDriverController } = await import('../drivers/storage-driver-controller.js');
      const options = { namespace, environment: process.env };
      return [(runtime) => new StorageDriverController(runtime, options)];
    },
  },
  ebs: {
    requires: [ownKinds.ebsDrivers],
    crds: async () => [(await import('../ebs/ebs-driver.js')).ebsDriverCrd],
    async controllers() {
      const { EbsOperator } = await import('../ebs/operator.js');
      return [(runtime) => new EbsOperator(runtime)];
    },
  },
  growth: {
    requires: [ownKinds.growthPolicies],
    crds: async () => [(await import('../growth/policy/policy.js')).growthPolicyKind.crd],
    async controllers() {
      const { GrowthReporter } = await import('../growth/policy/reporter.js');
      const { StatefulSetSizer } = await import('../growth/stateful-sets/sizer.js');
      return [(runtime) => new GrowthReporter(runtime), (runtime) => new StatefulSetSizer(runtime)];
    },
    async group({ flags }) {
      const { GrowthController } = await import('../growth/growth-controller.js');
      const sourceFor = await prepareUsageSource(flags);
      const intervalMs = flags.usageInterval;
      // No election: the live replicas split the nodes between them.
      return {
        controllers: [
          (runtime, { members }) =>
            new GrowthController(runtime, { source: sourceFor(runtime), intervalMs, members }),
        ],
      };
    },
  },
  ceph: {
    requires: [cephDrivers],
    isOptIn: true,
    crds: async () => (await import('../ceph/schema/kinds.js')).cephCrds,
    async group({ namespace, setLogLevel }) {
      const { cephControllers } = await import('../ceph/controllers.js');
      const settings = cephSettingsFrom(process.env, namespace);
      return {
        controllers: cephControllers(settings, setLogLevel),
        // Also without --leader-election: ceph-csi-operator may be running.
        leaderElection: { name: CEPH_LEASE, namespace: settings.operatorNamespace },
      };
    },
  },
} satisfies Record<string, ControllerSet>;

export type ControllerName = keyof typeof sets;

export const controllerSets: Readonly<Record<ControllerName, ControllerSet>> = sets;

export const defaultControllerNames = (): ControllerName[] =>
  controllerNames.filter((name) => !controllerSets[name].isOptIn);

export const controllerNames = Object.keys(controllerSets) as ControllerName[];

export function controllersOption(help: string): Option {
  return new Option('--controllers <names>', `${controllerNames.join(', ')}; ${help}`).argParser(
    argument(parseControllerNames),
  );
}

function parseControllerNames(text: string): ControllerName[] {
  const names = new Set(text.split(',').map((name) => name.trim()));
  names.delete('');
  return [...names].map((name) => {
    const known = controllerNames.find((candidate) => candidate === name);
    if (known) return known;
    throw new Error(`There is no controller "${name}"; choose from ${controllerNames.join(', ')}.`);
  });
}
