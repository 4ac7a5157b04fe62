import type { Container, ContainerStateTerminated } from 'kubernetes-types/core/v1.js';
import type { ContainerStatus } from 'kubernetes-types/core/v1.js';
import { member } from '../../../base/json.js';
import { lastLineOf } from '../../../drivers/workloads/pods.js';
import type * as kinds from '../../../kube/resources.js';
import { someOf, step } from '../../claim/finding.js';
import type { StorageSnapshot } from '../snapshot.js';
import type { Problem } from '../trouble.js';
import { whyFsGroupIsSkipped } from './fs-group.js';
import { claimNamesIn, podStep, titleOf, unreadyContainersOf, volumesOf } from './pod-volumes.js';
import type { PodVolume } from './pod-volumes.js';
import { securityContextStep } from './security-context.js';

const DENIED =
  /permission denied|operation not permitted|EACCES|AccessDenied(Exception)?: \/|not writable/i;
/** A program that may not write to its data finds that out as it starts. */
const START_MS = 2 * 60_000;
/** From here on, an exit code means a program that could not be run, or a signal. */
const FIRST_ABNORMAL_EXIT = 126;

/**
 * Whether a container that keeps failing may not write to its volume. The error is usually only in
 * its log, so without a termination message this is a suspicion, and a `Warning`.
 */
export function permissionsProblem(pod: kinds.Pod, snapshot: StorageSnapshot): Problem | undefined {
  if (pod.metadata.deletionTimestamp) return undefined;
  for (const { container, status } of unreadyContainersOf(pod)) {
    const run = repeatedFailureOf(status, snapshot);
    if (!run) continue;
    const denial = run.message?.split('\n').findLast((line) => DENIED.test(line));
    // It has named another cause.
    if (run.message?.trim() && !denial) continue;
    const volumes = writtenBy(container, volumesOf(pod, snapshot));
    const isNamed = container.volumeMounts?.some(
      ({ name, mountPath }) =>
        volumes.some((it) => it.name === name) && denial?.includes(mountPath),
    );
    if (!(isNonRoot(pod, container, status) ?? isNamed)) continue;
    const suspects = volumes.filter(
      (it) =>
        (pod.spec?.securityContext?.fsGroup === undefined || whyFsGroupIsSkipped(it, snapshot)) &&
        (isNamed === true || !isLikelyWritable(pod, it)),
    );
    const [first] = suspects;
    if (!first) continue;
    const skip = whyFsGroupIsSkipped(first, snapshot);
    const previous = status.state?.terminated ? [] : ['--previous'];
    const look = 'Look for “Permission denied” in its log';
    const cause = skip ? `fsGroup has no effect, since ${skip}` : 'the pod has no fsGroup';
    return {
      reason: skip ? 'FsGroupSkipped' : 'NoFsGroup',
      severity: isNamed ? 'Critical' : 'Warning',
      summary: `Container ${container.name} of pod ${pod.metadata.name} keeps failing, ${isNamed ? 'because' : 'perhaps because'} it may not write to ${someOf(suspects.map(titleOf))}: it does not run as root, and ${cause}.`,
      details: [
        denial
          ? `Its status says: ${lastLineOf(denial)}`
          : 'Only its log can confirm that. If the log names another cause, the storage is not at fault.',
      ],
      link: 'Pod',
      claims: claimNamesIn(suspects),
      next: [
        podStep(pod, look, 'logs', '-c', container.name, ...previous),
        ...curesFor(pod, container, first, skip !== undefined),
      ],
    };
  }
  return undefined;
}

/** The last run of a container that has ended twice or more, soon after its start and by itself. */
function repeatedFailureOf(
  { state, lastState, restartCount }: ContainerStatus,
  snapshot: StorageSnapshot,
): ContainerStateTerminated | undefined {
  const run = state?.terminated ?? lastState?.terminated;
  if (!run || restartCount < (state?.running ? 2 : 1)) return undefined;
  if (state?.running && snapshot.ageMs(state.running.startedAt) > START_MS) return undefined;
  if (state?.waiting && state.waiting.reason !== 'CrashLoopBackOff') return undefined;
  const tookMs = Date.parse(run.finishedAt ?? '') - Date.parse(run.startedAt ?? '');
  const isOwnExit =
    run.reason !== 'OOMKilled' && run.exitCode > 0 && run.exitCode < FIRST_ABNORMAL_EXIT;
  return isOwnExit && !(tookMs > START_MS) ? run : undefined;
}

function writtenBy({ volumeMounts = [] }: Container, volumes: readonly PodVolume[]): PodVolume[] {
  return volumes.filter(
    ({ name, isReadOnly }) =>
      !isReadOnly && volumeMounts.some((it) => it.name === name && !it.readOnly),
  );
}

/** `undefined` if its image decides, and kubelet does not report the user. */
function isNonRoot(
  { spec }: kinds.Pod,
  { securityContext }: Container,
  status?: ContainerStatus,
): boolean | undefined {
  const context = { ...spec?.securityContext, ...securityContext };
  // Kubelet reports it from 1.33 on, with a runtime that can.
  const reported = ['user', 'linux', 'uid'].reduce<unknown>((at, key) => member(at, key), status);
  const user = context.runAsUser ?? reported;
  return user === undefined ? context.runAsNonRoot || undefined : user !== 0;
}

/** Provisioners make a host's folder writable for all, and an init container of root's is there to chown. */
function isLikelyWritable(pod: kinds.Pod, podVolume: PodVolume): boolean {
  const { volume, claimName } = podVolume;
  // An inline volume usually holds secrets, and is only read.
  if (!claimName || volume?.spec?.hostPath) return true;
  return (pod.spec?.initContainers ?? []).some(
    (it) => !isNonRoot(pod, it) && writtenBy(it, [podVolume]).length > 0 && hasSucceeded(pod, it),
  );
}

function hasSucceeded({ status }: kinds.Pod, { name }: Container): boolean {
  const state = status?.initContainerStatuses?.find((it) => it.name === name)?.state;
  return state?.terminated?.exitCode === 0;
}

function curesFor(
  pod: kinds.Pod,
  container: Container,
  { driver, volume }: PodVolume,
  isSkipped: boolean,
): NonNullable<Problem['next']> {
  if (!isSkipped) {
    const { runAsGroup, runAsUser } = {
      ...pod.spec?.securityContext,
      ...container.securityContext,
    };
    const fsGroup = [runAsGroup, runAsUser].find(Boolean) ?? 1000;
    const context = { fsGroup, fsGroupChangePolicy: 'OnRootMismatch' };
    return [securityContextStep(pod, 'If so, give the volume to a group of the pod', context)];
  }
  const why =
    'If so, give the folder to the container’s user, on the server or from an init container';
  const target = volume ? `pv/${volume.metadata.name}` : `csidriver/${driver ?? ''}`;
  const policy = driver ? ', or set fsGroupPolicy: File if the driver supports that' : '';
  return [step(why + policy, 'kubectl', 'describe', target)];
}
