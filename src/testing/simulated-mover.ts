// Plays the pods of a VolumeMove. No file is read or written: a disk is a list of words.
import type { ContainerState } from 'kubernetes-types/core/v1.js';
import { timestamp } from '../base/clock.js';
import { hasEnded } from '../claims/pods.js';
import type { Client } from '../kube/client.js';
import { controllerOf, keyOf } from '../kube/object.js';
import { pods, type PersistentVolumeClaim, type Pod } from '../kube/resources.js';
import type { MoverProgress, MoverResult, MoverTask, TreeSize } from '../mover/contract.js';
import type { PodSource } from './simulated-node/pod-source.js';

const BYTES_PER_WORD = 2 ** 20;

export interface SimulatedDisk {
  readonly capacityBytes: number;
  words: string[];
  /** Default: 1 MiB and one inode for each word. */
  size?: TreeSize | undefined;
}

export interface MoverJob {
  readonly task: MoverTask;
  readonly pod: Pod;
  /** Only a survey can do without. */
  readonly source?: SimulatedDisk | undefined;
  readonly target: SimulatedDisk;
}

/** `'Running'` and progress both mean that the mover is asked again in the node's next round. */
export type MoverStep = MoverResult | MoverProgress | 'Running';

export interface SimulatedMoverOptions {
  readonly client: Client;
  /** The disk under a bound claim. A mover waits until it has its disks. */
  readonly diskOf: (claim: PersistentVolumeClaim) => SimulatedDisk | undefined;
  /** `runTask`, with whatever delays and mishaps are wanted. */
  readonly run: (job: MoverJob) => MoverStep | Promise<MoverStep>;
}

export function isMover(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'VolumeMove';
}

/** Runs the movers among one node's pods, and leaves the other pods to that node. */
export function withMovers(source: PodSource, options: SimulatedMoverOptions): PodSource {
  const { client, diskOf, run } = options;
  /** By the pod's UID, so that a task is done once, however late its status is seen. */
  const steps = new Map<string | undefined, { key: string; step: MoverStep }>();

  async function jobOf(pod: Pod, signal: AbortSignal): Promise<MoverJob | undefined> {
    const { namespace } = pod.metadata;
    const disks = new Map<string, SimulatedDisk>();
    for (const { name, persistentVolumeClaim: mount } of pod.spec?.volumes ?? []) {
      if (!mount) continue;
      const claim = await source.claim({ namespace, name: mount.claimName }, signal);
      const disk = claim.status?.phase === 'Bound' && diskOf(claim);
      if (!disk) return undefined;
      disks.set(name, disk);
    }
    const task = pod.spec?.containers[0]?.args?.[0] as MoverTask;
    const target = disks.get('target');
    return target && { task, pod, source: disks.get('source'), target };
  }

  async function advance(pod: Pod, signal: AbortSignal): Promise<void> {
    const { uid } = pod.metadata;
    let step = steps.get(uid)?.step;
    if (!step || !isResult(step)) {
      const job = await jobOf(pod, signal);
      if (!job) return;
      step = job.task === 'anchor' ? 'Running' : await run(job);
      steps.set(uid, { key: keyOf(pod), step });
    }
    if (!isResult(step) && pod.status?.phase === 'Running') return;
    const { startTime = timestamp(client.clock.now()) } = pod.status ?? {};
    const patch = { metadata: { uid }, status: { startTime, ...statusOf(pod, step) } };
    await client.patch(pods, pod.metadata, patch, { subresource: 'status', signal });
  }

  const isAtWork = (pod: Pod): boolean =>
    isMover(pod) && !pod.metadata.deletionTimestamp && !hasEnded(pod);
  return {
    ...source,
    async podsOn(nodeName, signal) {
      const all = await source.podsOn(nodeName, signal);
      const movers = all.filter(isAtWork);
      for (const uid of steps.keys()) {
        if (!movers.some(({ metadata }) => metadata.uid === uid)) steps.delete(uid);
      }
      // What fails is tried again in the next round.
      await Promise.allSettled(movers.map((pod) => advance(pod, signal)));
      return all.filter((pod) => !isAtWork(pod));
    },
    logOf(pod) {
      const step = [...steps.values()].find(({ key }) => key === keyOf(pod))?.step;
      return typeof step === 'object' && !isResult(step) ? `${JSON.stringify(step)}\n` : undefined;
    },
  };
}

/** Does at once what the task does to the disks. */
export function runTask({ task, source, target }: MoverJob): MoverResult {
  if (task === 'survey' && target.words.length > 0) {
    return { outcome: 'Refused', reason: 'TargetNotEmpty', message: 'The new volume holds files.' };
  }
  if (task === 'verify' && source?.words.join() !== target.words.join()) {
    return { outcome: 'Differs', message: 'The copy differs.' };
  }
  if (source && writesTarget(task)) {
    target.words = [...source.words];
    target.size = source.size;
  }
  const { capacityBytes } = target;
  const availableBytes = Math.max(0, capacityBytes - treeSizeOf(target).bytes);
  return {
    outcome: 'Done',
    source: source && treeSizeOf(source),
    target: { capacityBytes, availableBytes },
  };
}

export function writesTarget(task: MoverTask): boolean {
  return task !== 'survey' && task !== 'verify';
}

export function treeSizeOf({ words, size }: SimulatedDisk): TreeSize {
  return size ?? { bytes: words.length * BYTES_PER_WORD, inodes: words.length };
}

function isResult(step: MoverStep): step is MoverResult {
  return typeof step === 'object' && 'outcome' in step;
}

function statusOf(pod: Pod, step: MoverStep): Pod['status'] {
  const { name = '', image = '' } = pod.spec?.containers[0] ?? {};
  const status = (phase: string, state: ContainerState): Pod['status'] => ({
    phase,
    containerStatuses: [{ name, image, imageID: '', ready: false, restartCount: 0, state }],
  });
  if (!isResult(step)) return status('Running', { running: {} });
  const exitCode = step.outcome === 'Done' ? 0 : 1;
  const terminated = { exitCode, message: JSON.stringify(step) };
  return status(exitCode === 0 ? 'Succeeded' : 'Failed', { terminated });
}
