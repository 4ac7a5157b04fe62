import { MOVE } from '../claims/moving.js';
import type { Pod } from '../kube/resources.js';
import { SOURCE_PATH, TARGET_PATH, type MoverTask } from '../mover/contract.js';
import type { MoverSettings, VolumeMove } from './kind.js';
import { moverNameOf, spareClaimNameOf } from './names.js';
import { volumeMoves } from './resources.js';

export const MOVER_CONTAINER = 'mover';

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
  const { nodeName, tolerations } = settings;
  const mounts = [
    { name: 'target', path: TARGET_PATH, claimName: spareClaimNameOf(move, 'target') },
    ...(mountsSource
      ? [{ name: 'source', path: SOURCE_PATH, claimName: move.spec.claimName }]
      : []),
  ];
  return {
    metadata: {
      name: moverNameOf(move, task),
      namespace,
      annotations: { [MOVE]: name },
      ...(uid && { ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] }),
    },
    spec: {
      restartPolicy: 'Never',
      automountServiceAccountToken: false,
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
          volumeMounts: mounts.map(({ name, path }) => ({ name, mountPath: path })),
        },
      ],
      volumes: mounts.map(({ name, claimName }) => ({
        name,
        persistentVolumeClaim: { claimName, readOnly: name === 'source' },
      })),
    },
  };
}
