import { unlessMalformed } from '../../../../base/errors.js';
import { indexBy } from '../../../../base/groups.js';
import { counted } from '../../../../base/text.js';
import { classNameOf, requestOf, sizeOf, type Size } from '../../../../claims/claim.js';
import { TopologyIndex } from '../../../../growth/backend/topology.js';
import type * as kinds from '../../../../kube/resources.js';
import { step } from '../../../claim/finding.js';
import { csiDriverOf, provisionerOf } from '../../driver-name.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { attachmentsOfDisk } from './attachments.js';

type Claim = kinds.PersistentVolumeClaim;

const NODES_SHOWN = 3;

/** Something that a pod's claims need of a node. */
interface Need {
  /** The same for needs that the same nodes meet. */
  readonly key: string;
  /** How the scheduler says that a node does not meet it. */
  readonly complaint: RegExp;
  /** How surely the objects would show a node that does not meet it. */
  readonly sight: 'full' | 'partial' | 'none';
  /** Follows the node's name. `undefined` if the node meets it. */
  lackAt(node: kinds.Node): string | undefined;
  readonly problem: Omit<Problem, 'severity'> & { readonly details: readonly string[] };
}

/**
 * The nodes that the pod could use lack room for its volumes, by count or by size.
 *
 * @param nodes Those nodes, or `undefined` if nodes could not be read.
 * @param refusal The scheduler's message. It counts pods' volumes, which cannot all be seen from here.
 */
export function roomProblem(
  pod: kinds.Pod,
  nodes: readonly kinds.Node[] | undefined,
  refusal: string,
  snapshot: StorageSnapshot,
): Problem | undefined {
  if (nodes?.length === 0) return undefined;
  const claims = snapshot.claimsOf(pod);
  const needs = [
    ...slotNeeds(pod, claims, snapshot),
    ...claims.flatMap((claim) => spaceNeed(pod, claim, snapshot) ?? []),
  ].map((need) => ({ ...need, lacking: nodes ? lackingAmong(nodes, need, snapshot) : [] }));
  const named = needs.filter(({ complaint }) => complaint.test(refusal));
  const need =
    needs.find(({ lacking }) => lacking.length === nodes?.length) ??
    named.find(({ lacking }) => lacking.length > 0) ??
    named.find(({ sight }) => !nodes || sight === 'none') ??
    // The complaint may be about other nodes, while these lack CPU or memory.
    (refusal.includes('Insufficient') ? undefined : named.find(({ sight }) => sight === 'partial'));
  if (!need) return undefined;
  const lacks = need.lacking
    .slice(0, NODES_SHOWN)
    .map((node) => `The node ${node.metadata.name} ${need.lackAt(node) ?? ''}.`);
  return { ...need.problem, severity: 'Critical', details: [...lacks, ...need.problem.details] };
}

function slotNeeds(pod: kinds.Pod, claims: readonly Claim[], snapshot: StorageSnapshot): Need[] {
  const byDriver = indexBy(claims, (claim) => {
    const volume = snapshot.volumeOf(claim);
    const driver = volume ? csiDriverOf(volume) : provisionerOf(claim, snapshot);
    return driver ? [driver] : [];
  });
  const { csiNodes, csiDrivers, attachments } = snapshot.seen;
  const limited = [...byDriver].filter(
    ([driver]) => !csiNodes.covers() || snapshot.index(driversWithLimits).has(driver),
  );
  return limited.map(([driver, own]) => {
    // A volume that a node has already takes no further slot there.
    const attachedTo = own
      .flatMap((claim) => snapshot.volumeOf(claim) ?? [])
      .flatMap((volume) => attachmentsOfDisk(volume, snapshot).map(({ spec }) => spec.nodeName));
    return {
      key: [driver, own.length, ...attachedTo].join(' '),
      complaint: /max volume count/,
      sight:
        csiNodes.covers() &&
        attachments.covers() &&
        csiDrivers.get(driver)?.spec.attachRequired !== false
          ? 'partial'
          : 'none',
      lackAt({ metadata: { name } }) {
        const entry = csiNodes.get(name)?.spec.drivers.find((it) => it.name === driver);
        const limit = entry?.allocatable?.count ?? Infinity;
        const used =
          snapshot.index(attachmentsByDriverAndNode).get(`${driver} ${name}`)?.length ?? 0;
        const more = own.length - attachedTo.filter((it) => it === name).length;
        return more > 0 && used + more > limit
          ? `takes ${counted(limit, 'volume')} of that driver and has ${used} attached, and the pod needs ${more} more`
          : undefined;
      },
      problem: {
        reason: 'VolumeLimitReached',
        link: 'Driver',
        claims: own.map(({ metadata }) => metadata.name),
        summary: `The pod ${pod.metadata.name} cannot be scheduled: the nodes that could run it take no more volumes of the driver ${driver}.`,
        details: ['Add a node, use machines that take more disks, or move pods with volumes away.'],
        next: [
          step('See each node’s limit', 'kubectl', 'describe', 'csinodes'),
          step('See what is attached where', 'kubectl', 'get', 'volumeattachments'),
        ],
      },
    };
  });
}

function spaceNeed(pod: kinds.Pod, claim: Claim, snapshot: StorageSnapshot): Need | undefined {
  const { csiDrivers, capacities } = snapshot.seen;
  const driver = csiDrivers.get(provisionerOf(claim, snapshot));
  const request = unlessMalformed(() => requestOf(claim));
  if (claim.spec?.volumeName || !driver?.spec.storageCapacity || !request) return undefined;
  const className = classNameOf(claim) ?? '';
  const topology = snapshot.index(capacitiesByClass).get(className);
  return {
    key: `${className}/${request.text}`,
    complaint: /enough free storage/,
    sight: capacities.covers() ? 'full' : 'none',
    lackAt(node) {
      if (!capacities.covers()) return undefined;
      const [largest] = (topology?.reachedFrom(node) ?? [])
        .flatMap((it) => it.maximumVolumeSize ?? it.capacity ?? [])
        .flatMap((text): Size | [] => unlessMalformed(() => sizeOf(text)) ?? [])
        .sort((a, b) => Number(b.bytes - a.bytes));
      if (!largest) return 'has no CSIStorageCapacity with a figure, which counts as no room';
      return largest.bytes < request.bytes ? `has room for ${largest.text} at most` : undefined;
    },
    problem: {
      reason: 'NoStorageCapacity',
      link: 'StorageClass',
      claims: [claim.metadata.name],
      summary: `The pod ${pod.metadata.name} cannot be scheduled: the nodes that could run it lack room in the class ${className} for the ${request.text} of the claim ${claim.metadata.name}.`,
      details: [
        topology || !capacities.covers()
          ? 'Add disks or nodes, free some space, or make the claim again with a smaller size.'
          : `The CSIDriver ${driver.metadata.name} has storageCapacity, but nothing is reported for this class. Check that its provisioner runs, with --enable-capacity.`,
      ],
      next: [
        step(
          'See what the driver reports as free',
          ...['kubectl', 'get', 'csistoragecapacities', '-A', '-o'],
          'custom-columns=CLASS:.storageClassName,FREE:.capacity,LARGEST:.maximumVolumeSize,PLACE:.nodeTopology.matchLabels',
        ),
      ],
    },
  };
}

/** Worked out once for all the pods that ask the same of the same nodes. */
function lackingAmong(
  nodes: readonly kinds.Node[],
  need: Need,
  snapshot: StorageSnapshot,
): readonly kinds.Node[] {
  const known = snapshot.index(newAnswers);
  const answers = known.get(nodes) ?? new Map<string, kinds.Node[]>();
  const lacking = answers.get(need.key) ?? nodes.filter((node) => need.lackAt(node));
  known.set(nodes, answers.set(need.key, lacking));
  return lacking;
}

function newAnswers(): Map<readonly kinds.Node[], Map<string, kinds.Node[]>> {
  return new Map();
}

function driversWithLimits({ seen }: StorageSnapshot): Set<string> {
  const entries = seen.csiNodes.list().flatMap(({ spec }) => spec.drivers);
  return new Set(entries.flatMap((it) => (it.allocatable?.count === undefined ? [] : it.name)));
}

function attachmentsByDriverAndNode({
  seen,
}: StorageSnapshot): Map<string, kinds.VolumeAttachment[]> {
  return indexBy(seen.attachments.list(), ({ spec }) => [`${spec.attacher} ${spec.nodeName}`]);
}

function capacitiesByClass({ seen }: StorageSnapshot): Map<string, TopologyIndex> {
  const byClass = indexBy(seen.capacities.list(), (it) => [it.storageClassName]);
  return new Map([...byClass].map(([name, capacities]) => [name, new TopologyIndex(capacities)]));
}
