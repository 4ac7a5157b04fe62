import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inject } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { programPath } from '../support/programs.js';
import { BUILDER_FLAGS, IMAGE_PATH, importArchive, rootWith } from './images.js';
import { run } from './processes.js';

export const OPERATOR_IMAGE = 'localhost/stowage:test';
export const RESIZER_IMAGE = 'localhost/stowage-resizer:test';
/** Where `stowage install` looks for it, given the operator's. */
export const MOVER_IMAGE = 'localhost/stowage-mover:test';

const BASE_IMAGE = 'localhost/node:test';
/** The Node that the published images ship, where its path is given. */
export const IMAGE_NODE = process.env.STOWAGE_LTS_NODE ?? process.execPath;

const buildah = async (...args) =>
  (await run('buildah', ['--storage-driver=overlay', ...args])).trim();

/** Runs the bundled command, and gives what it printed. */
export const stowage = (args, options = {}) =>
  run(process.execPath, [programPath('stowage'), ...args], options);

const IMAGES = { operator: OPERATOR_IMAGE, resizer: RESIZER_IMAGE, mover: MOVER_IMAGE };
let preparing;

/** Makes a base of `IMAGE_NODE`, rsync and busybox, and gives the folder to build from. */
async function prepareBuild() {
  const base = await buildah('from', 'scratch');
  await buildah('add', base, await rootWith([['node', IMAGE_NODE], 'rsync']), '/');
  await buildah('config', `--env=${IMAGE_PATH}`, base);
  await buildah('commit', '--rm', base, BASE_IMAGE);

  const context = await mkdtemp(join(tmpdir(), 'context-'));
  for (const path of ['Dockerfile', '.dockerignore', 'deploy/image']) {
    await cp(path, join(context, path), { recursive: true });
  }
  await cp(inject('programs'), join(context, 'dist/bin'), { recursive: true });
  return context;
}

/** Builds these targets of the Dockerfile, and gives them to the nodes. */
export async function importStowageImages({ nodes }, targets = ['operator', 'resizer']) {
  const context = await (preparing ??= prepareBuild());
  for (const target of targets) {
    const [image, archive] = [IMAGES[target], `${context}-${target}.tar`];
    const options = ['--pull-never', `--build-arg=BASE_IMAGE=${BASE_IMAGE}`, `--target=${target}`];
    await buildah('build', ...BUILDER_FLAGS, ...options, `--tag=${image}`, context);
    await buildah('push', image, `docker-archive:${archive}:${image}`);
    await importArchive({ nodes }, archive);
    await rm(archive);
  }
}

/** Applies what `stowage install` prints for these arguments, and waits until its pods run. */
export async function installStowage(cluster, args) {
  const manifests = await stowage(['install', `--image=${OPERATOR_IMAGE}`, ...args]);
  await cluster.kubectl(['apply', '--server-side', '-f', '-'], manifests);
  for (const { kind, metadata } of parseAllDocuments(manifests).map((it) => it.toJS())) {
    if (kind !== 'Deployment' && kind !== 'DaemonSet') continue;
    const workload = [`--namespace=${metadata.namespace}`, `${kind}/${metadata.name}`];
    await cluster.kubectl(['rollout', 'status', ...workload, '--timeout=120s']);
  }
}
