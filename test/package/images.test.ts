// The Dockerfile, built with buildah on bases made of this machine's programs.
import { chmod, cp, mkdir, mkdtemp, readFile, realpath, rm } from 'node:fs/promises';
import { symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, inject, test } from 'vitest';
import { ARCHITECTURE, BUILDER_FLAGS, IMAGE_PATH, pathOf, rootWith } from '../node/images.js';
import { copyRepository, manifest, repository, run } from './project.js';

const FOREIGN = ARCHITECTURE === 'arm64' ? 'amd64' : 'arm64';
const BASE = {
  full: 'localhost/node',
  withoutNpm: 'localhost/node-only',
  withRsync: 'localhost/rsync',
};
const PROGRAMS = {
  operator: { stowage: 'stowage', 'stowage-ceph': 'stowage-ceph', '/manager': 'stowage-ceph' },
  resizer: { 'stowage-resizer': 'stowage-resizer', '/csi-resizer': 'stowage-resizer' },
};
const USERS = { operator: '65532:65532', resizer: '0:0' };

const NEEDS = 'building an image needs root, buildah, busybox and rsync';
const tools = await Promise.allSettled(['buildah', 'busybox', 'rsync'].map(pathOf));
const canBuild = process.getuid?.() === 0 && tools.every(({ status }) => status === 'fulfilled');

let root;
const folder = (...names) => join(root, ...names);
const outputOf = async (...command) => (await run(repository, ...command)).stdout.trim();
const buildah = (...args) => {
  const storage = [`--root=${folder('storage')}`, `--runroot=${folder('run')}`];
  return outputOf('buildah', ...storage, '--storage-driver=overlay', ...args);
};

async function commit(name, files, architecture = ARCHITECTURE) {
  const container = await buildah('from', 'scratch');
  await buildah('add', container, files, '/');
  // Some bases name a user who cannot write anywhere.
  const config = [`--env=${IMAGE_PATH}`, '--env=HOME=/home', '--user=1001'];
  await buildah('config', ...config, `--arch=${architecture}`, container);
  await buildah('commit', '--rm', container, name);
  return name;
}

async function addNpm(files) {
  const program = await realpath(await pathOf('npm'));
  await cp(dirname(dirname(program)), join(files, 'npm'), { recursive: true });
  await symlink('/npm/bin/npm-cli.js', join(files, 'usr/local/bin/npm'));
}

/** The build reaches the registry as this machine's npm does, and shares its cache. */
async function npmAccess() {
  const setting = (name) => outputOf('npm', 'config', 'get', name);
  const settings = ['cache=/cache', 'prefer-offline=true'];
  const flags = [
    `--build-arg=NPM_CONFIG_REGISTRY=${await setting('registry')}`,
    `--volume=${await setting('cache')}:/cache`,
    `--volume=${folder('npmrc')}:/home/.npmrc:ro`,
  ];
  if (process.env.NODE_EXTRA_CA_CERTS) {
    settings.push('cafile=/ca.crt');
    flags.push(`--volume=${process.env.NODE_EXTRA_CA_CERTS}:/ca.crt:ro`);
  }
  await writeFile(folder('npmrc'), settings.join('\n'));
  return flags;
}

/** Gives a container of the image. */
async function build(context, target, { base, architecture = ARCHITECTURE, flags = [] }) {
  const platform = `--platform=linux/${architecture}`;
  const id = folder('id');
  await buildah(
    ...['build', '--pull-never', '--layers', '--isolation=chroot', platform, `--iidfile=${id}`],
    ...[
      `--build-arg=BASE_IMAGE=${base}`,
      `--target=${target}`,
      ...BUILDER_FLAGS,
      ...flags,
      context,
    ],
  );
  return buildah('from', '--pull-never', platform, await readFile(id, 'utf8'));
}

const inspect = async (container) => JSON.parse(await buildah('inspect', container)).OCIv1;
const runIn = (container, ...command) =>
  buildah('run', '--isolation=chroot', container, '--', ...command);
/** Each file that a build adds under /app, with its checksum. */
const programsIn = async (container) =>
  outputOf(
    ...['sh', '-c', 'cd "$0/app" && find . -type f -exec md5sum {} + | sort'],
    await buildah('mount', container),
  );

/** A context with no source, and with a bundle if one is given. */
async function contextWith(bundle) {
  const context = await mkdtemp(folder('context-'));
  for (const path of ['Dockerfile', '.dockerignore', 'deploy/image']) {
    await cp(join(repository, path), join(context, path), { recursive: true });
  }
  if (bundle) await cp(bundle, join(context, 'dist/bin'), { recursive: true });
  return context;
}

let fromSource;

beforeAll(async () => {
  if (!canBuild && process.env.CI === 'true') throw new Error(NEEDS);
  if (!canBuild) return;
  root = await mkdtemp(join(tmpdir(), 'stowage-images-'));
  await chmod(root, 0o755);
  const files = await rootWith([['node', process.execPath]], root);
  await commit(BASE.withoutNpm, files);
  await commit(BASE.withRsync, await rootWith([['node', process.execPath], 'rsync'], root));
  await addNpm(files);
  // Nothing can run on the foreign base, as on a builder without emulation.
  await mkdir(folder('foreign'));
  await writeFile(folder('foreign', 'architecture'), FOREIGN);
  await buildah('manifest', 'create', BASE.full);
  for (const image of [
    await commit('localhost/native', files),
    await commit('localhost/foreign', folder('foreign'), FOREIGN),
  ]) {
    await buildah('manifest', 'add', BASE.full, `containers-storage:${image}`);
  }

  await copyRepository(folder('clone'));
  // As under a umask of 077.
  await outputOf('chmod', '-R', 'go=', folder('clone'));
  fromSource = { base: BASE.full, flags: await npmAccess() };
});
beforeEach(({ skip }) => skip(!canBuild, NEEDS));
afterAll(async () => {
  if (!root) return;
  await buildah('rm', '--all');
  await rm(root, { recursive: true, force: true });
});

test.for(['operator', 'resizer'])(
  'a bare clone builds the %s’s image, for amd64 and arm64',
  async (target) => {
    const native = await build(folder('clone'), target, fromSource);
    for (const [command, program] of Object.entries(PROGRAMS[target])) {
      const version = await runIn(native, command, '--version');
      expect(version.replace(`${program} `, '')).toBe(manifest.version);
    }
    const { config } = await inspect(native);
    expect(config).toMatchObject({
      User: USERS[target],
      Entrypoint: [Object.keys(PROGRAMS[target])[0]],
    });
    expect(await runIn(native, 'ls', '/')).not.toMatch(/source|cache/);

    const foreign = await build(folder('clone'), target, { ...fromSource, architecture: FOREIGN });
    expect(await inspect(foreign)).toMatchObject({ architecture: FOREIGN, config });
    expect(await readFile(join(await buildah('mount', foreign), 'architecture'), 'utf8')).toBe(
      FOREIGN,
    );
    const programs = await programsIn(foreign);
    expect(programs).toBe(await programsIn(native));
    // Nothing compiled, which would be for the builder's architecture.
    expect(programs.split('\n').filter((it) => !/\.(js|json|css|html)$/.test(it))).toEqual([]);
  },
);

test('the mover’s image copies and verifies, and is not the default', async () => {
  const context = await contextWith(inject('programs'));
  const options = { base: BASE.withRsync };
  const container = await build(context, 'mover', options);
  const { config } = await inspect(container);
  expect(config).toMatchObject({ User: '0:0', Entrypoint: ['stowage-mover'] });
  expect(await runIn(container, 'stowage-mover', '--version')).toContain(manifest.version);
  const script = `mkdir /source /target; echo moved >/source/file
    for task in survey copy finish verify; do stowage-mover $task --result /result; done
    cat /target/file`;
  expect(await runIn(container, 'sh', '-ec', script)).toMatch(/moved$/);

  const byDefault = await inspect(await build(context, '', options));
  expect(byDefault.config.Entrypoint).toEqual(['stowage']);
  await expect(build(context, 'mover', { base: BASE.withoutNpm })).rejects.toThrow(
    'BASE_IMAGE has neither rsync nor apt-get',
  );
});

test.for([
  { how: 'on a base without npm', base: BASE.withoutNpm, flags: [] },
  { how: 'when it is asked for', base: BASE.full, flags: ['--build-arg=BUNDLE=prebuilt'] },
])('a bundle that was built beforehand is taken $how', async (options) => {
  const container = await build(await contextWith(inject('programs')), 'operator', options);
  expect(await runIn(container, 'stowage', '--version')).toContain(manifest.version);
});

test.for([
  { bundle: '', error: 'There is no bundle in dist/bin. Run "npm run build" first' },
  { bundle: 'source', error: 'BUNDLE is "source", but BASE_IMAGE has no npm.' },
  { bundle: 'dist', error: 'BUNDLE is "dist": give "source" or "prebuilt".' },
])('a build that cannot be done says why: $error', async ({ bundle, error }) => {
  const options = { base: BASE.withoutNpm, flags: [`--build-arg=BUNDLE=${bundle}`] };
  await expect(build(await contextWith(), 'operator', options)).rejects.toThrow(error);
});
