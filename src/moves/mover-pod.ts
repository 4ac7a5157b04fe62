import type { PodSecurityContext } from 'kubernetes-types/core/v1.js';
import { MOVE } from '../claims/moving.js';
import type { Pod } from '../kube/resources.js';
import { SOURCE_PATH, TARGET_PATH, type MoverTask } from '../mover/contract.js';
import type { MoverSettings, VolumeMove } from './kind.js';
import { moverNameOf, spareClaimNameOf } from './names.js';
import { volumeMoves } from './resources.js';
import { MOVE_UID } from './volume-marks.js';

export const MOVER_CONTAINER = 'mover';

/** All that it takes to copy anyone's files with their metadata. Pod Security's `baseline` allows them. */
const ROOT_CAPABILITIES = ['CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'MKNOD', 'SETFCAP'];

/** It asks for little, since it must fit on the workload's node. A quota may demand all four. */
const RESOURCES = {
  requests: { cpu: '50m', memory: '64Mi' },
  limits: { cpu: '1', memory: '512Mi' },
};

/** Such a LimitRange has defaults of its own, which the mover can take instead. */
export function quotesLimitRangeRefusal(message: string): boolean {
  return /(usage|limit to request ratio) per (Container|Pod) is/.test(message);
}

/** No common label is among them, such as app.kubernetes.io/name, which a selector might match. */
const LABELS = { 'sidecar.istio.io/inject': 'false' };

const ANNOTATIONS = {
  'linkerd.io/inject': 'disabled',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
  'karpenter.sh/do-not-disrupt': 'true',
};

export interface MoverPodOptions {
  readonly task: MoverTask;
  readonly image: string;
  readonly settings: MoverSettings;
  /** Only a survey can do without the source. */
  readonly mountsSource: boolean;
}

/** A bare pod, since a Job's pods are made by an account that the hold refuses. */
export function moverPodOf(move: VolumeMove, options: MoverPodOptions): Pod {
  const { task, image, settings, mountsSource } = options;
  const { name, namespace = '', uid } = move.metadata;
  const { apiVersion, kind } = volumeMoves;
  const { nodeName, tolerations, imagePullSecrets, user } = settings;
  const onlyReads = task === 'verify';
  const target = {
    name: 'target',
    mount: { mountPath: TARGET_PATH, readOnly: onlyReads || task === 'anchor' },
    // Some plugins would mount the device itself read-only, and could not replay its journal.
    // So this is set only where kubelet would otherwise apply an fsGroup to the finished copy.
    claim: {
      claimName: spareClaimNameOf(move, 'target'),
      readOnly: onlyReads && user?.fsGroup !== undefined,
    },
  };
  const source = {
    name: 'source',
    mount: { mountPath: SOURCE_PATH, readOnly: true },
    // Only this keeps kubelet from applying an fsGroup to the workload's files.
    claim: { claimName: move.spec.claimName, readOnly: true },
  };
  const volumes = mountsSource ? [target, source] : [target];
  return {
    metadata: {
      name: moverNameOf(move, task),
      namespace,
      labels: { ...LABELS, 'stowage.dev/mover': task, ...(uid && { [MOVE_UID]: uid }) },
      annotations: { ...ANNOTATIONS, [MOVE]: name },
      ...(uid && { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] }),
    },
    spec: {
      restartPolicy: 'Never',
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 5,
      securityContext: securityContextOf(settings),
      ...(imagePullSecrets && { imagePullSecrets }),
      ...(tolerations && { tolerations }),
      ...(nodeName && {
        affinity: {
          nodeAffinity: {
            requiredDuringSchedulingIgnoredDuringExecution: {
              nodeSelectorTerms: [
                { matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] },
              ],
            },
          },
        },
      }),
      containers: [
        {
          name: MOVER_CONTAINER,
          image,
          args: [task],
          ...(!settings.usesDefaultResources && { resources: RESOURCES }),
          securityContext: {
            allowPrivilegeEscalation: false,
            readOnlyRootFilesystem: true,
            capabilities: { drop: ['ALL'], ...(!user && { add: capabilitiesFor(task) }) },
          },
          volumeMounts: volumes.map(({ name, mount }) => ({ name, ...mount })),
        },
      ],
      volumes: volumes.map(({ name, claim }) => ({ name, persistentVolumeClaim: claim })),
    },
  };
}

export function claimsTargetReadOnly({ spec }: Pod): boolean {
  const target = spec?.volumes?.find(({ name }) => name === 'target');
  return target?.persistentVolumeClaim?.readOnly === true;
}

export function capabilitiesFor(task: MoverTask): string[] {
  if (task === 'anchor') return [];
  return task === 'verify' ? ['DAC_OVERRIDE'] : ROOT_CAPABILITIES;
}

function securityContextOf({ user, seLinuxOptions }: MoverSettings): PodSecurityContext {
  const common = {
    seccompProfile: { type: 'RuntimeDefault' },
    ...(seLinuxOptions && { seLinuxOptions }),
  };
  if (!user) return { ...common, runAsUser: 0, runAsGroup: 0 };
  const { runAsUser, runAsGroup, fsGroup, supplementalGroups } = user;
  return {
    ...common,
    runAsNonRoot: true,
    runAsUser,
    ...(runAsGroup !== undefined && { runAsGroup }),
    ...(supplementalGroups && { supplementalGroups }),
    // By default kubelet would change the mode of all that was copied, each time a mover starts.
    ...(fsGroup !== undefined && { fsGroup, fsGroupChangePolicy: 'OnRootMismatch' }),
  };
}
