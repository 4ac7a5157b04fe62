import type { Commands } from '../commands.js';
import type { Hints } from '../hints.js';
import { DRIVER_NAME } from '../objects.js';
import type { Stage } from '../stage.js';

export function demoHints({ kubectl, stowage }: Commands, { runsMoves }: Stage): Hints {
  const explain = (target: string, namespace: string): string[] => [
    stowage,
    'explain',
    target,
    '-n',
    namespace,
  ];
  return {
    'Does anything need you?': [[stowage, 'status', '-A']],
    'Why does a rollout hang? Why does a pod find no node? Why does a claim not go?': [
      explain('deploy/grafana', 'monitoring'),
      explain('pod/opensearch-2', 'search'),
      explain('pvc/import-data', 'analytics'),
    ],
    'What is paid for and not used?': [
      [
        stowage,
        'waste',
        '-A',
        '--price',
        'standard=0.08',
        '--price',
        'fast-ssd=0.17',
        '--price',
        'retained=0.08',
      ],
    ],
    'How far is the driver’s rollout?': [[stowage, 'explain', `storagedriver/${DRIVER_NAME}`]],
    'Give the full volume more room': [[stowage, 'grow', 'pvc/uploads-data', '80Gi', '-n', 'shop']],
    ...(runsMoves && {
      'Shrink the oversized volume (the mover is simulated, and copies no data)': [
        [stowage, 'move', 'pvc/warehouse-data', '--size', '100Gi', '-n', 'analytics'],
      ],
    }),
    'Look around': [[kubectl, 'get', 'nodes,growthpolicies,pvc', '-A']],
  };
}
