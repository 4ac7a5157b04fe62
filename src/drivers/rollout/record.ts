import { z } from 'zod';
import { PHASES, STEPS } from './view.js';

const names = z.array(z.string());

const progress = z.object({
  step: z.enum(STEPS),
  /** When the step began. */
  sinceMs: z.number(),
});

const nodeProgress = progress.extend({
  node: z.string(),
  /** The DaemonSets whose pods there are awaited. */
  daemonSets: names,
  wasHealthy: z.boolean(),
  wasRegistered: z.boolean(),
  /** False where a probe failed before the change. */
  isProbed: z.boolean(),
  /** The UIDs of the pods that this step evicts. */
  evicting: names.optional(),
  /** The UIDs of pods that have failed, and are replaced on a retry though they are up to date. */
  failedPods: names.optional(),
  /** Identifies the new pods and when they became Ready. */
  readiness: z.string().optional(),
});

export const rolloutRecord = z.object({
  /** Identifies all that was asked for. A failed one is not tried again. Empty if a rollout is due. */
  version: z.string(),
  phase: z.enum(PHASES),
  /** The DaemonSets' revisions that `passed` and `batch` are about. */
  revisions: z.string(),
  /** The revisions that pods ran before. A rollback replaces all others. */
  goodRevisions: names,
  /** The DaemonSets that had pods before, of which none was healthy. */
  ailing: names.optional(),
  /** By UID, the generation of each controller that was healthy before, and `null` for the others. */
  controllers: z.record(z.string(), z.number().nullable()),
  controller: progress.optional(),
  batch: z.array(nodeProgress),
  batchSize: z.number(),
  /** The first nodes that have passed. */
  passed: names,
  /** Nodes that could not serve as canaries. */
  unfit: z.array(z.object({ node: z.string(), cause: z.string() })),
  /** Nodes that stopped being ready once they were changed. */
  lost: names,
  failure: z.object({ node: z.string().optional(), cause: z.string() }).optional(),
  /** Empty once the volumes have been looked at, and none is fragile. */
  warning: z.string().optional(),
});

/** All that a new leader needs to carry on. It is stored before anything is done about it. */
export type RolloutRecord = z.output<typeof rolloutRecord>;
export type NodeProgress = z.output<typeof nodeProgress>;
export type Progress = z.output<typeof progress>;
export type Failure = NonNullable<RolloutRecord['failure']>;
