import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { childCgroups, hierarchies } from './cgroups.js';
import { inNewNamespaces } from './namespaces.js';
import { CREATE_BRIDGE } from './network.js';

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
const PROGRAMS = [
  ...['containerd', 'ctr', 'runc', 'buildah', 'busybox', 'openssl', 'rsync'],
  ...['mkfs.xfs', 'xfs_growfs', 'losetup', 'ip', 'blkid', 'unshare', 'nsenter', 'setpriv'],
];

function whatIsMissing(programs) {
  if (process.getuid?.() !== 0) return 'they run kubelets, and so need root on Linux';
  const missing = programs.filter(
    (name) => !PATH.split(':').some((folder) => existsSync(join(folder, name))),
  );
  if (missing.length > 0) return `not on the PATH: ${missing.join(', ')}; see CONTRIBUTING.md`;
  if (hierarchies().length === 0) return 'they need cgroup v1, and this machine has only v2';
}

/** Nothing can be downloaded inside. The source is bundled because Node 20 reads no TypeScript. */
async function fetchKubePrograms(state) {
  const outfile = join(state, 'programs.cjs');
  const entryPoints = ['src/testing/programs.ts'];
  await build({ entryPoints, outfile, bundle: true, platform: 'node', logLevel: 'error' });
  const { ensureKubePrograms } = (await import(outfile)).default;
  await ensureKubePrograms({ onProgress: (line) => console.error(line) });
}

function environmentIn(state) {
  const kept = Object.entries(process.env).filter(([name]) =>
    /^(STOWAGE_.*|CI|NO_COLOR)$/.test(name),
  );
  return {
    ...Object.fromEntries(kept),
    PATH,
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    HOME: state,
    TMPDIR: join(state, 'tmp'),
    ISOLATED: 'true',
  };
}

/**
 * Runs vitest with `config` and `args`, by default this process's arguments, inside throwaway
 * namespaces and cgroups, removes all of it, and sets the exit code. `programs` names what else must
 * be on the PATH.
 */
export async function runIsolated({ config, programs = [], args = process.argv.slice(2) }) {
  const missing = whatIsMissing([...PROGRAMS, ...programs]);
  if (missing) {
    console.error(`These tests cannot run: ${missing}.`);
    process.exitCode = 1;
    return;
  }
  const state = mkdtempSync(join(tmpdir(), 'stowage-node-'));
  const cgroups = childCgroups(basename(state));
  try {
    await fetchKubePrograms(state);
    mkdirSync(join(state, 'tmp'));
    writeFileSync(join(state, 'bridge'), CREATE_BRIDGE);
    const command = [
      ...['sh', '-c', 'ip -batch "$0" && exec "$@"', join(state, 'bridge')],
      ...[process.execPath, 'node_modules/vitest/vitest.mjs', 'run', `--config=${config}`],
      ...args,
    ];
    const [program, ...rest] = cgroups.around(
      inNewNamespaces({ hostname: 'control-plane', folder: state }, command),
    );
    cgroups.create();
    const env = environmentIn(state);
    const child = spawn(program, rest, { env, stdio: ['ignore', 'inherit', 'inherit'] });
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
      process.on(signal, () => child.kill('SIGKILL'));
    }
    const [code] = await once(child, 'exit');
    process.exitCode = code ?? 1;
  } finally {
    await cgroups.remove();
    rmSync(state, { recursive: true, force: true });
  }
}
