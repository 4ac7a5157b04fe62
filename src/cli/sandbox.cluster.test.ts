import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { kubeIsAtLeast } from '../../test/support/cluster.js';
import { processesMentioning } from '../../test/support/process-table.js';
import { startStowage } from '../../test/support/programs.js';

// One wait covers the start of a whole cluster, and the tour.
const TOUR = { timeout: 180_000 };
vi.setConfig({ testTimeout: 240_000 });

/** A sandbox in a process group of its own, whose home and temporary folders start empty. */
function startSandbox(...args) {
  const root = mkdtempSync(join(tmpdir(), 'sb-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  // The printed lines have to quote this name.
  const folders = { TMPDIR: join(root, "it's $x"), HOME: join(root, 'home') };
  for (const folder of Object.values(folders)) mkdirSync(folder);
  const XDG_CACHE_HOME = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  const env = { ...folders, XDG_CACHE_HOME };
  const program = startStowage(['sandbox', ...args], { env, detached: true });

  return {
    program,
    printed: (text) => expect.poll(() => program.stdout + program.stderr, TOUR).toContain(text),
    pressCtrlC: () => process.kill(-program.child.pid, 'SIGINT'),
    async paste(line) {
      const env = { ...folders, PATH: '/usr/bin:/bin' };
      return (await promisify(execFile)('/bin/sh', ['-c', line], { env })).stdout;
    },
    processes: () => processesMentioning(root),
    leftovers: () => [
      ...processesMentioning(root),
      ...Object.values(folders).flatMap((folder) => readdirSync(folder)),
    ],
  };
}

// CI runs the same tour from the package.
test(
  '--once takes a claim from 1Gi to 5Gi, lets another grow by policy, and exits with 0',
  { tags: ['long'] },
  async () => {
    const sandbox = startSandbox('--once');
    const { code, stdout, stderr } = await sandbox.program.exited;
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    expect(stdout).toMatch(/simulated.*is Available.*1073741824 bytes.*5368709120 bytes/s);
    expect(stdout).toMatch(
      /writer is simulated.*has 2Gi.*has 3Gi.*has 5Gi.*reached 3Gi.*never found/s,
    );
    expect(sandbox.leftovers()).toEqual([]);
  },
);

test('the printed lines work, and Ctrl-C leaves nothing behind', async () => {
  const sandbox = startSandbox();
  await sandbox.printed('Press Ctrl-C');
  const lines = sandbox.program.stdout.split('Try these')[1].match(/^ {2}[^#\s].*/gm);
  const paste = (words) => sandbox.paste(lines.find((line) => line.includes(words)));

  const move = lines.find((line) => line.includes(' move '));
  expect(move !== undefined).toBe(kubeIsAtLeast('1.30'));
  const others = lines.filter((line) => line !== move);
  for (const line of others) expect(await sandbox.paste(line)).not.toBe('');
  const moving = move && sandbox.paste(`${move} --yes 2>&1`);
  expect(await paste('get storagedrivers')).toMatch(/simulated-node +Ready +simulated/);
  await expect.poll(() => paste('describe pvc data')).toMatch(/Capacity: +10Gi/);
  await expect.poll(() => paste('describe pvc journal')).toMatch(/Capacity: +8Gi/);
  expect(await paste('get growthpolicies')).toMatch(/journals +10Gi +(Grow +)?1 /);
  expect(await paste('ls -lh')).toContain(' 10G ');
  await expect.poll(() => paste('get daemonsets')).toContain('disk:2');
  if (move) {
    expect(await moving).toContain('no data is copied');
    expect(await paste('get storagedrivers')).toMatch(
      /data-archive-0 +Bound +\S+ +10Gi +RWO +cold/,
    );
  }
  expect(await paste('tail ')).not.toMatch(/forbidden/i);
  // etcd, the three Kubernetes programs and `stowage run`, at least.
  expect(sandbox.processes().length).toBeGreaterThanOrEqual(5);

  sandbox.pressCtrlC();
  expect(await sandbox.program.exited).toMatchObject({ code: 0, stderr: '' });
  expect(sandbox.leftovers()).toEqual([]);
});

test('--demo --once finds the troubles that it set up, and no others', async () => {
  const sandbox = startSandbox('--demo', '--once');
  const { code, stdout, stderr } = await sandbox.program.exited;
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/simulated.*stowage status has.*MultiAttach.*stowage waste has/s);
  expect(sandbox.leftovers()).toEqual([]);
});

test('--once fails when it is interrupted, and leaves nothing behind', async () => {
  const sandbox = startSandbox('--once');
  await sandbox.printed('Starting kube-apiserver');
  sandbox.pressCtrlC();
  const { code, stderr } = await sandbox.program.exited;
  expect(code).toBe(1);
  expect(stderr).toContain('interrupted');
  expect(sandbox.leftovers()).toEqual([]);
});

// Finding a child's process id needs Linux's /proc.
test.runIf(process.platform === 'linux').each([
  ['kube-scheduler', 'The control plane is up', '/kube-scheduler'],
  ['stowage run', 'The driver is Available', '--csi-address'],
])('says so when %s dies', async (name, moment, marker) => {
  const sandbox = startSandbox();
  await sandbox.printed(moment);
  const { pid } = sandbox.program.child;
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ');
  const victim = children.find((child) => commandLineOf(child).includes(marker));
  process.kill(Number(victim), 'SIGKILL');

  const { code, stderr } = await sandbox.program.exited;
  expect(code).toBe(1);
  expect(stderr).toMatch(
    new RegExp(`The log of ${name} ends:\n  [^(].*${name} was ended by SIGKILL`, 's'),
  );
  expect(sandbox.leftovers()).toEqual([]);
});

function commandLineOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return ''; // It has just ended.
  }
}
