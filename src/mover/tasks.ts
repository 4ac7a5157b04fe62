import type { MoverResult, MoverTask, TreeSize } from './contract.js';
import { copyLive, copyRest } from './copy.js';
import { resultOf } from './failure.js';
import { inodeOf } from './links.js';
import type { Progress } from './progress.js';
import { fileSystemSizeOf } from './space.js';
import { sameDirectory, survey } from './survey.js';
import { statOf, type Volumes } from './tree.js';
import { verify } from './verify.js';

type Task = (volumes: Volumes, progress: Progress) => Promise<TreeSize | undefined>;

const TASKS: Readonly<Record<MoverTask, Task>> = {
  survey,
  copy: copyLive,
  anchor: () => new Promise(() => undefined),
  finish: (volumes, progress) => copyRest(volumes, progress, { readsAll: false }),
  recopy: (volumes, progress) => copyRest(volumes, progress, { readsAll: true }),
  verify,
};

export async function runTask(
  task: MoverTask,
  volumes: Volumes,
  progress: Progress,
): Promise<MoverResult> {
  try {
    checkMounts(task, volumes);
    const source = await TASKS[task](volumes, progress);
    return { outcome: 'Done', source, target: fileSystemSizeOf(volumes.target) };
  } catch (error) {
    return resultOf(error);
  }
}

function checkMounts(task: MoverTask, volumes: Volumes): void {
  const [source, target] = [statOf(volumes.source, ''), statOf(volumes.target, '')];
  if (!target?.isDirectory()) throw new Error(`No volume is mounted at ${volumes.target}.`);
  if (!source && task === 'survey') return;
  if (!source?.isDirectory()) throw new Error(`No volume is mounted at ${volumes.source}.`);
  if (inodeOf(source) === inodeOf(target)) throw sameDirectory();
}
