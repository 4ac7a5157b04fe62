import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { useRealCluster } from '../cluster.js';
import { run } from '../processes.js';
import { installMoves } from './install.js';
import { expectTidy, expectWhole, write } from './judge.js';
import { killIn } from './kill.js';
import { startLedger } from './ledger.js';
import { startOperator } from './operator.js';
import { CLAIM, until } from './workload.js';

/** It holds 256 MiB. */
const TARGET = { storageClassName: 'new', size: '320Mi' };
/** Whoever watches the API server waits up to a minute after a crash, so many moves share each one. */
const MOVES_PER_CRASH = 16;
const MARK = 'a-text-that-is-found-on-the-disk';
const LONG_MS = 1_000_000;

const cluster = useRealCluster();
let disks;
let operator;

beforeAll(async () => {
  disks = await installMoves(cluster);
  operator = await startOperator(cluster);
});

beforeEach(({ onTestFailed }) => onTestFailed(() => console.error(operator.log().slice(-3000))));

afterAll(() => operator?.stop());

const random = (name, mebibytes) => `head -c ${mebibytes}M /dev/urandom >${name}`;

async function start(namespace, { mebibytes = 2, ...options } = {}) {
  const ledger = await startLedger(cluster, namespace, options);
  const owner = options.user ?? 0;
  await write(ledger, `mkdir sub; ${random('sub/data', mebibytes)}; chown -R ${owner} sub`);
  return ledger;
}

/** Holds the move still after `step`, for as long as `action` takes. */
async function runUpTo(ledger, step, action, onOtherStep = () => undefined) {
  const { namespace } = ledger;
  let hasPassed = false;
  operator.watch(namespace, (name, object) => {
    onOtherStep(name, object);
    return name === step && !hasPassed && (hasPassed = true);
  });
  await ledger.startMove(TARGET);
  await until(() => expect(operator.isPaused(namespace), `${namespace} at ${step}`).toBe(true));
  await action();
  operator.resume(namespace);
}

async function expectMoved(ledger) {
  const status = await ledger.untilMove({ phase: 'Keeping' }, LONG_MS);
  await expectWhole(ledger, { starts: 2 });
  expect((await ledger.volume()).metadata.name).toBe(status.target.volumeName);
  return status;
}

async function dispose(ledger, phase = 'Completed') {
  await ledger.editMove({ keepOldFor: '1s' });
  await ledger.untilMove({ phase }, LONG_MS);
  await expectTidy(cluster, ledger);
}

async function moveAndRollBack(ledger, target = TARGET) {
  await ledger.startMove(target);
  const { source } = await expectMoved(ledger);
  await ledger.editMove({ rollback: true });
  await ledger.untilMove({ phase: 'Keeping', isRollback: true }, LONG_MS);
  await expectWhole(ledger, { starts: 3, isRolledBack: true });
  expect((await ledger.volume()).metadata.name).toBe(source.volumeName);
  await dispose(ledger, 'RolledBack');
}

async function expectGivenUp(ledger, reason, { starts }) {
  await ledger.untilMove({ phase: 'Failed', reason });
  await expectWhole(ledger, { starts });
  expect((await ledger.claim()).spec.storageClassName).toBe('old');
  await expectTidy(cluster, ledger);
}

/** Changes one byte on the new disk, behind its file system. Only the comparison can find that. */
async function damageCopy(ledger) {
  const { target } = await ledger.untilMove({});
  const { file } = disks.get(target.volumeName);
  const script = `for offset in $(grep -Fabo "$1" "$0" | cut -d: -f1); do
    printf X | dd of="$0" bs=1 seek=$offset conv=notrunc,fsync; done`;
  await run('sh', ['-ec', script, file, MARK]);
}

function expectEveryPhase(steps) {
  const cutover = ['Holding', 'Evicting', 'Switching', 'Releasing', 'Keeping'];
  const phases = [
    ...['Provisioning', 'Copying', 'AwaitingCutover', 'Finishing', 'Verifying', ...cutover],
    ...cutover.map((phase) => `${phase} (rollback)`),
  ];
  expect([...steps]).toEqual(expect.arrayContaining(phases.map((phase) => `${phase}: begin`)));
}

test.concurrent('the operator is killed after every step of a move and its rollback', async () => {
  const ledger = await start('operator');
  const steps = new Set();
  operator.watch(ledger.namespace, (step) => {
    if (!steps.has(step)) operator.crash();
    steps.add(step);
  });
  await moveAndRollBack(ledger);
  expectEveryPhase(steps);
  console.log(`The operator was killed after ${steps.size} steps:\n${[...steps].join('\n')}`);
});

test.concurrent.for([
  { task: 'survey', victim: 'node', sign: 'node' },
  { task: 'copy', victim: 'node', sign: 'rsync' },
  { task: 'copy', victim: 'rsync', sign: 'rsync' },
  { task: 'finish', victim: 'node', sign: 'rsync' },
  { task: 'recopy', victim: 'node', sign: 'node' },
  { task: 'verify', victim: 'node', sign: 'node' },
])('$victim is killed in the mover that runs $task', async ({ task, ...programs }) => {
  const ledger = await start(`${task}-${programs.victim}`, { mebibytes: 60 });
  let killed;
  await write(ledger, `echo ${MARK} >sub/marked`);
  await runUpTo(
    ledger,
    'Holding: begin',
    () => (task === 'recopy' ? damageCopy(ledger) : write(ledger, random('sub/more', 60))),
    (step, pod) => {
      if (step.endsWith(`create pods move-${task}`)) killed ??= killIn(pod, programs);
    },
  );
  const { setbacks } = await expectMoved(ledger);
  await killed;
  expect(setbacks).toBeGreaterThanOrEqual(task === 'recopy' ? 2 : 1);
  await dispose(ledger);
});

test.concurrent.for([
  { when: 'live', step: 'Copying: begin', starts: 1 },
  { when: 'last', step: 'Holding: begin', starts: 2 },
])('the target fills in the $when copy, and the workload stays on its volume', async (row) => {
  const ledger = await start(`full-${row.when}`);
  await runUpTo(ledger, row.step, () => write(ledger, random('more', 280)));
  await expectGivenUp(ledger, 'TargetFull', row);
});

test.concurrent('a claim that only one pod can mount is moved, and rolled back', async () => {
  await moveAndRollBack(await start('one-pod', { accessMode: 'ReadWriteOncePod' }));
});

test.concurrent('a move that has lost its operator is finished by the manual', async () => {
  const ledger = await start('by-hand');
  const [, section] = readFileSync('docs/moving.md', 'utf8').split('## Finish a move by hand');
  const [, switching, releasing] = [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, it]) => it);
  await runUpTo(ledger, `Switching: delete persistentvolumeclaims ${CLAIM}`, async () => {
    const { kubeconfig, programs } = cluster.plane;
    const env = {
      ...{ KUBECONFIG: kubeconfig, PATH: `${dirname(programs.kubectl)}:${process.env.PATH}` },
      ...{ namespace: ledger.namespace, claim: CLAIM },
      uid: await ledger.kubectl('get', 'volumemove/move', '--output=jsonpath={.metadata.uid}'),
    };
    await run('sh', ['-ec', switching + releasing], { env });
    await ledger.kubectl('annotate', 'sts/app', 'example.com/woken=yes');
    await expectWhole(ledger, { starts: 2 });
  });
  await expectMoved(ledger);
  await dispose(ledger);
});

const RESTRICTED = { level: 'restricted', user: 1000 };

test.concurrent('a move under restricted, to a class that waits for a pod', async () => {
  const ledger = await start('restricted', RESTRICTED);
  await moveAndRollBack(ledger, { ...TARGET, storageClassName: 'lazy' });
});

test.concurrent('under restricted, another user’s file ends the move in time', async () => {
  const ledger = await start('foreign', RESTRICTED);
  await write(ledger, 'echo text >sub/foreign; chown 2000 sub/foreign');
  await ledger.startMove(TARGET);
  await expectGivenUp(ledger, 'CannotPreserve', { starts: 1 });
  expect((await ledger.untilMove({})).message).toContain('sub/foreign');
});

test('the API server is killed after every step of a move and its rollback', async () => {
  const names = Array.from({ length: MOVES_PER_CRASH }, (_, index) => `api-${index}`);
  const ledgers = await Promise.all(names.map((name) => start(name)));
  // Each move runs up to a step at which no other has stood, and waits there for the next crash.
  const steps = new Set();
  for (const name of names) operator.watch(name, (step) => !steps.has(step) && !!steps.add(step));
  const running = new Set(names);
  const failures = [];
  for (const ledger of ledgers) {
    void moveAndRollBack(ledger)
      .catch((error) => failures.push(error))
      .finally(() => running.delete(ledger.namespace));
  }
  let crashes = 0;
  for (;;) {
    const moving = () => [...running].filter((name) => !operator.isPaused(name));
    await until(() => expect(failures.length > 0 ? [] : moving()).toEqual([]), LONG_MS);
    if (failures.length > 0) throw failures[0];
    if (running.size === 0) break;
    await cluster.plane.stopApiServer();
    for (const name of running) operator.resume(name);
    await cluster.plane.startApiServer();
    crashes++;
  }
  expectEveryPhase(steps);
  console.log(`The API server was killed ${crashes} times, at ${steps.size} steps.`);
});
