import type { Container, PodSpec } from 'kubernetes-types/core/v1.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import type { KubeObject } from '../../kube/object.js';

// Nothing in Kubernetes ties a CSI driver's name to the workloads that serve it. This reads it from
// what they show. It is pure.

const SIDECAR = /(csi|external)-(provisioner|attacher|resizer|snapshotter)|stowage-resizer/;
const HELPER = /registrar|liveness|rbac-proxy|health-monitor|snapshot-controller|csi-?addons/;
/** The parts of a driver's name that tell nothing about it. */
const COMMON_WORDS = ['csi', 'com', 'io', 'org', 'net', 'dev', 'k8s', 'storage', 'driver'];

/** A workload that is a part of some CSI driver. */
export interface Plugin {
  /** It has its `kind`. */
  readonly workload: Workload;
  readonly isNode: boolean;
  readonly isController: boolean;
  /** The image of the driver itself, and not of a sidecar. */
  readonly image: string | undefined;
  /** Kubelet's directory on the host, by where it registers and by the socket that it announces. */
  readonly kubeletDirs: readonly string[];
  /** Every word in its flags, variables and host paths. */
  readonly words: ReadonlySet<string>;
}

/** `undefined` for a workload that has nothing to do with CSI. */
export function pluginOf(workload: Workload): Plugin | undefined {
  const pod = workload.spec?.template.spec;
  const containers = pod?.containers ?? [];
  const hostPaths = pod?.volumes?.flatMap(({ hostPath }) => hostPath?.path ?? []) ?? [];
  const isController = containers.some((it) => SIDECAR.test(identityOf(it)));
  if (!pod || (!isController && hostPaths.length === 0)) return undefined;
  const settings = containers.flatMap(settingsOf);
  const kubeletDirs = [
    ...hostPaths.flatMap((it) => /^(.*)\/plugins_registry\/?$/.exec(it)?.[1] ?? []),
    ...settings.flatMap((it) => /registration-path=(\/.*?)\/plugins\//.exec(it)?.[1] ?? []),
  ].map((it) => it.replace(/\/+/g, '/').replace(/\/$/, ''));
  const isNode = kubeletDirs.length > 0 || (workload.kind === 'DaemonSet' && mountsForPods(pod));
  if (!isNode && !isController) return undefined;
  const own = containers.find((it) => !SIDECAR.test(it.name) && !HELPER.test(it.name));
  return {
    ...{ workload, isNode, isController },
    image: own?.image,
    kubeletDirs: [...new Set(kubeletDirs)],
    words: new Set([...settings, ...hostPaths].flatMap((it) => it.split(/[^\w.-]+/))),
  };
}

/** The plugins of each driver. One that fits several drivers equally well goes to none. */
export function pluginsByDriver(
  plugins: readonly Plugin[],
  names: readonly string[],
  csiDriverOf: (name: string) => KubeObject | undefined,
): Map<string, Plugin[]> {
  const found = new Map(names.map((name) => [name, plugins.filter((it) => mentions(it, name))]));
  const membersOf = (name: string): Plugin[] => found.get(name) ?? [];
  // The surest first. A controller seldom names its driver, but shares much with the node plugin.
  const clues: ((plugin: Plugin, name: string) => boolean)[] = [
    ({ workload }, name) => Object.values(workload.metadata.labels ?? {}).includes(name),
    (plugin, name) => membersOf(name).some((it) => isSameProgram(it, plugin)),
    ({ workload }, name) =>
      [csiDriverOf(name), ...membersOf(name).map((it) => it.workload)].some(
        (it) => it && isSameRelease(it, workload),
      ),
    resembles,
  ];
  for (const fits of clues) {
    const placed = new Set([...found.values()].flat());
    for (const plugin of plugins.filter((it) => !placed.has(it))) {
      const [name, other] = names.filter((it) => fits(plugin, it));
      if (name && !other) membersOf(name).push(plugin);
    }
  }
  return found;
}

export function helmReleaseOf({ metadata }: KubeObject): string | undefined {
  const { annotations = {}, labels = {} } = metadata;
  const isHelm = labels['app.kubernetes.io/managed-by'] === 'Helm';
  return (
    annotations['meta.helm.sh/release-name'] ??
    (isHelm ? labels['app.kubernetes.io/instance'] : undefined)
  );
}

function identityOf({ name, image = '', command = [] }: Container): string {
  return [name, image, ...command].join(' ');
}

/** Its command line, with its variables filled in as kubelet does, and the variables' values. */
function settingsOf({ command = [], args = [], env = [] }: Container): string[] {
  const values = new Map(env.map(({ name, value = '' }) => [name, value]));
  const line = [...command, ...args]
    .map((it) => it.replace(/\$\((\w+)\)/g, (whole, name: string) => values.get(name) ?? whole))
    .join(' ');
  return [...line.replace(/(registration-path) +/, '$1=').split(/\s+/), ...values.values()];
}

/** For a plugin that registers itself, through all of kubelet's directory. */
function mountsForPods({ containers, volumes = [] }: PodSpec): boolean {
  const shared = containers
    .flatMap(({ volumeMounts = [] }) => volumeMounts)
    .filter(({ mountPropagation }) => mountPropagation === 'Bidirectional');
  return volumes.some(
    ({ name, hostPath }) =>
      hostPath?.path.includes('kubelet') && shared.some((it) => it.name === name),
  );
}

function mentions({ words }: Plugin, name: string): boolean {
  return words.has(name) || words.has(`${name}-reg.sock`);
}

function isSameProgram(a: Plugin, b: Plugin): boolean {
  const repositoryOf = ({ image }: Plugin): string | undefined => image?.replace(/[:@][^/]*$/, '');
  return (
    a.image !== undefined &&
    a.workload.metadata.namespace === b.workload.metadata.namespace &&
    repositoryOf(a) === repositoryOf(b)
  );
}

function isSameRelease(member: KubeObject, workload: Workload): boolean {
  const { namespace } = workload.metadata;
  const release = helmReleaseOf(workload);
  return (
    release !== undefined &&
    release === helmReleaseOf(member) &&
    (member.metadata.namespace ?? namespace) === namespace
  );
}

/** As `local.csi.openebs.io` does `openebs-lvm-localpv-node`. */
function resembles({ workload, image = '' }: Plugin, name: string): boolean {
  const words = name.split('.').filter((it) => !COMMON_WORDS.includes(it));
  const text = `${workload.metadata.name} ${image}`;
  return (
    words.length > 0 && words.every((it) => new RegExp(`\\b${it.replace(/\W/g, '.')}`).test(text))
  );
}
