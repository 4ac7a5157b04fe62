import { expect } from 'vitest';
import { startPeer } from './peers.js';
import { programPath, startProgram } from './programs.js';

/** The default is every interface. */
const NO_PROBES = '--health-probe-bind-address=0';

/** Starts the bundled `stowage-ceph` with JSON logs, and no port unless `args` asks for one. */
export function startStowageCeph(env, args = []) {
  const flags = [NO_PROBES, '--zap-devel=false', ...args];
  return startProgram(programPath('stowage-ceph'), flags, { env });
}

/** Waits for the first log entry with this message. */
export async function logged(program, message) {
  const find = () => program.logs().find(({ msg }) => msg === message);
  await expect.poll(() => (find() ? message : program.stderr)).toBe(message);
  return find();
}

/** Starts `stowage-ceph`. `idle` waits until it has made so many passes and has no work left. */
export async function startObservedCeph(env) {
  const program = startStowageCeph(env, [
    '--metrics-bind-address=127.0.0.1:0',
    '--metrics-secure=false',
  ]);
  const { address } = await logged(program, 'serving metrics');
  const started = () => program.logs().filter(({ msg }) => msg === 'controller started');
  await expect.poll(started).toHaveLength(4);
  async function isIdle(passes) {
    const text = await (await fetch(`http://${address}/metrics`)).text();
    const sum = (name) =>
      [...text.matchAll(new RegExp(`^workqueue_${name}\\{.*\\} (.+)$`, 'gm'))].reduce(
        (total, [, value]) => total + Number(value),
        0,
      );
    return (
      sum('work_duration_seconds_count') >= passes &&
      sum('depth') + sum('unfinished_work_seconds') === 0
    );
  }
  return {
    program,
    idle: (passes) => expect.poll(() => isIdle(passes), { interval: 100 }).toBe(true),
  };
}

/** Runs ceph-csi-operator, on no port, until it has reconciled each of `names` with this outcome. */
export async function runReferenceOver(path, env, names, outcome = /completed successfully/) {
  const flags = [NO_PROBES, '--metrics-bind-address=0', '--zap-devel=false'];
  const reference = await startPeer(path, flags, env);
  const done = () =>
    reference.log
      .split('\n')
      .slice(0, -1)
      .filter((line) => outcome.test(line))
      .map((line) => JSON.parse(line).name);
  await expect.poll(done).toEqual(expect.arrayContaining(names));
  await reference.stop();
}
