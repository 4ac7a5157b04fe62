import type { DaemonSetUpdateStrategy, DeploymentStrategy } from 'kubernetes-types/apps/v1.js';
import type {
  Affinity,
  ResourceRequirements,
  Toleration,
  Volume,
  VolumeMount,
} from 'kubernetes-types/core/v1.js';
import { z } from 'zod';
import { builtIn, flag } from '../../kube/schemas.js';
import { text, textMap } from './fields.js';

const container = builtIn<ResourceRequirements>().optional();
const sharedContainers = {
  plugin: container,
  addons: container,
  liveness: container,
  logRotator: container,
};
const RESOURCES = 'Requests and limits, by container.';

const podFields = {
  serviceAccountName: text(
    "The pods' account. Default: the operator's prefix, then TYPE-ctrlplugin-sa or TYPE-nodeplugin-sa.",
  ),
  priorityClassName: text("The pods' priority class."),
  labels: textMap('Added to the pods.'),
  annotations: textMap('Added to the pods.'),
  affinity: builtIn<Affinity>().optional().describe("The pods' affinity."),
  tolerations: z.array(builtIn<Toleration>()).optional().describe("The pods' tolerations."),
  volumes: z
    .array(
      z.strictObject({
        volume: builtIn<Volume>()
          .optional()
          .describe('Added to the pod, or replaces the volume of that name.'),
        mount: builtIn<VolumeMount>()
          .optional()
          .describe('Added to the plugin container, or replaces the mount of that name.'),
      }),
    )
    .optional()
    .describe('Further volumes and mounts.'),
  imagePullPolicy: text('For every container. Default: IfNotPresent.'),
  containerExtraArgs: z
    .record(z.string(), z.array(z.string()))
    .optional()
    .describe("By container name: arguments that follow the container's own."),
};

export const nodePlugin = z.strictObject({
  ...podFields,
  resources: z
    .strictObject({ ...sharedContainers, registrar: container })
    .optional()
    .describe(RESOURCES),
  updateStrategy: builtIn<DaemonSetUpdateStrategy>()
    .optional()
    .describe('Default: a rolling update, one node at a time.'),
  kubeletDirPath: text("Kubelet's folder on the nodes. Default: /var/lib/kubelet."),
  enableSeLinuxHostMount: flag("Mount the host's /etc/selinux."),
  topology: z
    .strictObject({
      domainLabels: z.array(z.string()).describe('The node labels that name a failure domain.'),
    })
    .optional()
    .describe('Provision by topology. Only for rbd.'),
});

export const controllerPlugin = z.strictObject({
  ...podFields,
  resources: z
    .strictObject({
      ...sharedContainers,
      provisioner: container,
      resizer: container,
      attacher: container,
      snapshotter: container,
      omapGenerator: container,
    })
    .optional()
    .describe(RESOURCES),
  hostNetwork: flag("Run on the host's network, and so without a NetworkPolicy."),
  deploymentStrategy: builtIn<DeploymentStrategy>().optional().describe('Default: Recreate.'),
  replicas: z.int32().min(1).optional().describe('Default: 1 in a cluster of one node, else 2.'),
  privileged: flag('Whether the containers that write rotated logs are privileged.'),
});
