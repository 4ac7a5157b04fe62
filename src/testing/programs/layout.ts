import { access, constants, stat } from 'node:fs/promises';
import { join } from 'node:path';

export const KUBERNETES_PROGRAMS = [
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
] as const;

export const REQUIRED_PROGRAMS = ['etcd', ...KUBERNETES_PROGRAMS] as const;

/** Absolute paths of the programs that make a control plane. */
export interface KubePrograms {
  readonly etcd: string;
  readonly kubeApiserver: string;
  readonly kubeControllerManager: string;
  readonly kubeScheduler: string;
  readonly kubectl: string;
  readonly etcdctl?: string;
}

/** What to install, and for whom. */
export interface InstallOptions {
  readonly version: string;
  readonly platform: string;
  readonly arch: string;
  readonly env: NodeJS.ProcessEnv;
  readonly onProgress: (message: string) => void;
  readonly signal?: AbortSignal;
}

/** One way to get the programs. */
export interface ProgramSource {
  readonly name: string;
  /** Creates `prefix`, with the programs in its `bin`. */
  install(prefix: string): Promise<void>;
}

export async function isExecutable(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    const file = await stat(path);
    return file.isFile() && file.size > 0;
  } catch {
    return false;
  }
}

export async function missingPrograms(directory: string): Promise<string[]> {
  const found = await Promise.all(
    REQUIRED_PROGRAMS.map((name) => isExecutable(join(directory, name))),
  );
  return REQUIRED_PROGRAMS.filter((_, index) => !found[index]);
}

export async function programsIn(directory: string): Promise<KubePrograms> {
  const etcdctl = join(directory, 'etcdctl');
  return {
    etcd: join(directory, 'etcd'),
    kubeApiserver: join(directory, 'kube-apiserver'),
    kubeControllerManager: join(directory, 'kube-controller-manager'),
    kubeScheduler: join(directory, 'kube-scheduler'),
    kubectl: join(directory, 'kubectl'),
    ...((await isExecutable(etcdctl)) && { etcdctl }),
  };
}
