import { messageOf } from '../base/errors.js';
import { ApiError, isRefusal } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import type { KubeObject } from '../kube/object.js';
import type { Resource } from '../kube/resource.js';
import { namespaces, nodes, persistentVolumeClaims, persistentVolumes } from '../kube/resources.js';
import { pods, type PersistentVolumeClaim, type Pod } from '../kube/resources.js';
import { checkMove } from './check/check.js';
import { bindingSpecOf } from './claims.js';
import { isHoldRefusal } from './hold-policy.js';
import type { VolumeMove } from './kind.js';
import { moverPodOf } from './mover-pod.js';
import { claimNamesOf } from './names.js';
import { isAtWork, isHeld } from './phases.js';
import { checkStageOf, namesClaim, needsProbe, type MoveFacts } from './plan/facts.js';

export interface ObserveOptions {
  readonly moverImage: string;
  readonly signal: AbortSignal;
  /** Reads only these pods, which is enough to learn that a wait goes on. Default: lists them all. */
  readonly podNames?: readonly string[] | undefined;
}

/** Reads everything live: a cache may lag, and few moves run at once. */
export async function observe(
  client: Client,
  move: VolumeMove,
  { moverImage, signal, podNames }: ObserveOptions,
): Promise<MoveFacts> {
  const { namespace: namespaceName = '' } = move.metadata;
  const { source, target, mover } = move.status ?? {};
  const find = async <T extends KubeObject>(
    resource: Resource<T>,
    names: readonly (string | undefined)[],
  ): Promise<Map<string, T>> => {
    const found = await Promise.all(
      names.flatMap((name) =>
        name ? client.find(resource, { namespace: namespaceName, name }, { signal }) : [],
      ),
    );
    return new Map(found.flatMap((it) => (it ? [[it.metadata.name, it]] : [])));
  };

  // Volumes come first, so a `claimRef` to a claim that is then not found is really a stale one.
  const volumes = await find(persistentVolumes, [source?.volumeName, target?.volumeName]);
  const [claims, namespace] = await Promise.all([
    find(persistentVolumeClaims, claimNamesOf(move)),
    client.get(namespaces, { name: namespaceName }, { signal }),
  ]);
  const claim = claims.get(move.spec.claimName);
  const { volumeName = '' } = claim?.spec ?? {};
  const stage = checkStageOf(move);
  const [others, foundNodes, verdict, probe] = await Promise.all([
    find(persistentVolumes, volumes.has(volumeName) ? [] : [volumeName]),
    find(nodes, isAtWork(move) && !isHeld(move) ? [mover?.nodeName] : []),
    stage && checkMove(client, move, { stage, moverImage, signal }),
    claim && needsProbe(move) ? probeHold(client, move, claim, { moverImage, signal }) : undefined,
  ]);
  // Pods come last, so that none can have been admitted between this list and a refused probe.
  const found = podNames
    ? [...(await find(pods, podNames)).values()]
    : await listPods(client, move, signal);
  return {
    nowMs: client.clock.now(),
    moverImage,
    move,
    volumes: new Map([...volumes, ...others]),
    claims,
    namespace,
    node: foundNodes.get(mover?.nodeName ?? ''),
    verdict,
    probe,
    pods: found,
  };
}

async function listPods(client: Client, move: VolumeMove, signal: AbortSignal): Promise<Pod[]> {
  const claimNames = claimNamesOf(move);
  const { namespace } = move.metadata;
  const found: Pod[] = [];
  for await (const { items } of client.pages(pods, {
    namespace,
    signal,
    skipsManagedFields: true,
  })) {
    found.push(...items.filter((pod) => claimNames.some((name) => namesClaim(pod, name))));
  }
  return found;
}

/** Both lack the annotation that lets the move's own objects pass. */
async function probeHold(
  client: Client,
  move: VolumeMove,
  claim: PersistentVolumeClaim,
  { moverImage: image, signal }: ObserveOptions,
): Promise<MoveFacts['probe']> {
  const isKeptOut = async (resource: Resource, object: KubeObject): Promise<boolean> => {
    const metadata = { ...object.metadata, annotations: {} };
    try {
      await client.create(resource, { ...object, metadata }, { dryRun: true, signal });
      return false;
    } catch (error) {
      if (isRefusal(error)) return isHoldRefusal(messageOf(error));
      throw error;
    }
  };
  const settings = move.status?.mover ?? { canCopyLive: false };
  const { name, namespace = '', labels = {} } = claim.metadata;
  const twin = { metadata: { name, namespace, labels }, spec: bindingSpecOf(claim) };
  try {
    const [isPodKeptOut, isClaimKeptOut] = await Promise.all([
      isKeptOut(pods, moverPodOf(move, { task: 'survey', image, settings, mountsSource: true })),
      isKeptOut(persistentVolumeClaims, twin),
    ]);
    return { pod: isPodKeptOut, claim: isClaimKeptOut };
  } catch (error) {
    // Without a plan, no deadline would pass and no hold would end.
    if (error instanceof ApiError) return { error: messageOf(error) };
    throw error;
  }
}
