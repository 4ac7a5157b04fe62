import { timestamp, type Clock } from '../../base/clock.js';
import { capacityOf } from '../../claims/claim.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import type { PersistentVolumeClaim as Claim, Pod } from '../../kube/resources.js';
import { statFileSystem, type FileSystemFigures, type FileSystemTraits } from '../file-system.js';

/** What a simulated file system holds. A field that is left out stays as it is. */
export interface SimulatedUse {
  readonly usedBytes?: bigint;
  readonly inodesUsed?: bigint;
  /** Use rises at this rate while the claim is mounted, and stalls while it is full. */
  readonly bytesPerSecond?: number;
}

export interface SimulatedFileSystem {
  readonly capacityBytes: bigint;
  readonly usedBytes: bigint;
  /** Whether it has ever had no room left. */
  readonly hasBeenFull: boolean;
}

/** A claim, under the name that a pod gives it. */
export interface Mount {
  readonly name: string;
  readonly claim: Claim;
}

/** A claim's volume, as its driver has it now. */
export interface Disk {
  readonly bytes: bigint;
  readonly traits?: FileSystemTraits | undefined;
}

interface FileSystem {
  readonly claimUid: string | undefined;
  readonly traits: FileSystemTraits;
  readonly firstVolumeBytes: bigint;
  /** The claim's capacity when the volume was last looked at. */
  claimBytes: bigint;
  volumeBytes: bigint;
  sample?: { readonly figures: FileSystemFigures; readonly atMs: number };
  usedBytes: bigint;
  inodesUsed: bigint;
  bytesPerSecond: number;
  hasBeenFull: boolean;
  updatedAt: number;
}

/** The file systems of a simulated node. They are only figures, and outlast their pods. */
export class SimulatedVolumes {
  readonly #clock: Clock;
  readonly #fileSystems = new Map<string, FileSystem>();
  readonly #pods = new Map<string | undefined, { pod: Pod; mounts: readonly Mount[] }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether the claim is new here, or has finished a resize that its file system still lacks. */
  isBehind(claim: Claim): boolean {
    return capacityOf(claim).bytes > (this.#fileSystemFor(claim)?.claimBytes ?? -1n);
  }

  /** Makes the claim's file system, or expands it. It fills the volume, whatever the claim says. */
  fit(claim: Claim, { bytes, traits = {} }: Disk): void {
    this.#catchUp();
    const fileSystem = this.#fileSystemFor(claim) ?? {
      claimUid: claim.metadata.uid,
      traits,
      firstVolumeBytes: bytes,
      claimBytes: 0n,
      volumeBytes: 0n,
      usedBytes: 0n,
      inodesUsed: 0n,
      bytesPerSecond: 0,
      hasBeenFull: false,
      updatedAt: this.#clock.monotonic(),
    };
    fileSystem.claimBytes = capacityOf(claim).bytes;
    if (bytes > fileSystem.volumeBytes) fileSystem.volumeBytes = bytes;
    this.#fileSystems.set(keyOf(claim), fileSystem);
  }

  mount(pod: Pod, mounts: readonly Mount[]): void {
    this.#catchUp();
    this.#pods.set(pod.metadata.uid, { pod, mounts });
  }

  unmountAllBut(running: readonly Pod[]): void {
    this.#catchUp();
    const uids = new Set(running.map(({ metadata }) => metadata.uid));
    for (const uid of this.#pods.keys()) if (!uids.has(uid)) this.#pods.delete(uid);
  }

  fileSystemOf(claim: ObjectRef): SimulatedFileSystem | undefined {
    this.#catchUp();
    const found = this.#fileSystems.get(keyOf({ metadata: claim }));
    if (!found) return undefined;
    const { capacityBytes, usedBytes } = this.#stat(found);
    return { capacityBytes, usedBytes, hasBeenFull: found.hasBeenFull };
  }

  setUse(claim: ObjectRef, use: SimulatedUse): void {
    const key = keyOf({ metadata: claim });
    const fileSystem = this.#fileSystems.get(key);
    if (!fileSystem) throw new Error(`No pod has mounted ${key} here; wait until one is Running.`);
    const {
      usedBytes,
      inodesUsed = fileSystem.inodesUsed,
      bytesPerSecond = fileSystem.bytesPerSecond,
    } = use;
    if (![usedBytes ?? 0n, inodesUsed, bytesPerSecond].every(isAmount)) {
      throw new RangeError('Simulated use must be finite, and not below zero.');
    }
    this.#catchUp();
    Object.assign(fileSystem, { inodesUsed, bytesPerSecond });
    this.#fill(fileSystem, usedBytes ?? fileSystem.usedBytes);
  }

  /** The `pods` of kubelet's summary. As there, times are in whole seconds. */
  podStats(): object[] {
    this.#catchUp();
    const time = timestamp(this.#clock.now());
    return [...this.#pods.values()].map(({ pod, mounts }) => ({
      podRef: { name: pod.metadata.name, namespace: pod.metadata.namespace, uid: pod.metadata.uid },
      startTime: pod.status?.startTime ?? time,
      containers: [],
      volume: mounts.flatMap(({ name, claim }) => {
        const fileSystem = this.#fileSystems.get(keyOf(claim));
        if (!fileSystem || claim.spec?.volumeMode === 'Block') return [];
        const pvcRef = { name: claim.metadata.name, namespace: claim.metadata.namespace };
        return { ...this.#sample(fileSystem), name, pvcRef };
      }),
    }));
  }

  #fileSystemFor(claim: Claim): FileSystem | undefined {
    const known = this.#fileSystems.get(keyOf(claim));
    return known?.claimUid === claim.metadata.uid ? known : undefined;
  }

  #stat(fileSystem: FileSystem): FileSystemFigures {
    return statFileSystem(fileSystem.traits, fileSystem, this.#clock.now());
  }

  #sample(fileSystem: FileSystem): object {
    const now = this.#clock.now();
    if (!fileSystem.sample || now - fileSystem.sample.atMs >= (fileSystem.traits.lagMs ?? 0)) {
      fileSystem.sample = { figures: this.#stat(fileSystem), atMs: now };
    }
    const { figures, atMs } = fileSystem.sample;
    const counts = { ...figures, inodesUsed: figures.inodes - figures.inodesFree };
    const numbers = Object.entries(counts).map(([name, count]) => [name, Number(count)] as const);
    return { time: timestamp(atMs), ...Object.fromEntries(numbers) };
  }

  #fill(fileSystem: FileSystem, wantedBytes: bigint): void {
    const { usedBytes, availableBytes } = this.#stat(fileSystem);
    const isFull = wantedBytes >= usedBytes + availableBytes;
    fileSystem.usedBytes = isFull ? usedBytes + availableBytes : wantedBytes;
    fileSystem.hasBeenFull ||= isFull;
  }

  /** Adds what was written since the last look. */
  #catchUp(): void {
    const now = this.#clock.monotonic();
    const mounts = [...this.#pods.values()].flatMap(({ mounts }) => mounts);
    const mounted = new Set(mounts.map(({ claim }) => keyOf(claim)));
    for (const [key, fileSystem] of this.#fileSystems) {
      const bytes = Math.round((fileSystem.bytesPerSecond * (now - fileSystem.updatedAt)) / 1000);
      if (bytes > 0 && mounted.has(key))
        this.#fill(fileSystem, fileSystem.usedBytes + BigInt(bytes));
      fileSystem.updatedAt = now;
    }
  }
}

function isAmount(value: bigint | number): boolean {
  return value >= 0 && Number.isFinite(Number(value));
}
