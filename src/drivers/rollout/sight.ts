import { UserError } from '../../base/errors.js';
import { hashOf } from '../../base/json.js';
import type { Selection } from '../../kube/client.js';
import type { KubeObject } from '../../kube/object.js';
import * as kinds from '../../kube/resources.js';
import type { CSINode, DaemonSet, Node, Pod } from '../../kube/resources.js';
import { trimNode } from '../../runtime/nodes.js';
import type { Runtime } from '../../runtime/runtime.js';
import { SelectionWatches } from '../../runtime/selection-watches.js';
import type { Workload } from '../workloads/pod-changes.js';
import { selectionOf, trimPod } from '../workloads/pods.js';
import { isEvicting } from './actions.js';
import type { RolloutFacts } from './facts.js';
import { isController } from './gate.js';
import { isStaged, PROBE_OF } from './marks.js';
import { driverNodesOf, nodePodsOf, type NodePod } from './nodes.js';
import { isOutdated } from './plan-node.js';
import { whyUnfitForProbes } from './probe.js';
import type { RolloutRecord } from './record.js';
import { CurrentRevisions } from './revisions.js';
import type { RolloutSettings } from './settings.js';
import { isForward } from './view.js';
import { VolumeUsers } from './volume-users.js';

/** Classes are not watched. */
export const CLASS_RECHECK_MS = 5_000;

export interface Question {
  readonly record: RolloutRecord;
  readonly settings: RolloutSettings;
  readonly isPaused: boolean;
  readonly driverNames: readonly string[];
  readonly workloads: readonly Workload[];
}

/** Reads what one driver's rollout depends on. It watches the nodes only while there is work. */
export class RolloutSight {
  readonly #runtime: Runtime;
  readonly #id: string;
  readonly #watchedSinceMs: number;
  readonly #pods: SelectionWatches<Pod>;
  readonly #probes: SelectionWatches<Pod>;
  readonly #nodes: SelectionWatches<Node>;
  readonly #csiNodes: SelectionWatches<CSINode>;
  readonly #revisions: CurrentRevisions;
  readonly #users: VolumeUsers;
  #class: { name: string; atMs: number; obstacle: string | undefined } | undefined;

  constructor(runtime: Runtime, id: string, wake: () => void) {
    this.#runtime = runtime;
    this.#id = id;
    this.#watchedSinceMs = runtime.clock.now();
    this.#pods = new SelectionWatches(runtime, kinds.pods, { trim: trimPod, wake });
    this.#probes = new SelectionWatches(runtime, kinds.pods, { trim: trimPod, wake });
    this.#nodes = new SelectionWatches(runtime, kinds.nodes, { trim: trimNode, wake });
    this.#csiNodes = new SelectionWatches(runtime, kinds.csiNodes, { trim: trimCsiNode, wake });
    this.#revisions = new CurrentRevisions(runtime.client);
    this.#users = new VolumeUsers(runtime.client);
  }

  async podsOf(
    workloads: readonly Workload[],
    signal: AbortSignal,
  ): Promise<{ workload: Workload; pods: Pod[] }[]> {
    const lists = await follow(this.#pods, 'pods', workloads.map(selectionOf), signal);
    return workloads.map((workload, at) => ({ workload, pods: lists[at] ?? [] }));
  }

  /** It also shows that the rights are there, so call it before a new version is written. */
  async nodes(signal: AbortSignal): Promise<{ nodes: Node[]; csiNodes: CSINode[] }> {
    const [nodes = []] = await follow(this.#nodes, 'nodes', [{}], signal);
    const [csiNodes = []] = await follow(this.#csiNodes, 'csinodes', [{}], signal);
    return { nodes, csiNodes };
  }

  /** `undefined` until the DaemonSet controller has seen every template. */
  async read(
    question: Question,
    signal: AbortSignal,
  ): Promise<{ facts: RolloutFacts; pods: NodePod[] } | undefined> {
    const { record, settings, isPaused, driverNames, workloads } = question;
    const daemonSets = workloads.filter(isStaged) as DaemonSet[];
    const revisions = await this.#revisions.of(daemonSets, signal);
    if (!revisions) return undefined;
    const withPods = await this.podsOf(workloads, signal);
    // One pod may match several selectors.
    const pods = [
      ...new Map(withPods.flatMap((it) => it.pods).map((it) => [it.metadata.uid, it])).values(),
    ];
    const sources = { driverNames, daemonSets, revisions, pods };
    const nodePods = nodePodsOf(sources);
    const isAtRest =
      (record.phase === 'Complete' || record.phase === 'RolledBack') &&
      !nodePods.some((it) => isOutdated(it, record));
    if (isAtRest) await Promise.all([this.#nodes.close(), this.#csiNodes.close()]);
    const listed = isAtRest ? { nodes: [], csiNodes: [] } : await this.nodes(signal);
    const nodes = driverNodesOf({ ...sources, ...listed });
    // Until it is cordoned, a node may get more users.
    const drained = record.batch.filter(
      (it) => settings.drain && isEvicting(it) && nodes.get(it.node)?.node.spec?.unschedulable,
    );
    const labelSelector = `${PROBE_OF}=${this.#id}`;
    const selections = daemonSets.map(({ metadata: { namespace } }) => ({
      namespace,
      labelSelector,
    }));
    const probes = (await follow(this.#probes, 'pods', selections, signal)).flat();
    const facts = {
      ...{ id: this.#id, settings, isPaused, daemonSets, nodes },
      revisions: hashOf([...revisions].sort()),
      controllers: withPods.filter(({ workload }) => isController(workload)),
      probes: new Map(probes.map((it) => [it.metadata.name, it])),
      users: await this.#users.on(drained, driverNames, signal),
      probeObstacle: await this.#probeObstacle(question, signal),
      watchedSinceMs: this.#watchedSinceMs,
      nowMs: this.#runtime.clock.now(),
    };
    return { facts, pods: nodePods };
  }

  async close(): Promise<void> {
    await Promise.all(
      [this.#pods, this.#probes, this.#nodes, this.#csiNodes].map((it) => it.close()),
    );
  }

  async #probeObstacle(
    { record, settings, driverNames }: Question,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    const name = settings.probe?.storageClassName;
    if (name === undefined || !isForward(record.phase)) return undefined;
    const { client, clock } = this.#runtime;
    const atMs = clock.monotonic();
    if (this.#class?.name !== name || atMs - this.#class.atMs >= CLASS_RECHECK_MS) {
      const found = await client.find(kinds.storageClasses, { name }, { signal });
      this.#class = { name, atMs, obstacle: whyUnfitForProbes(name, found, driverNames) };
    }
    return this.#class.obstacle;
  }
}

async function follow<T extends KubeObject>(
  watches: SelectionWatches<T>,
  plural: string,
  selections: readonly Selection[],
  signal: AbortSignal,
): Promise<T[][]> {
  const lists = await watches.follow(selections, signal);
  if (lists) return lists;
  throw new UserError(
    `the operator may not list and watch ${plural}; give it this release's roles`,
  );
}

export function trimCsiNode({ metadata: { name, uid, resourceVersion }, spec }: CSINode): CSINode {
  // The server sends null for a node without drivers.
  const listed = spec.drivers as CSINode['spec']['drivers'] | null;
  const drivers = (listed ?? []).map(({ name, nodeID }) => ({ name, nodeID }));
  return { metadata: { name, uid, resourceVersion }, spec: { drivers } };
}
