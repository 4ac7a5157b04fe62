import type { Commands } from './commands.js';
import type { Hints } from './hints.js';
import {
  archive,
  claim,
  daemonSetRef,
  DRIVER_NAME,
  growthPolicy,
  journal,
  otherClass,
  requestPatch,
  VOLUME_ID,
} from './objects.js';
import type { Stage } from './stage.js';

export function tourHints({ kubectl, stowage }: Commands, stage: Stage): Hints {
  const claimName = claim.metadata.name;
  const patchWith = (patch: object): string[] => ['--type=merge', '-p', JSON.stringify(patch)];
  return {
    'Look around': [[kubectl, 'get', 'storagedrivers,nodes,pods,pvc', '-A']],
    'Ask Stowage': [
      [stowage, 'status', '-A'],
      [stowage, 'explain', `pvc/${journal.claim.metadata.name}`],
    ],
    'Grow the volume again': [
      [kubectl, 'patch', 'pvc', claimName, ...patchWith(requestPatch('10Gi'))],
      [kubectl, 'describe', 'pvc', claimName],
      ['ls', '-lh', stage.driver.volumePath(VOLUME_ID)],
    ],
    'Make the policy keep more room, and see the claim follow (its use is simulated)': [
      [
        kubectl,
        'patch',
        'growthpolicy',
        growthPolicy.metadata.name,
        ...patchWith({ spec: { usedAbove: '50%' } }),
      ],
      [kubectl, 'get', 'growthpolicies'],
      [kubectl, 'describe', 'pvc', journal.claim.metadata.name],
    ],
    ...(stage.runsMoves && {
      'Shrink a volume and change its class (the mover is simulated, and copies no data)': [
        [
          stowage,
          'move',
          `pvc/${archive.claim.name}`,
          '--class',
          otherClass.metadata.name,
          '--size',
          '10Gi',
        ],
      ],
    }),
    'Roll out a new image of the driver': [
      [
        kubectl,
        'patch',
        'storagedriver',
        DRIVER_NAME,
        ...patchWith({ spec: { values: { DRIVER_IMAGE: 'disk:2' } } }),
      ],
      [kubectl, 'get', 'daemonsets', '-n', daemonSetRef.namespace, '-o', 'wide'],
    ],
    "Read Stowage's log": [['tail', stage.logFile]],
  };
}
