import type { DaemonSetUpdateStrategy, DeploymentStrategy } from 'kubernetes-types/apps/v1.js';
import type * as core from 'kubernetes-types/core/v1.js';
import type { PolicyRule } from 'kubernetes-types/rbac/v1.js';
import { z } from 'zod';
import { intOrString, objectName, withRules, type Rule } from '../kube/crd.js';
import { builtIn, flag } from '../kube/schemas.js';
import { CONTROLLER_SIDECARS, NODE_SIDECARS } from './images.js';

// The fields have the names that the upstream chart gives them, so that its values can be pasted.

/** A rule for a map's keys. The pattern must mean the same in RE2 and in JavaScript. */
export function keysMatch(
  pattern: string,
  wanted: boolean,
  message: string,
): Rule<Record<string, unknown>> {
  return {
    cel: `self.all(key, ${wanted ? '' : '!'}key.matches('${pattern}'))`,
    holds: (map) => Object.keys(map).every((key) => new RegExp(pattern, 'u').test(key) === wanted),
    message,
  };
}

export const imageName = z
  .string()
  .max(1024)
  .regex(/^\S+$/, "must be an image's name, without spaces");

const textMap = z.record(z.string(), z.string());
const amounts = z.record(z.string(), intOrString());

const toleration = z.strictObject({
  key: z.string().optional().describe("The taint's key. Default: any."),
  operator: z.enum(['Exists', 'Equal', 'Lt', 'Gt']).optional().describe('Default: Equal.'),
  value: z.string().optional().describe("The taint's value."),
  effect: z
    .enum(['', 'NoSchedule', 'PreferNoSchedule', 'NoExecute'])
    .optional()
    .describe('Default: any.'),
  tolerationSeconds: z.int().optional().describe('How long the pod stays. Default: for ever.'),
}) as z.ZodType<core.Toleration>;

const variable = z.strictObject({
  name: z.string().min(1).describe("The variable's name."),
  value: z.string().optional().describe('As in a pod: $(NAME) is another variable.'),
  valueFrom: builtIn<core.EnvVarSource>().optional().describe('As in a pod.'),
}) as z.ZodType<core.EnvVar>;

const containerFields = {
  additionalArgs: z
    .array(z.string())
    .optional()
    .describe("They follow the container's own arguments, and replace a flag of the same name."),
  omitArgs: z
    .array(z.string().regex(/^--[a-z][\w.-]*$/, "must be a flag's name, such as --batching"))
    .optional()
    .describe("Flags of the container's own to leave out, as for an image that lacks them."),
  env: z
    .array(variable)
    .optional()
    .describe('Added. Where region, ec2Endpoint or credentials set the same variable, those win.'),
  envFrom: z.array(builtIn<core.EnvFromSource>()).optional().describe('As in a pod.'),
  resources: (
    z.strictObject({
      requests: amounts.optional().describe('As in a pod.'),
      limits: amounts.optional().describe('As in a pod.'),
    }) as z.ZodType<core.ResourceRequirements>
  )
    .optional()
    .describe('Default: requests of 10m and 40Mi, and no limits.'),
  volumeMounts: z
    .array(builtIn<core.VolumeMount>())
    .optional()
    .describe('Added, or replace the mount at the same path.'),
  containerSecurityContext: builtIn<core.SecurityContext>()
    .optional()
    .describe("Its fields replace those of the container's own."),
  imagePullPolicy: z
    .enum(['Always', 'IfNotPresent', 'Never'])
    .optional()
    .describe("Default: Kubernetes' own."),
};
const containerSettings = z.strictObject(containerFields);

const controllerSidecar = containerSettings.extend({
  additionalClusterRoleRules: z
    .array(builtIn<PolicyRule>())
    .optional()
    .describe('Added to its ClusterRole. Only the containers named csi-* have one.'),
});

function sidecars<T>(
  names: readonly string[],
  settings: z.ZodType<T>,
): z.ZodOptional<z.ZodType<Record<string, T>>> {
  const all = names.join(', ');
  return withRules(
    z.record(z.string(), settings).meta({ maxProperties: 16 }),
    keysMatch(`^(${names.join('|')})$`, true, `the sidecars are ${all}`),
  )
    .optional()
    .describe(`What the fields above set for ebs-plugin, by container: ${all}.`);
}

const podFields = {
  nodeSelector: textMap.optional().describe('Added to kubernetes.io/os: linux.'),
  affinity: builtIn<core.Affinity>()
    .optional()
    .describe('Each of nodeAffinity, podAffinity and podAntiAffinity replaces the default one.'),
  topologySpreadConstraints: z
    .array(builtIn<core.TopologySpreadConstraint>())
    .optional()
    .describe('One without a labelSelector selects these pods.'),
  priorityClassName: z.string().max(253).optional().describe('Default: a critical one.'),
  podLabels: withRules(
    textMap.meta({ maxProperties: 64 }),
    keysMatch(
      '^(app|app[.]kubernetes[.]io/name)$',
      false,
      'app and app.kubernetes.io/name select the pods, and cannot be set',
    ),
  )
    .optional()
    .describe('Added to the pods.'),
  podAnnotations: textMap.optional().describe('Added to the pods.'),
  serviceAccount: z
    .strictObject({
      name: objectName().optional().describe('Default: ebs-csi-controller-sa or ebs-csi-node-sa.'),
      annotations: textMap.optional().describe('Added to the account.'),
    })
    .optional()
    .describe("The pods' account, which Stowage creates or adopts."),
  securityContext: builtIn<core.PodSecurityContext>()
    .optional()
    .describe("Its fields replace those of the pods' own."),
  volumes: z
    .array(builtIn<core.Volume>())
    .optional()
    .describe('Added, or replace the volume of the same name.'),
  initContainers: z.array(builtIn<core.Container>()).optional().describe('As in a pod.'),
  hostNetwork: flag("Run on the node's network."),
  dnsPolicy: z
    .enum(['ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'])
    .optional()
    .describe('As in a pod.'),
  dnsConfig: builtIn<core.PodDNSConfig>().optional().describe('As in a pod.'),
  terminationGracePeriodSeconds: z.int().min(0).optional().describe('Default: 30.'),
  enableMetrics: flag('Serve metrics, with a Service for each port.'),
  enablePrometheusAnnotations: flag(
    'Mark those Services with prometheus.io/scrape. Default: true.',
  ),
  serviceMonitor: z
    .strictObject({
      labels: textMap.optional().describe('What your Prometheus selects monitors by.'),
      interval: z
        .string()
        .regex(/^([0-9]+(ms|[smhdwy]))+$/, 'must be a duration, such as 30s')
        .optional()
        .describe('Default: 15s.'),
    })
    .optional()
    .describe('If set, even empty, each of those Services gets a ServiceMonitor.'),
};

export const controllerSettings = z.strictObject({
  ...containerFields,
  resources: containerFields.resources.describe(
    'Also for the sidecars that set none, but liveness-probe. Default: requests of 10m and 40Mi.',
  ),
  sidecars: sidecars(CONTROLLER_SIDECARS, controllerSidecar),
  tolerations: z
    .array(toleration)
    .optional()
    .describe('They replace the default, which is CriticalAddonsOnly.'),
  ...podFields,
  updateStrategy: builtIn<DeploymentStrategy>()
    .optional()
    .describe('Default: one pod at a time, without an extra one.'),
  podDisruptionBudget: withRules(
    z.strictObject({
      enabled: flag('Default: true.'),
      minAvailable: intOrString().optional().describe('A number or a percentage.'),
      maxUnavailable: intOrString().optional().describe('A number or a percentage. Default: 1.'),
    }),
    {
      cel: '!(has(self.minAvailable) && has(self.maxUnavailable))',
      holds: (it) => it.minAvailable === undefined || it.maxUnavailable === undefined,
      message: 'give minAvailable or maxUnavailable, not both',
    },
  )
    .optional()
    .describe('How many pods a drain may evict.'),
  defaultFsType: z
    .enum(['ext3', 'ext4', 'xfs', 'ntfs'])
    .optional()
    .describe('For new volumes whose class names no file system. Default: ext4.'),
  volumeModificationFeature: z
    .strictObject({
      enabled: flag('Default: false.'),
      image: imageName.optional().describe("Default: AWS's build."),
    })
    .optional()
    .describe("Runs volumemodifier, which changes a volume as its claim's annotations say."),
});

export const nodeSettings = withRules(
  z.strictObject({
    ...containerFields,
    sidecars: sidecars(NODE_SIDECARS, containerSettings),
    tolerations: z
      .array(toleration)
      .optional()
      .describe(
        "Default: every taint. The driver's own and the autoscalers' are always tolerated.",
      ),
    ...podFields,
    updateStrategy: builtIn<DaemonSetUpdateStrategy>()
      .optional()
      .describe('Default: 10% of the nodes at a time.'),
    volumeAttachLimit: z
      .int()
      .min(0)
      .optional()
      .describe("The most volumes on a node. Default: what the instance's type allows."),
    reservedVolumeAttachments: z
      .int()
      .min(0)
      .optional()
      .describe('Attachments to keep free for other disks. Default: those in use at boot.'),
    legacyXFS: flag('Format XFS so that kernels before 5.10 can mount it.'),
    selinux: flag("Mount volumes with the pod's SELinux context."),
  }),
  {
    cel: '!(has(self.volumeAttachLimit) && has(self.reservedVolumeAttachments))',
    holds: (it) => it.volumeAttachLimit === undefined || it.reservedVolumeAttachments === undefined,
    message: 'give volumeAttachLimit or reservedVolumeAttachments, not both',
  },
);

export type ContainerSettings = z.output<typeof containerSettings>;
export type ControllerSettings = z.output<typeof controllerSettings>;
export type NodeSettings = z.output<typeof nodeSettings>;
export type PodSettings = ControllerSettings | NodeSettings;
