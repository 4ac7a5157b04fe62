import { z } from 'zod';
import { objectName, withRules } from '../../kube/crd.js';
import { MOST_CANARIES } from './settings.js';
import { PHASES, STEPS } from './view.js';

const duration = (pattern: string): z.ZodString =>
  z.string().regex(new RegExp(`^(${pattern})$`), 'must be a duration in h, m and s, such as 2m');
const POSITIVE = String.raw`[1-9]\d{0,4}[hms](\d{1,2}[ms]){0,2}`;
const SHARE = /^([1-9]\d?|100)%$/;

const maxUnavailable = withRules(
  z.union([z.int(), z.string().max(4)]).meta({ 'x-kubernetes-int-or-string': true, maxLength: 4 }),
  {
    cel: "type(self) == int ? self > 0 : self.matches('^([1-9][0-9]?|100)%$')",
    holds: (value) => (typeof value === 'number' ? value > 0 : SHARE.test(value)),
    message: 'must be a number of nodes above 0, or a percentage such as 10%',
  },
);

/** `spec.rollout`, and a Ceph Driver's annotation. */
export const rolloutSpec = z.strictObject({
  strategy: z
    .enum(['Staged'])
    .optional()
    .describe('Staged changes a few nodes first, and checks them. Default: as the manifests say.'),
  canaryNodes: z
    .int()
    .min(1)
    .max(MOST_CANARIES)
    .optional()
    .describe('The nodes that must pass before any other is changed. Default: 1.'),
  soak: duration(`0s|${POSITIVE}`)
    .optional()
    .describe('How long a new pod must stay Ready without a restart. Default: 2m.'),
  timeout: duration(POSITIVE)
    .optional()
    .describe('How long each step on a node may take, but for the soak. Default: 10m.'),
  maxUnavailable: maxUnavailable
    .optional()
    .describe('The largest batch, in nodes or as a share of them. Default: 10%.'),
  probe: z
    .strictObject({
      storageClassName: objectName().describe(
        'A class of this driver, with the reclaim policy Delete.',
      ),
      size: z
        .string()
        .regex(/^[1-9]\d{0,5}[MGT]i$/, 'must be a size such as 1Gi')
        .optional()
        .describe("The size of each probe's volume. Default: 1Gi."),
      image: z
        .string()
        .min(1)
        .max(1024)
        .optional()
        .describe('An image with sh, cat and sync. Default: busybox:1.37.'),
    })
    .optional()
    .describe('A node passes only once a pod there has mounted a new volume, written and read.'),
  drain: z
    .boolean()
    .optional()
    .describe("First evict the node's pods that use the driver's volumes. Default: false."),
  onFailure: z
    .enum(['Rollback', 'Halt'])
    .optional()
    .describe(
      'Rollback returns to the last good version. Halt changes nothing. Default: Rollback.',
    ),
});

export type RolloutSpec = z.output<typeof rolloutSpec>;

/** `status.rollout`, and a Ceph Driver's note. */
export const rolloutStatus = z.object({
  phase: z.enum(PHASES).describe('Where the rollout stands.'),
  isPaused: z.boolean().optional().describe('Whether it is paused.'),
  observedGeneration: z.int().optional().describe('The generation that this describes.'),
  observedRetry: z.string().optional().describe('The request to retry that this describes.'),
  nodes: z.int().optional().describe("The nodes that run the driver's pods."),
  updatedNodes: z.int().optional().describe('Those that run no earlier or failed version.'),
  skippedNodes: z
    .int()
    .optional()
    .describe('Those that keep one while they are not ready, or are leaving.'),
  batch: z
    .array(z.object({ node: z.string(), step: z.enum(STEPS) }))
    .optional()
    .describe('The first ten of the nodes that are being changed.'),
  failure: z
    .object({ node: z.string().optional(), cause: z.string() })
    .optional()
    .describe('Why the version failed, and where.'),
  blockage: z.string().optional().describe('What keeps the rollout from going on.'),
  warning: z.string().optional().describe('Names a volume whose mounts may break.'),
});

export type RolloutStatus = z.output<typeof rolloutStatus>;
