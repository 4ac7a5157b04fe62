// What a mover's pod takes from the workload's.
import type { Container, PodSpec, SELinuxOptions } from 'kubernetes-types/core/v1.js';
import { member } from '../../base/json.js';
import { hasEnded } from '../../claims/pods.js';
import type { Node, Pod } from '../../kube/resources.js';
import type { Finding, MoverSettings } from '../kind.js';
import { namesClaim } from '../plan/facts.js';
import { livePodsOf, nodeNamesOf, type CheckFacts } from './facts.js';
import { finding } from './finding.js';
import { makerOf } from './manifests.js';

const ENFORCED_LEVEL = 'pod-security.kubernetes.io/enforce';

/** One container that mounts the claim. */
interface Mounter {
  readonly pod: Pod;
  readonly container: Container;
  readonly isWriter: boolean;
}

/** The settings for a mover that runs as root. */
export function moverSettingsOf(facts: CheckFacts): MoverSettings {
  const [nodeName] = nodeNamesOf(facts);
  const recorded = facts.stage === 'cutover' && facts.move.status?.mover;
  if (!nodeName && recorded) return recorded;
  const models = modelsOf(facts);
  const model = models.find(({ spec }) => spec?.nodeName === nodeName) ?? models[0];
  const { tolerations, imagePullSecrets } = model?.spec ?? {};
  const [labels] = mountersOf(facts).flatMap((it) => seLinuxOptionsOf(it) ?? []);
  return {
    ...(nodeName && { nodeName }),
    canCopyLive: whyNoLiveCopy(facts) === undefined,
    ...(tolerations && { tolerations }),
    ...(imagePullSecrets && { imagePullSecrets }),
    ...(labels && { seLinuxOptions: { ...labels } }),
  };
}

/** By the label, since Stowage's own account may be exempt from Pod Security. */
export function admitsNoRoot({ namespace }: Pick<CheckFacts, 'namespace'>): boolean {
  const level = namespace?.metadata.labels?.[ENFORCED_LEVEL];
  // Kubernetes takes a level that it does not know for the strictest.
  return level !== undefined && !['privileged', 'baseline'].includes(level);
}

/** The one user, other than root, who writes to the claim. */
export function workloadUserOf(facts: CheckFacts): MoverSettings['user'] {
  const mounters = mountersOf(facts);
  const writers = mounters.filter(({ isWriter }) => isWriter);
  const [first, ...others] = (writers.length > 0 ? writers : mounters).map(userOf);
  if (!first && facts.stage === 'cutover') return facts.move.status?.mover?.user;
  return others.every((it) => it?.runAsUser === first?.runAsUser) ? first : undefined;
}

export function userUnknown({ claim }: CheckFacts): Finding {
  const { name, namespace = '' } = claim.metadata;
  return finding(
    'UserUnknown',
    `The namespace ${namespace} admits no root, so the data must be copied as the workload's user, and no pod on the claim ${name} shows one such user.`,
    'Run the workload with the same runAsUser in each container that writes to the claim, or set the Pod Security level to baseline for the time of the move.',
  );
}

export function noLiveCopy(facts: CheckFacts): Finding | undefined {
  return livePodsOf(facts).length > 0 ? whyNoLiveCopy(facts) : undefined;
}

function whyNoLiveCopy(facts: CheckFacts): Finding | undefined {
  const { metadata, spec } = facts.claim;
  const because = (cause: string, advice: string): Finding =>
    finding(
      'NoLiveCopy',
      `All the data of ${metadata.name} is copied while the workload is stopped, because ${cause}.`,
      advice,
    );
  if (spec?.accessModes?.includes('ReadWriteOncePod')) {
    return because('the claim is ReadWriteOncePod', 'Plan for a longer downtime.');
  }
  const mounters = mountersOf(facts);
  const levels = new Set(mounters.map((it) => seLinuxOptionsOf(it)?.level));
  const hasSeLinux = mounters.some((it) => showsSeLinux(it, facts.nodes));
  if (!hasSeLinux || (levels.size === 1 && !levels.has(undefined))) return undefined;
  return because(
    "a second pod would relabel the files: the workload's pods name no single SELinux level",
    "Set seLinuxOptions.level in the workload's securityContext, or plan for a longer downtime.",
  );
}

/** No field says that a node's runtime labels volumes, but these systems do so by default. */
function showsSeLinux(mounter: Mounter, nodes: readonly Node[] = []): boolean {
  const { spec } = mounter.pod;
  if (seLinuxOptionsOf(mounter) ?? member(spec?.securityContext, 'seLinuxChangePolicy'))
    return true;
  const node = nodes.find(({ metadata }) => metadata.name === spec?.nodeName);
  const { osImage = '', containerRuntimeVersion = '' } = node?.status?.nodeInfo ?? {};
  const isLikeRedHat = /Red Hat|Fedora|CentOS|Rocky|AlmaLinux|Oracle/.test(osImage);
  return (
    /CoreOS|Bottlerocket/.test(osImage) ||
    (isLikeRedHat && containerRuntimeVersion.startsWith('cri-o'))
  );
}

function seLinuxOptionsOf({ pod, container }: Mounter): SELinuxOptions | undefined {
  const options =
    container.securityContext?.seLinuxOptions ?? pod.spec?.securityContext?.seLinuxOptions;
  // Admission has never seen a template, which may name a type that the namespace forbids.
  const allowed = pod.metadata.uid ? options : options?.level && { level: options.level };
  return allowed && Object.keys(allowed).length > 0 ? allowed : undefined;
}

function userOf({ pod, container }: Mounter): MoverSettings['user'] {
  const { fsGroup, supplementalGroups, ...ofPod } = pod.spec?.securityContext ?? {};
  const status = pod.status?.containerStatuses?.find(({ name }) => name === container.name);
  // Newer nodes report the user that the image has chosen.
  const reported = (field: string): number | undefined => {
    const id = ['user', 'linux', field].reduce<unknown>(member, status);
    return typeof id === 'number' ? id : undefined;
  };
  const runAsUser = container.securityContext?.runAsUser ?? ofPod.runAsUser ?? reported('uid');
  const runAsGroup = container.securityContext?.runAsGroup ?? ofPod.runAsGroup ?? reported('gid');
  return runAsUser ? { runAsUser, runAsGroup, fsGroup, supplementalGroups } : undefined;
}

/** The pods that run, or else those that have ended, or else what a StatefulSet would make. */
function modelsOf(facts: CheckFacts): Pod[] {
  const { name: claimName } = facts.claim.metadata;
  const pods = (facts.pods ?? []).filter((pod) => namesClaim(pod, claimName));
  const running = pods.filter((pod) => !hasEnded(pod));
  if (pods.length > 0) return running.length > 0 ? running : pods;
  const maker = makerOf(facts);
  const spec = maker?.set.spec?.template.spec;
  if (!spec) return [];
  const volumes = [{ name: maker.name, persistentVolumeClaim: { claimName } }];
  return [{ metadata: { name: '' }, spec: { ...spec, volumes } }];
}

function mountersOf(facts: CheckFacts): Mounter[] {
  return modelsOf(facts).flatMap((pod) => {
    const { containers = [], initContainers = [], volumes = [] }: Partial<PodSpec> = pod.spec ?? {};
    const names = volumes
      .filter((it) => it.persistentVolumeClaim?.claimName === facts.claim.metadata.name)
      .map(({ name }) => name);
    const among = (candidates: readonly Container[]): Mounter[] =>
      candidates.flatMap((container) => {
        const mounts = (container.volumeMounts ?? []).filter(({ name }) => names.includes(name));
        const isWriter = mounts.some(({ readOnly }) => !readOnly);
        return mounts.length > 0 ? { pod, container, isWriter } : [];
      });
    const main = among(containers);
    return main.length > 0 ? main : among(initContainers);
  });
}
