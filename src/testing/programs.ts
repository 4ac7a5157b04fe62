import { join, resolve } from 'node:path';
import { messageOf, UserError } from '../base/errors.js';
import { cacheEntry, fill, isFilled } from './programs/cache.js';
import { condaSources } from './programs/conda.js';
import {
  type KubePrograms,
  missingPrograms,
  programsIn,
  REQUIRED_PROGRAMS,
} from './programs/layout.js';
import { releaseSource } from './programs/releases.js';
import { kubernetesVersion, minorOf } from './programs/versions.js';
import { runProgram } from './run-program.js';

export type { KubePrograms };

export interface KubeProgramsOptions {
  /** Called with a line for the user while programs are installed. */
  readonly onProgress?: (message: string) => void;
  readonly signal?: AbortSignal;
  /** Default: `process.env`. */
  readonly env?: NodeJS.ProcessEnv;
  /** @internal */
  readonly platform?: NodeJS.Platform;
  /** @internal */
  readonly arch?: string;
}

/**
 * Finds etcd and the Kubernetes programs, installing them if it must. It tries, in order:
 *
 * 1. the folder `STOWAGE_KUBE_BIN`, and if that is set, nothing else;
 * 2. the cache, `stowage` under `XDG_CACHE_HOME` or `~/.cache`;
 * 3. conda-forge, through micromamba, mamba or conda;
 * 4. the projects' own releases, verified by their published checksums. Mirrors can be named in
 *    `STOWAGE_KUBE_RELEASES_URL` and `STOWAGE_ETCD_RELEASES_URL`.
 *
 * `STOWAGE_KUBE_VERSION` picks the version of Kubernetes, from 1.29 to 1.34. The default is the newest.
 *
 * It needs no root. Processes may call it at the same time, and an unfinished install is never used.
 */
export async function ensureKubePrograms(options: KubeProgramsOptions = {}): Promise<KubePrograms> {
  const { env = process.env, platform = process.platform, arch = process.arch, signal } = options;
  const onProgress = options.onProgress ?? (() => undefined);
  signal?.throwIfAborted();
  if (platform === 'win32') {
    throw new UserError('The Kubernetes control plane does not run on Windows: use WSL 2.');
  }
  const version = kubernetesVersion(env);
  if (env.STOWAGE_KUBE_BIN) {
    const programs = await givenPrograms(resolve(env.STOWAGE_KUBE_BIN));
    if (env.STOWAGE_KUBE_VERSION) await requireMinor(programs, minorOf(version));
    return programs;
  }

  const entry = cacheEntry(env, version, platform, arch);
  if (await isFilled(entry)) return programsIn(join(entry, 'bin'));

  const wanted = { version, platform, arch, env, onProgress, signal };
  const installers = await condaSources(wanted);
  const failures: string[] = [];
  for (const source of [...installers, releaseSource(wanted)]) {
    try {
      await fill(entry, source);
      onProgress(`The programs are cached in ${entry}`);
      return await programsIn(join(entry, 'bin'));
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof UserError) throw error;
      const failure = `${source.name} failed: ${messageOf(error)}`;
      failures.push(failure);
      if (installers.includes(source)) onProgress(failure);
    }
  }
  const cure = installers.length > 0 ? 'Check the network and try again' : 'Install micromamba';
  throw new UserError(
    `Cannot get etcd and Kubernetes ${version} (${failures.join('; ')}). ${cure}, or set STOWAGE_KUBE_BIN to a folder with ${REQUIRED_PROGRAMS.join(', ')}.`,
  );
}

/** The minor version that these programs really have, such as `1.31`. */
export async function minorVersionOf({ kubeApiserver }: KubePrograms): Promise<string> {
  const { stdout } = await runProgram(kubeApiserver, ['--version']);
  return /\bv(\d+\.\d+)/.exec(stdout)?.[1] ?? 'unknown';
}

async function requireMinor(programs: KubePrograms, asked: string): Promise<void> {
  const found = await minorVersionOf(programs);
  if (found === asked) return;
  throw new UserError(
    `STOWAGE_KUBE_VERSION asks for ${asked}, but the version in STOWAGE_KUBE_BIN is ${found}: unset one of them.`,
  );
}

async function givenPrograms(directory: string): Promise<KubePrograms> {
  const missing = await missingPrograms(directory);
  if (missing.length > 0) {
    throw new UserError(
      `STOWAGE_KUBE_BIN is ${directory}, which has no executable ${missing.join(', ')}: add what is missing, or unset it to have the programs installed.`,
    );
  }
  return programsIn(directory);
}
