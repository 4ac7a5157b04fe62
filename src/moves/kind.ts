import { z } from 'zod';
import {
  conditionList,
  defineCustomKind,
  objectName,
  withRules,
  type CustomObject,
} from '../kube/crd.js';
import { duration, size } from '../kube/schemas.js';
import { PHASES } from './phases.js';
import { volumeMoves } from './resources.js';

const FIXED = ['claimName', 'storageClassName', 'size'];

const spec = withRules(
  z.strictObject({
    claimName: objectName().describe('The claim to move, in the same namespace.'),
    storageClassName: objectName()
      .optional()
      .describe("The new volume's class. Default: the claim's."),
    size: size
      .optional()
      .describe("The new volume's size, which may be smaller. Default: the claim's."),
    cutover: z
      .enum(['Automatic', 'Manual'])
      .optional()
      .describe(
        'Manual copies while the workload runs, and then waits until you set Automatic. Default: Automatic.',
      ),
    keepOldFor: duration
      .optional()
      .describe('How long the old volume is kept after the cutover. Default: 72h.'),
    rollback: z
      .boolean()
      .optional()
      .describe(
        'Puts the claim back on the old volume, without what was written since the cutover. Before the cutover it abandons the move.',
      ),
  }),
  ...FIXED.map((field) => ({
    cel: `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`,
    message: `${field} cannot change; delete the move and create another`,
  })),
);

const time = z.string().meta({ format: 'date-time' });
const count = z.int().min(0);

const finding = z.object({
  reason: z.string(),
  message: z.string(),
  advice: z.string().optional().describe('What to change.'),
});

const volume = z.object({
  volumeName: z.string().optional(),
  storageClassName: z.string(),
  size: z.string().describe("The claim's request."),
  volumeAttributesClassName: z.string().optional(),
  selectedNode: z
    .string()
    .optional()
    .describe('The node that the provisioner is told of, for a class that binds at once.'),
});

const mover = z.object({
  nodeName: z.string().optional().describe("The workload's node, if it has a pod."),
  canCopyLive: z.boolean().describe('Whether a mover can mount the claim beside the workload.'),
  tolerations: z
    .array(
      z.object({
        key: z.string().optional(),
        operator: z.string().optional(),
        value: z.string().optional(),
        effect: z.string().optional(),
        tolerationSeconds: z.int().optional(),
      }),
    )
    .optional(),
  imagePullSecrets: z.array(z.object({ name: z.string().optional() })).optional(),
  usesDefaultResources: z
    .boolean()
    .optional()
    .describe("Set where a LimitRange refuses the mover's own requests and limits."),
  seLinuxOptions: z.record(z.string(), z.string()).optional(),
  user: z
    .object({
      runAsUser: count,
      runAsGroup: count.optional(),
      fsGroup: count.optional(),
      supplementalGroups: z.array(count).optional(),
    })
    .optional()
    .describe("The workload's user, where the namespace admits no root."),
});

const limits = z.object({ usedPercent: z.number(), inodesUsedPercent: z.number() });

const workload = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  uid: z.string(),
});

const status = z
  .object({
    phase: z.enum(PHASES),
    since: time.describe('When this phase, or this run of a mover, began.'),
    reason: z.string().describe('What the move waits for, or why it has ended.'),
    message: z.string(),
    source: volume.describe('The volume that the claim had when the move began.'),
    target: volume.describe('The new volume.'),
    warnings: z.array(finding).describe('What may grow the claim back, or fail afterwards.'),
    limits: limits.describe('How full the new volume may be.'),
    mover: mover.describe("What the movers' pods take from the workload's."),
    data: z.object({ bytes: count, inodes: count }).describe('What the claim holds.'),
    fileSystem: z
      .object({
        capacityBytes: count,
        availableBytes: count,
        inodes: count.optional(),
        inodesFree: count.optional(),
      })
      .describe("The new volume's, while it was empty."),
    progress: z
      .object({ bytes: count, totalBytes: count, bytesPerSecond: count })
      .describe('How far the mover that runs has come.'),
    run: count.describe("Numbers the movers' pods."),
    hungRun: count.describe('The last run whose mover has fallen silent.'),
    setbacks: count.describe('How often a step had to be repeated.'),
    comparesContent: z.boolean().describe('Whether the last copy has to read every file.'),
    workloads: z.array(workload).describe('The controllers that are woken after the hold.'),
    copiedAt: time.describe('When the live copy ended.'),
    anchoredAt: time.describe('When a pod was asked to keep both volumes mounted for the cutover.'),
    heldAt: time.describe('When the hold began.'),
    releasedAt: time.describe('When the hold ended.'),
    keepUntil: time.describe('When the kept volume is disposed of.'),
    failure: finding.describe('Why the move was refused, or is given up.'),
    isRollback: z.boolean().describe('Whether the claim is going, or has gone, back.'),
    rollbackFailure: finding
      .extend({ generation: count })
      .describe('Why the rollback that this generation of the spec asked for did not happen.'),
    observedGeneration: count,
    conditions: conditionList,
  })
  .partial();

export type MoveSpec = z.output<typeof spec>;
export type MoveStatus = z.output<typeof status>;
export type Finding = z.output<typeof finding>;
export type MoveVolume = z.output<typeof volume>;
export type MoverSettings = z.output<typeof mover>;
export type FillLimits = z.output<typeof limits>;
export type Workload = z.output<typeof workload>;
/** Moves a claim's data to a new volume, under the same claim name. */
export type VolumeMove = CustomObject<MoveSpec, MoveStatus>;

export const volumeMoveKind = defineCustomKind({
  ...volumeMoves,
  description:
    "Moves a claim's data to a new volume, of another class or size, under the same claim name.",
  spec,
  status,
  columns: [
    { name: 'Claim', type: 'string', jsonPath: '.spec.claimName' },
    { name: 'Class', type: 'string', jsonPath: '.status.target.storageClassName' },
    { name: 'Size', type: 'string', jsonPath: '.status.target.size' },
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    { name: 'Reason', type: 'string', jsonPath: '.status.reason' },
    { name: 'Message', type: 'string', jsonPath: '.status.message', priority: 1 },
  ],
});
