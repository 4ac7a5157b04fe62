import { z } from 'zod';
import {
  conditionList,
  defineCustomKind,
  objectName,
  withRules,
  type CustomObject,
} from '../../kube/crd.js';
import { duration, size, SIZE } from '../../kube/schemas.js';
import { growthPolicies } from '../resources.js';
import { MOST_RECORDED_RESIZES } from '../plan/record.js';

const LABEL_KEY =
  /^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?[/])?[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$/;

export const MOST_RECOMMENDATIONS = 20;

const share = z
  .string()
  .regex(/^([1-9]\d?(\.\d{1,6})?|0\.\d{0,5}[1-9]|100)%$/, 'must be a percentage, such as 80%');

const requirement = withRules(
  z.strictObject({
    key: z.string(),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(z.string()).optional(),
  }),
  {
    cel: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
    holds: ({ operator, values = [] }) => operator.endsWith('In') === values.length > 0,
    message: 'In and NotIn need values, and Exists and DoesNotExist take none',
  },
);

const selector = z.strictObject({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z.array(requirement).max(64).optional(),
});

const spec = z.strictObject({
  storageClassNames: z
    .array(objectName())
    .min(1)
    .optional()
    .describe('Only claims of these classes.'),
  namespaceSelector: selector.optional().describe('Only claims in namespaces with these labels.'),
  selector: selector.optional().describe('Only claims with these labels.'),
  limit: size.describe('No request is raised beyond this.'),
  mode: z
    .enum(['Grow', 'Recommend'])
    .optional()
    .describe('Recommend reports and changes nothing. Default: Grow.'),
  usedAbove: share.optional().describe('Grow when more of the file system is used. Default: 80%.'),
  inodesUsedAbove: share
    .optional()
    .describe('Grow when more of its inodes are used. Default: 90%.'),
  increase: z
    .string()
    .regex(
      new RegExp(String.raw`^(${SIZE}|([1-9]\d{0,2}(\.\d{1,6})?|0\.\d{0,5}[1-9])%)$`),
      'must be a percentage or a size, such as 20% or 10Gi',
    )
    .optional()
    .describe("The step: a share of the volume's size, or a size. Default: 20%."),
  minIncrease: size
    .optional()
    .describe('No step is smaller than this, unless a cap is in the way.'),
  roundTo: size
    .optional()
    .describe('A new request is rounded up to a multiple of this. Default: 1Gi.'),
  lookahead: duration
    .optional()
    .describe('Grow early, and by enough, if the trend fills the volume within this time.'),
  budget: z
    .strictObject({ resizes: z.int().min(1).max(MOST_RECORDED_RESIZES), per: duration })
    .optional()
    .describe(
      'At most so many resizes of one claim in any such period. Default: 4 per 24h on EBS, else no bound.',
    ),
  owners: z
    .enum(['Respect', 'Update'])
    .optional()
    .describe(
      'For claims that an operator owns. Respect leaves alone those that it could not bear to see grown. Update also raises the size in its resource. Default: Respect.',
    ),
  groupBy: z
    .string()
    .max(317)
    .regex(LABEL_KEY, 'must be the key of a label, such as cnpg.io/cluster')
    .optional()
    .describe('Claims of one namespace with the same value of this label keep the same size.'),
  totalLimit: size
    .optional()
    .describe("No request is raised so far that the sum of the policy's claims passes this."),
  ceiling: z
    .boolean()
    .optional()
    .describe(
      'Whether limit, totalLimit and budget also bind matching claims that something else drives. Default: false.',
    ),
  headroom: z
    .strictObject({
      query: z
        .string()
        .min(1)
        .max(4096)
        .describe('PromQL for the free bytes of the backend. It is asked at --prometheus-url.'),
      keepFree: size.describe('Growth leaves at least this much of them.'),
    })
    .optional()
    .describe('Holds growth back when the backend runs short.'),
});

const count = (description: string): z.ZodOptional<z.ZodInt> =>
  z.int().optional().describe(description);

const status = z.object({
  observedGeneration: count('The generation that this status describes.'),
  matched: count('Claims that follow this policy.'),
  growing: count('Of those, the claims with a resize in flight.'),
  atLimit: count('Of those, the claims that have reached their limit.'),
  blocked: count('Of those, the claims that need to grow and cannot.'),
  requested: z.string().optional().describe('The sum of the requests that totalLimit bounds.'),
  recommended: count('Under Recommend, the claims that would grow now.'),
  recommendations: z
    .array(
      z.object({
        namespace: z.string(),
        name: z.string(),
        from: z.string().describe('The present request.'),
        to: z.string().describe('The request that the claim would get.'),
      }),
    )
    .optional()
    .describe(`The ${MOST_RECOMMENDATIONS} of them that would be served first.`),
  reservations: z
    .object({
      policyUID: z.string().describe('The policy that they were made on.'),
      settledAt: z
        .string()
        .optional()
        .describe('The resourceVersion of claims up to which earlier reservations have ended.'),
      claims: z
        .array(
          z.object({
            namespace: z.string(),
            name: z.string(),
            resourceVersion: z.string().describe('The reservation ends when the claim changes.'),
            size: z.string().describe('The request that the claim is about to get.'),
          }),
        )
        .optional(),
    })
    .optional()
    .describe('Room that a replica has set aside, so that no other spends it too.'),
  conditions: conditionList.optional(),
});

export type GrowthPolicySpec = z.output<typeof spec>;
export type GrowthPolicyStatus = z.output<typeof status>;
/** Which claims to grow before they fill, and how. */
export type GrowthPolicy = CustomObject<GrowthPolicySpec, GrowthPolicyStatus>;

export const growthPolicyKind = defineCustomKind({
  ...growthPolicies,
  description: 'Raises the requests of matching claims before their file systems are full.',
  categories: ['stowage'],
  spec,
  status,
  columns: [
    { name: 'Limit', type: 'string', jsonPath: '.spec.limit' },
    { name: 'Mode', type: 'string', jsonPath: '.spec.mode' },
    { name: 'Matched', type: 'integer', jsonPath: '.status.matched' },
    { name: 'Growing', type: 'integer', jsonPath: '.status.growing' },
    { name: 'At limit', type: 'integer', jsonPath: '.status.atLimit' },
    { name: 'Blocked', type: 'integer', jsonPath: '.status.blocked' },
    { name: 'Requested', type: 'string', jsonPath: '.status.requested' },
  ],
});
