import type { Container, ContainerStatus } from 'kubernetes-types/core/v1.js';
import { member } from '../../../../base/json.js';
import { lastLineOf } from '../../../../drivers/workloads/pods.js';
import type * as kinds from '../../../../kube/resources.js';
import { someOf, step } from '../../../claim/finding.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { failuresOf, logStep, writtenBy } from './failures.js';
import { whyFsGroupIsSkipped } from './fs-group.js';
import { claimNamesIn, titleOf, type PodVolume } from './pod-volumes.js';
import { securityContextStep } from './security-context.js';

const DENIED =
  /permission denied|operation not permitted|EACCES|AccessDenied(Exception)?: \/|not writable/i;

/**
 * Whether a container that keeps failing may not write to its volume. The error is usually only in
 * its log, so without a termination message this is a suspicion, and a `Warning`.
 */
export function permissionsProblem(pod: kinds.Pod, snapshot: StorageSnapshot): Problem | undefined {
  for (const failure of failuresOf(pod, snapshot)) {
    const { container, status, run, volumes } = failure;
    const denial = run.message?.split('\n').findLast((line) => DENIED.test(line));
    // It has named another cause.
    if (run.message?.trim() && !denial) continue;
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
      next: [logStep(pod, failure, look), ...curesFor(pod, container, first, skip !== undefined)],
    };
  }
  return undefined;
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
  // A volume that could not be read may be such a folder.
  if (!claimName || !volume || volume.spec?.hostPath) return true;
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
