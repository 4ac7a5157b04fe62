import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellWord } from '../base/text.js';
import { KUBELET_READER } from '../growth/installation.js';
import {
  claim,
  daemonSetRef,
  DRIVER_NAME,
  growthPolicy,
  journal,
  requestPatch,
  VOLUME_ID,
} from './objects.js';
import { KUBELET_CA_FILE } from './operator.js';
import { heading, say } from './output.js';
import type { Stage } from './stage.js';

/** Prints lines to paste into another terminal. Each works alone, with no kubectl on the PATH. */
export async function printHints(stage: Stage, pageUrl: string): Promise<void> {
  const kubectl = await writeKubectl(stage);
  const stowage = [process.execPath, process.argv[1] ?? 'stowage'];
  const access = [
    `--kubeconfig=${stage.plane.kubeconfig}`,
    '--usage-source=kubelet',
    `--kubelet-ca=${join(stage.directory, KUBELET_CA_FILE)}`,
    `--kubelet-service-account=${KUBELET_READER}`,
  ];
  const claimName = claim.metadata.name;
  const patchWith = (patch: object): string[] => ['--type=merge', '-p', JSON.stringify(patch)];
  const hints: Record<string, string[][]> = {
    'Look around': [[kubectl, 'get', 'storagedrivers,nodes,pods,pvc', '-A']],
    'Ask Stowage': [
      [...stowage, 'status', '-A', ...access],
      [...stowage, 'explain', `pvc/${journal.claim.metadata.name}`, ...access],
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

  heading('The tour is over, and the cluster is yours. Try these in another terminal:');
  for (const [title, commands] of Object.entries(hints)) {
    say(`\n  # ${title}`);
    for (const words of commands) say(`  ${words.map(shellWord).join(' ')}`);
  }
  heading(`The web page is at ${pageUrl}`);
  say(`For other tools, the kubeconfig is ${stage.plane.kubeconfig}`);
  say('Press Ctrl-C to stop the sandbox and remove all of it.');
}

/**
 * A kubectl that is tied to this cluster and keeps its cache here. It goes when the sandbox does,
 * so a line from the shell's history can never reach another cluster.
 */
async function writeKubectl({ plane, directory }: Stage): Promise<string> {
  const path = join(directory, 'kubectl');
  const script = [
    '#!/bin/sh',
    `export KUBECONFIG=${shellWord(plane.kubeconfig)}`,
    `export KUBECACHEDIR=${shellWord(join(directory, 'kubectl-cache'))}`,
    `exec ${shellWord(plane.programs.kubectl)} "$@"`,
  ];
  await writeFile(path, `${script.join('\n')}\n`, { mode: 0o700 });
  return path;
}
