import { z } from 'zod';
import {
  conditionColumn,
  conditionList,
  messageColumn,
  namespaceName,
  objectName,
  type CustomObject,
  type PrinterColumn,
} from '../../kube/crd.js';
import { rolloutSpec, rolloutStatus } from '../rollout/schema.js';

const state = z.enum(['Managed', 'Unmanaged', 'Removed']);
// Each name costs a watch.
const names = z.array(objectName()).max(32);
const proxyText = z.string().max(8192);

/** The fields that every driver's resource has. Spread them into its spec. */
export const commonSpecFields = {
  namespace: namespaceName().optional().describe('Where the driver runs.'),
  logLevel: z
    .enum(['Normal', 'Debug', 'Trace', 'TraceAll'])
    .optional()
    .describe("The containers' verbosity: 2, 4, 6 or 8. Default: Normal."),
  managementState: state
    .optional()
    .describe(
      'Unmanaged touches nothing. Removed deletes the driver once it is not in use. Default: Managed.',
    ),
  storageClassState: state
    .optional()
    .describe(
      "Unmanaged leaves the driver's StorageClasses alone. Removed deletes them. Default: Managed.",
    ),
  proxy: z
    .strictObject({
      httpProxy: proxyText.optional().describe('Becomes HTTP_PROXY.'),
      httpsProxy: proxyText.optional().describe('Becomes HTTPS_PROXY.'),
      noProxy: proxyText.optional().describe('Becomes NO_PROXY.'),
    })
    .optional()
    .describe("For the containers named in a workload's config.openshift.io/inject-proxy."),
  trustedCA: z
    .strictObject({
      configMap: objectName().describe("In the driver's namespace, with the key ca-bundle.crt."),
    })
    .optional()
    .describe(
      "For the containers named in a workload's config.openshift.io/inject-proxy-cabundle.",
    ),
  rollOn: z
    .strictObject({ secrets: names.optional(), configMaps: names.optional() })
    .optional()
    .describe("Objects in the driver's namespace whose change restarts its pods."),
  rollout: rolloutSpec.optional().describe('How a change reaches the nodes.'),
  adopt: z
    .boolean()
    .optional()
    .describe('Take over existing objects that no other driver resource owns. Default: false.'),
};

const list = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).optional().describe(description);

/** The status of every driver's resource. */
export const driverStatus = z.object({
  observedGeneration: z.int().optional().describe('The generation that this status describes.'),
  conditions: conditionList.optional(),
  generations: z
    .array(
      z.object({
        group: z.string(),
        resource: z.string(),
        namespace: z.string(),
        name: z.string(),
        lastGeneration: z.int(),
      }),
    )
    .optional()
    .describe("The driver's workloads, each with the generation last seen."),
  rollouts: z
    .array(z.object({ uid: z.string(), completedGeneration: z.int().optional() }))
    .optional()
    .describe('For each workload, the last generation that rolled out fully.'),
  rollout: rolloutStatus.optional().describe('Where a staged rollout stands.'),
  readyReplicas: z.int().optional().describe("The ready pods of all the driver's workloads."),
  operatorVersion: z.string().optional().describe('The Stowage that last rolled it out fully.'),
  driverVersion: z.string().optional().describe('The tag of the image last rolled out fully.'),
  driverNames: list('The CSI driver names whose use holds a removal back.'),
  skippedKinds: list('Kinds that the cluster lacks. They are applied when they appear.'),
  missing: list(
    'Accounts, roles, Secrets and ConfigMaps that the driver names, and that do not exist.',
  ),
  ignoredSettings: list('Fields of the spec that have no effect on this driver.'),
});

export type DriverSpec = z.output<z.ZodObject<typeof commonSpecFields>>;
export type DriverStatus = z.output<typeof driverStatus>;
/** A cluster-scoped resource that stands for one installed driver. */
export type DriverObject = CustomObject<DriverSpec, DriverStatus>;

export const driverColumns: readonly PrinterColumn[] = [
  { name: 'Version', type: 'string', jsonPath: '.status.driverVersion' },
  ...['Available', 'Progressing', 'Degraded'].map(conditionColumn),
  messageColumn('Error', 'Degraded'),
  messageColumn('Waiting', 'Progressing'),
  messageColumn('Notes', 'Available'),
];
