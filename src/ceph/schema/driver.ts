import { z } from 'zod';
import {
  conditionColumn,
  conditionList,
  defineCustomKind,
  messageColumn,
  withRules,
  type CustomObject,
} from '../../kube/crd.js';
import { flag } from '../../kube/schemas.js';
import { GROUP, localReference, text, textMap } from './fields.js';
import { controllerPlugin, nodePlugin } from './plugin.js';

const QUANTITY = /^[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?(\d+(\.\d*)?|\.\d+))?$/;

const seconds = (fallback: number): z.ZodOptional<z.ZodInt> =>
  z.int().min(0).optional().describe(`In seconds. Unset or 0 means ${fallback}.`);

const rotation = withRules(
  z.strictObject({
    maxFiles: z.int().optional().describe('Rotated files to keep. Unset or 0 means 7.'),
    maxLogSize: z
      .union([z.int(), z.string().regex(QUANTITY, 'must be a size, such as 100M')])
      .meta({
        'x-kubernetes-int-or-string': true,
        pattern: QUANTITY.source,
        description: 'Rotate a log that has reached this size.',
      })
      .optional(),
    periodicity: z
      .enum(['hourly', 'daily', 'weekly', 'monthly'])
      .optional()
      .describe('Rotate this often.'),
    logHostPath: text('The folder on the host. Default: /var/lib/cephcsi.'),
  }),
  {
    cel: 'has(self.maxLogSize) || has(self.periodicity)',
    holds: ({ maxLogSize, periodicity }) => maxLogSize !== undefined || periodicity !== undefined,
    message: 'set maxLogSize or periodicity',
  },
);

const driverSpec = z.strictObject({
  log: z
    .strictObject({
      verbosity: z.int().min(0).max(5).optional().describe('For every container. Default: 0.'),
      rotation: rotation
        .optional()
        .describe('Also write logs to files on the host, and rotate them.'),
    })
    .optional()
    .describe('Logging. If set, it replaces the default as a whole.'),
  imageSet: localReference('A ConfigMap of images, by keys such as plugin and resizer.').optional(),
  clusterName: text("This Kubernetes cluster's name, recorded on Ceph's images and subvolumes."),
  enableMetadata: flag('Has no effect.'),
  enableFencing: flag('Let the driver fence the clients of a lost node.'),
  grpcTimeout: seconds(150),
  snapshotPolicy: z
    .enum(['none', 'volumeGroupSnapshot', 'volumeSnapshot'])
    .optional()
    .describe('Which snapshots to serve. Default: volumeSnapshot.'),
  generateOMapInfo: flag('Run the OMAP generator, which mirroring needs. Only for rbd and cephfs.'),
  fsGroupPolicy: text(
    "The CSIDriver's policy: File (the default), None or ReadWriteOnceWithFSType.",
  ),
  encryption: z
    .strictObject({
      configMapName: localReference("A ConfigMap with the key service's config.json."),
    })
    .optional()
    .describe('Keys for encrypted volumes.'),
  attachRequired: flag('Default: true. A change creates the CSIDriver again.'),
  liveness: z
    .strictObject({ metricsPort: z.int().min(1024).max(65535).describe('The port on each pod.') })
    .optional()
    .describe('Serve a liveness metric.'),
  leaderElection: z
    .strictObject({
      leaseDuration: seconds(137),
      renewDeadline: seconds(107),
      retryPeriod: seconds(26),
    })
    .optional()
    .describe("The sidecars' elections."),
  deployCsiAddons: flag('Run the csi-addons sidecars. Not for nfs.'),
  cephFsClientType: z
    .enum(['autodetect', 'kernel'])
    .optional()
    .describe('Only for cephfs. Default: autodetect.'),
  kernelMountOptions: textMap("For cephfs's kernel client."),
  fuseMountOptions: textMap("For cephfs's FUSE client."),
  nodePlugin: nodePlugin.optional().describe('The pods on every node.'),
  controllerPlugin: controllerPlugin.optional().describe("The controller's pods."),
});

const driverStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation that this status describes.'),
  conditions: conditionList.optional(),
  rollouts: z
    .array(z.object({ uid: z.string(), completedGeneration: z.int().optional() }))
    .optional()
    .describe('For each workload, the last generation that rolled out fully.'),
  missing: z.array(z.string()).optional().describe('What the pods need, and does not exist.'),
  ignoredSettings: z
    .array(z.string())
    .optional()
    .describe('Settings without effect, each with the reason.'),
});

const operatorConfigSpec = z.strictObject({
  log: z
    .strictObject({
      verbosity: z.int().min(0).max(3).optional().describe('Above 0 adds debug lines.'),
    })
    .optional()
    .describe("The operator's own log."),
  driverSpecDefaults: driverSpec
    .optional()
    .describe('What a Driver has where it sets nothing itself.'),
});

export type DriverSpec = z.output<typeof driverSpec>;
export type DriverStatus = z.output<typeof driverStatus>;
/** The workloads of one Ceph CSI driver. */
export type Driver = CustomObject<DriverSpec | undefined, DriverStatus>;
/** Defaults for every Driver. */
export type OperatorConfig = CustomObject<z.output<typeof operatorConfigSpec> | undefined, object>;

export const driverKind = defineCustomKind({
  ...GROUP,
  kind: 'Driver',
  plural: 'drivers',
  description: 'One Ceph CSI driver. Its name is [PREFIX.]TYPE.csi.ceph.com.',
  name: z
    .string()
    .regex(
      /^(.+\.)?(rbd|cephfs|nfs|nvmeof)\.csi\.ceph\.com$/,
      'must be [PREFIX.]TYPE.csi.ceph.com, where TYPE is rbd, cephfs, nfs or nvmeof',
    ),
  spec: driverSpec.optional(),
  status: driverStatus,
  columns: [
    ...['Available', 'Progressing', 'Degraded'].map(conditionColumn),
    messageColumn('Error', 'Degraded'),
  ],
});

export const operatorConfigKind = defineCustomKind({
  ...GROUP,
  kind: 'OperatorConfig',
  plural: 'operatorconfigs',
  description:
    "Defaults for every Ceph Driver. Only the one that the operator's OPERATOR_CONFIG_NAME names counts.",
  spec: operatorConfigSpec.optional(),
  status: z.object({}),
  columns: [{ name: 'Images', type: 'string', jsonPath: '.spec.driverSpecDefaults.imageSet.name' }],
});
