import { chmod, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { extract } from 'tar';
import { download } from './download.js';
import { KUBERNETES_PROGRAMS, type InstallOptions, type ProgramSource } from './layout.js';

export const ETCD_VERSION = '3.6.5';

const KUBERNETES_RELEASES = 'https://dl.k8s.io/release';
const ETCD_RELEASES = 'https://github.com/etcd-io/etcd/releases/download';

/** Go's names for Node's architectures. */
const ARCHITECTURES: Partial<Record<string, string>> = {
  x64: 'amd64',
  arm64: 'arm64',
  ppc64: 'ppc64le',
  s390x: 's390x',
};

/** The Kubernetes and etcd projects' own builds. */
export function releaseSource(options: InstallOptions): ProgramSource {
  return { name: 'release download', install: (prefix) => install(prefix, options) };
}

async function install(prefix: string, options: InstallOptions): Promise<void> {
  const { version, platform, arch, env, onProgress, signal } = options;
  const goArch = ARCHITECTURES[arch];
  if (platform !== 'linux' || !goArch) {
    throw new Error(`Kubernetes publishes no server programs for ${platform} on ${arch}`);
  }
  const bin = join(prefix, 'bin');
  await mkdir(bin, { recursive: true });

  const kubernetes = baseUrl(env.STOWAGE_KUBE_RELEASES_URL || KUBERNETES_RELEASES);
  for (const name of KUBERNETES_PROGRAMS) {
    const url = `${kubernetes}/v${version}/bin/linux/${goArch}/${name}`;
    const destination = join(bin, name);
    await download({ url, checksumUrl: `${url}.sha256`, destination, onProgress, signal });
    await chmod(destination, 0o755);
  }

  const etcd = `${baseUrl(env.STOWAGE_ETCD_RELEASES_URL || ETCD_RELEASES)}/v${ETCD_VERSION}`;
  const folder = `etcd-v${ETCD_VERSION}-linux-${goArch}`;
  const archive = join(prefix, 'etcd.tar.gz');
  await download({
    url: `${etcd}/${folder}.tar.gz`,
    checksumUrl: `${etcd}/SHA256SUMS`,
    destination: archive,
    onProgress,
    signal,
  });
  await extract({
    file: archive,
    cwd: bin,
    strip: 1,
    strict: true,
    preserveOwner: false,
    filter: (path) => path === `${folder}/etcd` || path === `${folder}/etcdctl`,
  });
  await rm(archive);
}

function baseUrl(url: string): string {
  return url.replace(/\/+$/, '');
}
