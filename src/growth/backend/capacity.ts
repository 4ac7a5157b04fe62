import type { NodeSelector } from 'kubernetes-types/core/v1.js';
import type { ManagedFieldsEntry } from 'kubernetes-types/meta/v1.js';
import { indexBy } from '../../base/groups.js';
import { selectsNode } from '../../kube/node-affinity.js';
import { member, stableJson } from '../../base/json.js';
import { SELECTED_NODE, classNameOf } from '../../claims/claim.js';
import { keyOf } from '../../kube/object.js';
import { parseQuantity } from '../../kube/quantity.js';
import type { Node, PersistentVolume, PersistentVolumeClaim } from '../../kube/resources.js';
import { aboutBytes } from './about-bytes.js';
import type { BackendFigure } from './figure.js';
import { NodeIndex } from './node-affinity.js';
import type { CSIStorageCapacity } from './resources.js';
import { TopologyIndex } from './topology.js';

const FIGURE_FIELDS = ['f:capacity', 'f:maximumVolumeSize'];

interface ClaimAndVolume {
  readonly claim: PersistentVolumeClaim;
  readonly volume?: PersistentVolume | undefined;
}

/** What drivers report of their free space, at one moment. Make a new one when either list changes. */
export class CapacityIndex {
  readonly #nodes: NodeIndex;
  readonly #byClass: ReadonlyMap<string, CSIStorageCapacity[]>;
  readonly #classes = new Map<string, ClassCapacity>();

  constructor(capacities: readonly CSIStorageCapacity[], nodes: readonly Node[]) {
    this.#nodes = new NodeIndex(nodes);
    this.#byClass = indexBy(capacities, (it) => [it.storageClassName]);
  }

  /** `undefined` if the claim's class has no CSIStorageCapacity at all: most drivers publish none. */
  figureOf({ claim, volume }: ClaimAndVolume): BackendFigure | undefined {
    const name = classNameOf(claim) ?? '';
    const capacities = this.#byClass.get(name);
    if (!capacities) return undefined;
    const ofClass = remembered(
      this.#classes,
      name,
      () => new ClassCapacity(name, capacities, this.#nodes),
    );
    const affinity = volume?.spec?.nodeAffinity?.required;
    const nodeName = claim.metadata.annotations?.[SELECTED_NODE];
    const node = nodeName === undefined ? undefined : this.#nodes.named(nodeName);
    const atNode = node && selectsNode(affinity, node) ? ofClass.atNode(node) : undefined;
    return atNode ?? ofClass.within(affinity);
  }
}

class ClassCapacity {
  readonly #name: string;
  readonly #topology: TopologyIndex;
  readonly #nodes: NodeIndex;
  readonly #byNode = new Map<Node, BackendFigure | undefined>();
  /** By identity, since trimmed volumes share equal affinities. */
  readonly #byAffinity = new Map<NodeSelector | undefined, BackendFigure>();

  constructor(name: string, capacities: readonly CSIStorageCapacity[], nodes: NodeIndex) {
    this.#name = name;
    this.#topology = new TopologyIndex(capacities);
    this.#nodes = nodes;
  }

  atNode(node: Node): BackendFigure | undefined {
    return remembered(this.#byNode, node, () => {
      const capacities = this.#topology.reachedFrom(node);
      return capacities.length > 0 ? this.#judge(capacities) : undefined;
    });
  }

  within(affinity: NodeSelector | undefined): BackendFigure {
    return remembered(this.#byAffinity, affinity, () => {
      const nodes = this.#nodes.selectedBy(affinity);
      if (nodes.length === 0) return this.#judge(this.#topology.within(affinity));
      return this.#judge([...new Set(nodes.flatMap((node) => this.#topology.reachedFrom(node)))]);
    });
  }

  /** Nothing says which of several holds the volume, so the tightest counts. */
  #judge(capacities: readonly CSIStorageCapacity[]): BackendFigure {
    const reports = capacities.flatMap((it) => reportOf(it) ?? []);
    const [tightest] = reports.sort(byTightness);
    if (!tightest) return unknownCapacity(this.#name, capacities[0]);
    const [largestVolumeBytes] = reports
      .flatMap((it) => it.largestVolumeBytes ?? [])
      .sort((a, b) => Number(a - b));
    const { capacity, freeBytes, takenAtMs } = tightest;
    const bound =
      largestVolumeBytes === undefined
        ? ''
        : ` No volume may be larger than ${aboutBytes(largestVolumeBytes)}.`;
    return {
      // Not the object's name: a provisioner may replace the object, or have two for a while.
      pool: `${this.#name} ${stableJson(capacity.nodeTopology)}`,
      freeBytes,
      takenAtMs,
      largestVolumeBytes,
      blockage: {
        reason: 'BackendFull',
        message: `The driver of the StorageClass ${this.#name} reports no room for a larger volume where this one is. Add storage to the backend, or free some.`,
        detail: ` The CSIStorageCapacity ${keyOf(capacity)} gives ${aboutBytes(freeBytes)} as free, and growth since it was written counts against that.${bound}`,
      },
    };
  }
}

interface Report extends Pick<BackendFigure, 'freeBytes' | 'takenAtMs' | 'largestVolumeBytes'> {
  readonly capacity: CSIStorageCapacity;
}

function reportOf(capacity: CSIStorageCapacity): Report | undefined {
  const [free, largest] = [capacity.capacity, capacity.maximumVolumeSize].map((text) =>
    text === undefined ? undefined : parseQuantity(text),
  );
  // If a new volume of some size can be made, at least that much is free.
  const freeBytes = free ?? largest;
  if (freeBytes === undefined) return undefined;
  const takenAt = lastWriteOf(capacity)?.time ?? capacity.metadata.creationTimestamp;
  return {
    capacity,
    freeBytes,
    takenAtMs: Date.parse(takenAt ?? '') || 0,
    // The field is about new volumes. One that only repeats the free space bounds no existing one.
    largestVolumeBytes: largest !== undefined && largest < freeBytes ? largest : undefined,
  };
}

function byTightness(a: Report, b: Report): number {
  return (
    Number(a.freeBytes - b.freeBytes) ||
    a.takenAtMs - b.takenAtMs ||
    (keyOf(a.capacity) < keyOf(b.capacity) ? -1 : 1)
  );
}

function unknownCapacity(className: string, empty: CSIStorageCapacity | undefined): BackendFigure {
  const cause = empty
    ? 'its CSIStorageCapacity for the place of this volume has no figure'
    : 'no CSIStorageCapacity covers the place of this volume';
  return {
    pool: `${className} unknown`,
    freeBytes: 0n,
    takenAtMs: 0,
    blockage: {
      reason: 'CapacityUnknown',
      message: `The driver of the StorageClass ${className} reports its free space, but ${cause}. Check that the driver and its provisioner run there. If the driver reports no longer, delete the CSIStorageCapacities of the class.`,
      ...(empty && { detail: ` The one without a figure is ${keyOf(empty)}.` }),
    },
  };
}

/** Keeps the class, the place, the figures, and when those were last written. */
export function trimCapacity(object: CSIStorageCapacity): CSIStorageCapacity {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = object.metadata;
  const { storageClassName, nodeTopology, capacity, maximumVolumeSize } = object;
  const write = lastWriteOf(object);
  const managedFields = write && [{ time: write.time }];
  return {
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp, managedFields },
    storageClassName,
    nodeTopology,
    capacity,
    maximumVolumeSize,
  };
}

/** Someone else's label makes the figures no newer. A trimmed entry lists no fields. */
function lastWriteOf({ metadata }: CSIStorageCapacity): ManagedFieldsEntry | undefined {
  return metadata.managedFields
    ?.filter(({ fieldsV1 }) => !fieldsV1 || FIGURE_FIELDS.some((it) => member(fieldsV1, it)))
    .sort((a, b) => (a.time ?? '').localeCompare(b.time ?? ''))
    .at(-1);
}

function remembered<K, V>(memo: Map<K, V>, key: K, compute: () => V): V {
  if (!memo.has(key)) memo.set(key, compute());
  return memo.get(key) as V;
}
