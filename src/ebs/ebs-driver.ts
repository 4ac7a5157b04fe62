import { z } from 'zod';
import { commonSpecFields, driverColumns, driverStatus } from '../drivers/family/spec.js';
import { defineCustomKind, namespaceName, objectName, withRules } from '../kube/crd.js';
import type { CustomObject } from '../kube/crd.js';
import { ebsDrivers as resource } from './resources.js';
import { defaultImages } from './images.js';
import { DEFAULT_NAMESPACE } from './names.js';
import { controllerSettings, imageName, keysMatch, nodeSettings } from './pod-schema.js';

const roleArn = z
  .string()
  .max(2048)
  .regex(
    /^arn:aws(-[a-z]+)*:iam::[0-9]{12}:role\/([!-~]+\/)?[\w+=,.@-]{1,64}$/,
    "must be a role's ARN, such as arn:aws:iam::111122223333:role/ebs-csi",
  );

const kmsKeyArn = z
  .string()
  .max(2048)
  .regex(
    /^arn:aws(-[a-z]+)*:kms:[a-z]+(-[a-z]+)+-[0-9]+:[0-9]{12}:(key\/[A-Za-z0-9-]+|alias\/[\w/-]+)$/,
    "must be a KMS key's or alias's ARN, such as arn:aws:kms:us-east-1:111122223333:alias/disks",
  );

const credentials = withRules(
  z.strictObject({
    secret: objectName()
      .optional()
      .describe("A Secret in the driver's namespace, with the keys key_id and access_key."),
    roleArn: roleArn.optional().describe("An IAM role for the controller's service account."),
  }),
  {
    cel: '!(has(self.secret) && has(self.roleArn))',
    holds: (given) => given.secret === undefined || given.roleArn === undefined,
    message: 'give secret or roleArn, not both',
  },
);

// The driver takes all tags in one argument, which it splits at commas and has no escape for.
const extraTags = withRules(
  z
    .record(
      z.string(),
      z
        .string()
        .max(256)
        .regex(/^[^,]*$/, 'cannot hold a comma'),
    )
    .meta({ maxProperties: 64 }),
  {
    cel: 'size(self) <= 50',
    holds: (tags) => Object.keys(tags).length <= 50,
    message: 'AWS allows at most 50 tags',
  },
  keysMatch('^[^,=]{1,128}$', true, 'a key is 1 to 128 characters, without "," or "="'),
  keysMatch(
    '^ *(aws:|kubernetes[.]io|ebs[.]csi[.]aws[.]com/|CSIVolume(Snapshot)?Name *$)',
    false,
    'the keys CSIVolumeName, CSIVolumeSnapshotName, aws:*, kubernetes.io* and ebs.csi.aws.com/* are reserved',
  ),
);

const containers = Object.keys(defaultImages);
// A map, not an object, whose unknown fields a lenient client would have dropped in silence.
const images = withRules(
  z.record(z.string(), imageName).meta({ maxProperties: 16 }),
  keysMatch(`^(${containers.join('|')})$`, true, `the containers are ${containers.join(', ')}`),
);

const fields = z.strictObject({
  ...commonSpecFields,
  namespace: namespaceName()
    .optional()
    .describe(`Where the driver runs. Default: ${DEFAULT_NAMESPACE}.`),
  region: z
    .string()
    .max(63)
    .regex(/^[a-z]+(-[a-z]+)*(-[0-9]+)?$/, 'must be a region, such as us-east-1')
    .optional()
    .describe("Default: the region of the controller's node."),
  credentials: credentials
    .optional()
    .describe("Default: EKS Pod Identity, or else the role of the controller's node."),
  ec2Endpoint: z
    .string()
    .max(2048)
    .regex(/^https?:\/\/[^\s/]\S*$/, 'must be a URL, such as https://ec2.example.com')
    .optional()
    .describe("Replaces the region's EC2 endpoint."),
  kmsKeyArn: kmsKeyArn
    .optional()
    .describe("The key that encrypts new volumes of both classes. Default: the account's."),
  clusterId: z
    .string()
    // It follows "kubernetes.io/cluster/" in a tag's key, which has at most 128 characters.
    .max(106)
    .regex(/^[\w.:@+-]+$/, 'must be letters, digits and any of _ . : @ + -')
    .optional()
    .describe('Tags new volumes and snapshots as owned by this cluster.'),
  extraTags: extraTags.optional().describe('Tags for new volumes and snapshots.'),
  replicas: z
    .int()
    .min(1)
    .max(100)
    .optional()
    .describe("The controller's pods. Default: 2, or 1 on one node."),
  images: images.optional().describe(`Images by container: ${containers.join(', ')}.`),
  kubeletDir: z
    .string()
    .max(1024)
    .regex(
      /^(\/\.?[^/.:\n][^/:\n]*)+\/?$/,
      'must be an absolute path without "..", such as /var/lib/kubelet',
    )
    .optional()
    .describe("kubelet's root folder on the nodes. Default: /var/lib/kubelet."),
  resizer: z
    .enum(['Upstream', 'Stowage'])
    .optional()
    .describe('Stowage runs stowage-resizer, from images.csi-resizer. Default: Upstream.'),
  imagePullSecrets: z
    .array(objectName())
    .max(32)
    .optional()
    .describe("Secrets in the driver's namespace, for the images of both workloads."),
  controller: controllerSettings
    .optional()
    .describe("The controller's pods. What concerns one container is for ebs-plugin."),
  node: nodeSettings
    .optional()
    .describe('The pods on the nodes. What concerns one container is for ebs-plugin.'),
});

const spec = withRules(fields, {
  cel: "!has(self.resizer) || self.resizer != 'Stowage' || (has(self.images) && 'csi-resizer' in self.images)",
  holds: (given) => given.resizer !== 'Stowage' || given.images?.['csi-resizer'] !== undefined,
  message: 'resizer: Stowage needs images.csi-resizer, an image that runs stowage-resizer',
});

export type EbsDriverSpec = z.output<typeof spec>;
/** The AWS EBS CSI driver of a cluster. Its one name is `cluster`. */
export type EbsDriver = CustomObject<EbsDriverSpec, z.output<typeof driverStatus>>;

export const ebsDriverKind = defineCustomKind({
  ...resource,
  description: 'The AWS EBS CSI driver. Its one name is "cluster", and an empty spec works.',
  categories: ['stowage'],
  name: z.string().regex(/^cluster$/, 'must be "cluster"'),
  spec: spec.default({}),
  status: driverStatus,
  columns: driverColumns,
});

export const { resource: ebsDrivers, crd: ebsDriverCrd, parse: parseEbsDriver } = ebsDriverKind;
