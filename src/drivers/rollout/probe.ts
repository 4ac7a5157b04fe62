import { formatDuration } from '../../base/duration.js';
import { hashOf } from '../../base/json.js';
import { SELECTED_NODE } from '../../claims/claim.js';
import type { Pod, StorageClass } from '../../kube/resources.js';
import { podTroubleOf } from '../workloads/pods.js';
import { isDue, type RolloutFacts } from './facts.js';
import { PROBE_OF } from './marks.js';
import type { Progress } from './record.js';

/** The pod's volume. Kubernetes names its claim after both, and deletes it with the pod. */
export const PROBE_VOLUME = 'volume';

const SCRIPT = 'echo "$0" > /probe/text && sync /probe/text && [ "$(cat /probe/text)" = "$0" ]';

export interface Probe {
  readonly name: string;
  readonly node: string;
}

/** Each step has a probe of its own, which a new leader finds under the same name. */
export function probeOf(node: string, { step, sinceMs }: Progress, id: string): Probe {
  return { name: `stowage-probe-${hashOf([id, node, step, sinceMs]).slice(0, 12)}`, node };
}

export interface ProbeFailure {
  readonly cause: string;
  /** Its Events say more. */
  readonly probe: Probe;
}

export function resultOf(
  node: string,
  progress: Progress,
  facts: RolloutFacts,
): 'Succeeded' | 'Running' | ProbeFailure {
  const probe = probeOf(node, progress, facts.id);
  const pod = facts.probes.get(probe.name);
  const { phase, message } = pod?.status ?? {};
  if (phase === 'Succeeded') return phase;
  if (phase !== 'Failed' && !isDue(progress, facts)) return 'Running';
  const problem =
    phase === 'Failed'
      ? 'a probe could not write and read a volume'
      : `a probe did not mount a volume within ${formatDuration(facts.settings.timeoutMs)}`;
  const detail = (pod && podTroubleOf(pod)?.message) ?? message;
  return { cause: detail ? `${problem}: ${detail}` : problem, probe };
}

/** Why a probe of this class would prove nothing, or leave something behind. */
export function whyUnfitForProbes(
  name: string,
  storageClass: StorageClass | undefined,
  driverNames: readonly string[],
): string | undefined {
  const subject = `The probe's StorageClass ${name}`;
  if (!storageClass) return `${subject} does not exist; create it, or name another`;
  const { provisioner, reclaimPolicy } = storageClass;
  if (!driverNames.includes(provisioner))
    return `${subject} belongs to ${provisioner}; name one of this driver`;
  return reclaimPolicy === 'Retain'
    ? `${subject} retains its volumes, so each probe would leave one behind; name one with the reclaim policy Delete`
    : undefined;
}

/** It goes through the scheduler, which a class that waits for its first consumer needs. */
export function probePod({ name, node }: Probe, facts: RolloutFacts): Pod | undefined {
  const {
    id,
    settings,
    daemonSets: [daemonSet],
  } = facts;
  if (!settings.probe || !daemonSet) return undefined;
  const { storageClassName, size, image } = settings.probe;
  const { namespace, name: owner, uid = '' } = daemonSet.metadata;
  const labels = { [PROBE_OF]: id };
  const matchFields = [{ key: 'metadata.name', operator: 'In', values: [node] }];
  const claim = {
    storageClassName,
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: size } },
  };
  // A class that binds at once would otherwise choose any zone.
  const metadata = { labels, annotations: { [SELECTED_NODE]: node } };
  const limits = { cpu: '100m', memory: '64Mi' };
  return {
    metadata: {
      namespace,
      name,
      labels,
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: owner, uid }],
    },
    spec: {
      restartPolicy: 'Never',
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 1,
      imagePullSecrets: daemonSet.spec?.template.spec?.imagePullSecrets,
      tolerations: [{ operator: 'Exists' }],
      affinity: {
        nodeAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchFields }] },
        },
      },
      containers: [
        {
          name: 'probe',
          image,
          command: ['sh', '-c', SCRIPT, name],
          resources: { requests: { cpu: '0', memory: '0' }, limits },
          securityContext: { allowPrivilegeEscalation: false },
          terminationMessagePolicy: 'FallbackToLogsOnError',
          volumeMounts: [{ name: PROBE_VOLUME, mountPath: '/probe' }],
        },
      ],
      volumes: [
        {
          name: PROBE_VOLUME,
          ephemeral: { volumeClaimTemplate: { metadata, spec: claim } },
        },
      ],
    },
  };
}
