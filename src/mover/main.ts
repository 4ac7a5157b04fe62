import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { version } from '../base/version.js';
import { MOVER_TASKS, SOURCE_PATH, TARGET_PATH, type MoverResult } from './contract.js';
import { Progress } from './progress.js';
import { runTask } from './tasks.js';

const USAGE = `Usage: stowage-mover ${MOVER_TASKS.join('|')} [--source DIR] [--target DIR] [--result FILE]

Runs one step of a VolumeMove, in a pod that the operator starts.
The tasks copy, finish and recopy delete from the target whatever the source lacks.`;

const OPTIONS = {
  source: { type: 'string', default: SOURCE_PATH },
  target: { type: 'string', default: TARGET_PATH },
  result: { type: 'string', default: '/dev/termination-log' },
  version: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

const REPORT_INTERVAL_MS = 1000;

/** Runs the task, and exits with 0 only if it is done. */
export async function mover(args: string[]): Promise<void> {
  const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
  if (values.version || values.help) {
    console.log(values.help ? USAGE : `stowage-mover ${version}`);
    return;
  }
  const progress = new Progress();
  const report = (): void => {
    console.log(JSON.stringify(progress.report()));
  };
  const end = (result: MoverResult): never => {
    report();
    console.log(JSON.stringify(result));
    writeFileSync(values.result, JSON.stringify(result));
    // Reads that are under way are of no use now, and rsync is killed on exit.
    process.exit(result.outcome === 'Done' ? 0 : 1);
  };

  const task = MOVER_TASKS.find((it) => it === positionals.join(' '));
  if (!task) {
    const message = `The task is "${positionals.join(' ')}", but this image knows only ${MOVER_TASKS.join(', ')}.`;
    return end({ outcome: 'Failed', message });
  }
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.on(signal, () => end({ outcome: 'Failed', message: `It was stopped by ${signal}.` }));
  }
  setInterval(report, REPORT_INTERVAL_MS);
  // Some errors are thrown and caught once for each file, and no stack is ever shown.
  Error.stackTraceLimit = 0;
  const volumes = { source: resolve(values.source), target: resolve(values.target) };
  end(await runTask(task, volumes, progress));
}
