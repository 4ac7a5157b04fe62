import { delimiter, isAbsolute, join } from 'node:path';
import { lastLines, runProgram } from '../run-program.js';
import { isExecutable, type InstallOptions, type ProgramSource } from './layout.js';

const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const PROGRESS_INTERVAL_MS = 10_000;

/** A source for each installer of conda-forge's packages that this machine has, quickest first. */
export async function condaSources(options: InstallOptions): Promise<ProgramSource[]> {
  const sources: ProgramSource[] = [];
  for (const name of INSTALLERS) {
    const path = await findOnPath(name, options.env);
    if (path) sources.push({ name, install: (prefix) => install(path, prefix, options) });
  }
  return sources;
}

async function findOnPath(name: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const folders = (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  // Installers are often shell functions, and their set-up exports where the program is.
  const exported = [env.MAMBA_EXE, env.CONDA_EXE].filter((path) => path?.endsWith(`/${name}`));
  for (const path of [...folders.map((folder) => join(folder, name)), ...exported]) {
    if (path && (await isExecutable(path))) return path;
  }
  return undefined;
}

async function install(installer: string, prefix: string, options: InstallOptions): Promise<void> {
  const { version, onProgress, signal } = options;
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  onProgress(`Installing Kubernetes ${version} and etcd from conda-forge (${installer})`);
  let waitedMs = 0;
  const ticker = setInterval(() => {
    waitedMs += PROGRESS_INTERVAL_MS;
    onProgress(`Still installing (${waitedMs / 1000} s)`);
  }, PROGRESS_INTERVAL_MS);
  try {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    const { code, stdout, stderr } = await runProgram(
      installer,
      ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages],
      // The prefix is about to be renamed, so keep it off conda's list of environments.
      {
        env: { ...options.env, CONDA_REGISTER_ENVS: 'false' },
        signal,
      },
    );
    if (code !== 0) {
      throw new Error(`exit code ${code}: ${lastLines(`${stdout}\n${stderr}`, 3).join(' ')}`);
    }
  } finally {
    clearInterval(ticker);
  }
}
