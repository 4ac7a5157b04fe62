import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { shellWord } from '../base/text.js';
import { MOVER_NOTICE } from './movers.js';
import { KUBELET_CA_FILE, stowageScript } from './operator.js';
import type { Stage } from './stage.js';

/** The paths of scripts that are tied to the sandbox's cluster. */
export interface Commands {
  readonly kubectl: string;
  readonly stowage: string;
}

/**
 * The scripts go when the sandbox does, so a line from the shell's history can never reach another
 * cluster.
 */
export async function writeCommands(
  { plane, directory, runsMoves }: Stage,
  kubeconfig: string,
): Promise<Commands> {
  const folder = join(directory, 'bin');
  await mkdir(folder);
  const write = async (name: string, ...lines: string[]): Promise<string> => {
    const path = join(folder, name);
    await writeFile(path, ['#!/bin/sh', ...lines, ''].join('\n'), { mode: 0o700 });
    return path;
  };
  const flags = [
    '--usage-source=kubelet',
    `--kubelet-ca=${join(directory, KUBELET_CA_FILE)}`,
    // As a flag, it is repeated in each suggested command, which may be pasted into any shell.
    `--kubeconfig=${kubeconfig}`,
  ];
  return {
    kubectl: await write(
      'kubectl',
      `export KUBECONFIG=${shellWord(plane.kubeconfig)}`,
      `export KUBECACHEDIR=${shellWord(join(directory, 'kubectl-cache'))}`,
      `exec ${shellWord(plane.programs.kubectl)} "$@"`,
    ),
    stowage: await write(
      'stowage',
      `export KUBECONFIG=${shellWord(kubeconfig)}`,
      ...(runsMoves ? [`[ "$1" != move ] || echo ${shellWord(MOVER_NOTICE)} >&2`] : []),
      `case "$1" in status|explain|waste|diff|move|ui) verb=$1; shift; set -- "$verb" ${flags.map(shellWord).join(' ')} "$@" ;; esac`,
      `exec ${shellWord(process.execPath)} ${shellWord(stowageScript)} "$@"`,
    ),
  };
}
