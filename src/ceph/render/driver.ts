import { cloneJson } from '../../base/json.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import {
  configMaps,
  csiDrivers,
  daemonSets,
  deployments,
  networkPolicies,
  services,
} from '../../kube/resources.js';
import {
  builtInImagesOf,
  contextOf,
  objectNames,
  type Context,
  type DriverFacts,
} from './context.js';
import { renderControllerPlugin } from './controller-plugin.js';
import { renderCsiDriver } from './csi-driver.js';
import { renderLogRotation } from './log-rotation.js';
import { renderAddonsPolicy, renderControllerPolicy, renderLivenessService } from './network.js';
import { renderNodeAddons } from './node-addons.js';
import { LONGEST_LABEL, renderNodePlugin } from './node-plugin.js';
import { ignoredSettingsOf, warningsOf } from './remarks.js';

const FS_GROUP_POLICIES = ['File', 'None', 'ReadWriteOnceWithFSType'];

/** One object that a Driver can have. With neither `object` nor `problem`, it must not exist. */
export interface Slot {
  readonly resource: Resource;
  readonly ref: ObjectRef;
  readonly object?: KubeObject;
  /** Why it is wanted but cannot be written. What exists under its name stays as it is. */
  readonly problem?: string;
  /** A workload's service account, if that is the built-in one and no prefix was given at all. */
  readonly assumedAccount?: string;
  /** The same, if the prefix was given as empty. */
  readonly unprefixedAccount?: string;
  /** Whether a setting asks for this object of an optional kind, so that its lack is a fault. */
  readonly isAskedFor?: boolean;
  /** The object with the snapshot metadata sidecar as v1.0.4 runs it, for where that was found. */
  readonly withReleasedSidecar?: KubeObject;
}

export interface RenderedCephDriver {
  /** In the order to write them. The shared ConfigMap `ceph-csi-config` is not among them. */
  readonly slots: readonly Slot[];
  /** Mistakes that the objects were rendered in spite of. */
  readonly warnings: readonly string[];
  /** Settings that have no effect on this Driver, each with the reason. */
  readonly ignoredSettings: readonly string[];
  /** The images that no image set overrides. The operator keeps a later version that runs. */
  readonly builtInImages?: readonly string[];
}

/**
 * A Driver's objects, with the pod templates that ceph-csi-operator gives them. Pure: the same facts
 * give the same bytes.
 */
export function renderCephDriver(facts: DriverFacts): RenderedCephDriver {
  const context = contextOf(facts);
  const { name, spec, hasAddons } = context;
  const names = objectNames(name);
  const slot = (
    resource: Resource,
    slotName: string,
    object: KubeObject | false,
    problem?: string,
  ): Slot => {
    const ref = { name: slotName, ...(resource.namespaced && { namespace: context.namespace }) };
    if (!object) return { resource, ref };
    return problem ? { resource, ref, problem } : { resource, ref, object: cloneJson(object) };
  };

  const account = (part: 'node' | 'controller'): Partial<Slot> => {
    if (facts.serviceAccountPrefix || spec[`${part}Plugin`].serviceAccountName) return {};
    const builtIn = context.accounts[part];
    return facts.serviceAccountPrefix === ''
      ? { unprefixedAccount: builtIn }
      : { assumedAccount: builtIn };
  };

  const controller = renderControllerPlugin(context);
  const node = renderNodePlugin(context);
  const addons = hasAddons && renderNodeAddons(context);
  const workloadProblem = tooLong(name, names.node, 'its workloads');
  const addonsProblem = tooLong(name, names.addons, 'deployCsiAddons');
  return {
    slots: [
      slot(csiDrivers, name, renderCsiDriver(context), csiDriverProblem(context)),
      slot(configMaps, names.logRotation, context.rotatesLogs && renderLogRotation(context)),
      slot(
        networkPolicies,
        names.controller,
        !spec.controllerPlugin.hostNetwork && renderControllerPolicy(context),
        workloadProblem,
      ),
      slot(networkPolicies, names.addons, hasAddons && renderAddonsPolicy(context), addonsProblem),
      {
        ...slot(deployments, names.controller, controller, workloadProblem),
        ...account('controller'),
        ...(context.type === 'rbd' && {
          withReleasedSidecar: cloneJson(
            renderControllerPlugin({ ...context, followsMetadataService: true }),
          ),
        }),
      },
      { ...slot(daemonSets, names.node, node, workloadProblem), ...account('node') },
      { ...slot(daemonSets, names.addons, addons, addonsProblem), ...account('node') },
      {
        ...slot(
          services,
          names.liveness,
          spec.liveness !== undefined && renderLivenessService(context),
          livenessProblem(name),
        ),
        isAskedFor: spec.liveness !== undefined,
      },
    ],
    builtInImages: builtInImagesOf(facts),
    warnings: warningsOf(context),
    ignoredSettings: ignoredSettingsOf(context, {
      controllerPlugin: [controller],
      nodePlugin: addons ? [node, addons] : [node],
    }),
  };
}

function tooLong(name: string, label: string, feature: string): string | undefined {
  if (label.length <= LONGEST_LABEL) return undefined;
  const limit = LONGEST_LABEL - (label.length - name.length);
  return `the Driver's name has ${name.length} characters, and the limit for ${feature} is ${limit}; use a shorter prefix`;
}

function livenessProblem(name: string): string | undefined {
  const start = /^[a-z]/.test(name)
    ? undefined
    : "with liveness, the Driver's name must start with a letter";
  return tooLong(name, `${name}-nodeplugin-metrics`, 'liveness') ?? start;
}

function csiDriverProblem({ name, spec: { fsGroupPolicy } }: Context): string | undefined {
  if (FS_GROUP_POLICIES.includes(fsGroupPolicy)) return tooLong(name, name, 'a CSIDriver');
  return `fsGroupPolicy: ${JSON.stringify(fsGroupPolicy)} is not one of ${FS_GROUP_POLICIES.join(', ')}`;
}
