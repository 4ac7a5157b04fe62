import { capacityOf } from '../claims/claim.js';
import { COPY_OF } from '../claims/moving.js';
import type { PersistentVolumeClaim } from '../kube/resources.js';
import { statFileSystem } from '../testing/file-system.js';
import { runTask, treeSizeOf, withMovers } from '../testing/simulated-mover.js';
import type { MoverJob, MoverStep, SimulatedDisk } from '../testing/simulated-mover.js';
import type { PodSource } from '../testing/simulated-node/pod-source.js';
import type { SimulatedUse } from '../testing/simulated-node/volumes.js';
import { TRAITS, type Backend } from './sidecars.js';

export const MOVER_IMAGE = 'registry.example.com/simulated-mover:copies-no-data';
export const MOVER_NOTICE =
  'In the sandbox no data is copied: the movers, their sizes and their progress are simulated.';

/** Long enough to see progress, whatever the size. The other tasks end at once. */
const DURATIONS_MS: Partial<Record<MoverJob['task'], number>> = { copy: 5000, verify: 1000 };

/** Adds movers to a node's pods. They find on a claim what `useOf` says. */
export function withPacedMovers(
  source: PodSource,
  { client, disks }: Backend,
  useOf: (claim: PersistentVolumeClaim) => SimulatedUse,
): PodSource {
  function diskOf(claim: PersistentVolumeClaim): SimulatedDisk {
    const { volumeName = '' } = claim.spec ?? {};
    const { usedBytes = 0n, inodesUsed = 0n } = useOf(claim);
    const { bytes } = capacityOf(claim);
    const state = { firstVolumeBytes: bytes, volumeBytes: bytes, usedBytes, inodesUsed };
    const figures = statFileSystem(TRAITS, state, client.clock.now());
    const isCopy = claim.metadata.annotations?.[COPY_OF] !== undefined;
    const disk = disks.get(volumeName) ?? {
      capacityBytes: Number(figures.capacityBytes),
      words: isCopy ? [] : [volumeName],
    };
    disks.set(volumeName, disk);
    if (!isCopy) disk.size = { bytes: Number(figures.usedBytes), inodes: Number(inodesUsed) };
    return disk;
  }

  function run(job: MoverJob): MoverStep {
    const { startTime } = job.pod.status ?? {};
    const durationMs = DURATIONS_MS[job.task] ?? 0;
    const elapsedMs = startTime ? client.clock.now() - Date.parse(startTime) : 0;
    if (!job.source || elapsedMs >= durationMs) return runTask(job);
    const totalBytes = treeSizeOf(job.source).bytes;
    return {
      bytes: Math.round((totalBytes * elapsedMs) / durationMs),
      totalBytes,
      bytesPerSecond: Math.round((totalBytes * 1000) / durationMs),
    };
  }

  return withMovers(source, { client, diskOf, run });
}
