import type { Container, PodSpec } from 'kubernetes-types/core/v1.js';
import { member, omit } from '../../base/json.js';
import { argumentLosses, expand, parseArguments } from '../../drivers/sync/losses/arguments.js';
import { variablesInArguments } from '../../drivers/sync/losses/arguments.js';
import { INSTALLER_MARKS, isEquivalent } from '../../drivers/sync/losses/compare.js';
import { isDefault } from '../../drivers/sync/losses/defaults.js';
import type { Workload } from '../../drivers/workloads/pod-changes.js';
import { isSetting } from '../adoption.js';
import { PLAIN_POD_FIELDS } from '../customise.js';
import type { ContainerSettings, PodSettings } from '../pod-schema.js';

/** The chart's variables that only carry a socket's path into an argument. */
const CARRIERS = ['CSI_ENDPOINT', 'ADDRESS', 'DRIVER_REG_SOCK_PATH'];

/** What `spec.controller` or `spec.node` must add so that `rendered` runs as `live` does. Pure. */
export function remainderOf(live: Workload, rendered: Workload): PodSettings {
  const [pod, own] = [podOf(live), podOf(rendered)];
  const keeps = (path: string, from?: string): boolean =>
    isSetting({ path, type: 'Dropped', from }, live, true);
  const containers = own.containers.flatMap((ours) => {
    const theirs = pod.containers.find(({ name }) => name === ours.name);
    const within = (path: string, from?: string): boolean =>
      keeps(`containers[${ours.name}].${path}`, from);
    return theirs ? [[ours.name, containerRemainder(theirs, ours, within)] as const] : [];
  });
  const { 'ebs-plugin': plugin, ...sidecars } = Object.fromEntries(containers);
  const { labels, annotations } = live.spec?.template.metadata ?? {};
  const selecting = Object.keys({
    ...live.spec?.selector.matchLabels,
    ...rendered.spec?.selector.matchLabels,
  });
  const withoutMarks = (map: Record<string, string> = {}): Record<string, string> =>
    omit(
      map,
      Object.keys(map).filter((key) => INSTALLER_MARKS.test(key)),
    );
  const plain = PLAIN_POD_FIELDS.filter((name) => !isEquivalent(name, pod[name], own[name]));
  const noAffinity = Object.fromEntries(Object.keys(own.affinity ?? {}).map((key) => [key, {}]));
  return {
    ...plugin,
    sidecars: filled(Object.fromEntries(Object.entries(sidecars).filter(([, it]) => filled(it)))),
    tolerations: ifDifferent('tolerations', pod.tolerations ?? [], own.tolerations),
    nodeSelector: differing(pod.nodeSelector, own.nodeSelector),
    affinity: differing({ ...noAffinity, ...pod.affinity }, own.affinity),
    topologySpreadConstraints: pod.topologySpreadConstraints,
    podLabels: filled(omit(withoutMarks(labels), selecting)),
    podAnnotations: filled(withoutMarks(annotations)),
    securityContext: differing(pod.securityContext, own.securityContext, (name, value) =>
      keeps(`securityContext.${name}`, JSON.stringify(value)),
    ),
    volumes: filled(
      missing(pod.volumes, own.volumes).filter(({ name }) => keeps(`volumes[${name}]`)),
    ),
    // An empty name takes the default priority away.
    ...Object.fromEntries(plain.map((name) => [name, pod[name] ?? ''])),
  };
}

function containerRemainder(
  live: Container,
  own: Container,
  keeps: (path: string, from?: string) => boolean,
): ContainerSettings {
  const [theirs, ours] = [parseArguments(live.args), parseArguments(own.args)];
  const carriers = { name: '', env: live.env?.filter(({ name }) => CARRIERS.includes(name)) ?? [] };
  const differs = ({ flag, value, words }: (typeof theirs)[number]): boolean =>
    keeps(`args[${flag}]`, value) &&
    argumentLosses('', { ...live, args: [...words] }, own).length > 0;
  // One of a repeated flag would replace the others.
  const flags = new Set(theirs.filter(differs).map(({ flag }) => flag));
  const additional = theirs.filter((it) => (it.flag ? flags.has(it.flag) : differs(it)));
  const refersToCarrier = (word: string): boolean =>
    variablesInArguments({ name: '', args: [word] }).some((name) => CARRIERS.includes(name));
  // The registrar's probe needs its port, and verbosity is harmless.
  const needed = ['', '--v', ...(own.name === 'node-driver-registrar' ? ['--http-endpoint'] : [])];
  const omitted = ours
    .map(({ flag }) => flag)
    .filter((flag) => !needed.includes(flag) && !theirs.some((it) => it.flag === flag));
  const mounts = missing(live.volumeMounts, own.volumeMounts);
  return {
    additionalArgs: filled(
      additional
        .flatMap(({ words }) => words)
        .map((word) => (refersToCarrier(word) ? expand(word, carriers) : word)),
    ),
    omitArgs: filled(omitted),
    env: filled(missing(live.env, own.env).filter(({ name }) => !CARRIERS.includes(name))),
    envFrom: live.envFrom,
    resources: ifDifferent('resources', live.resources ?? {}, own.resources),
    volumeMounts: filled(
      mounts.filter(({ mountPath }) => keeps(`volumeMounts[${mountPath.replace(/\/$/, '')}]`)),
    ),
    containerSecurityContext: differing(live.securityContext, own.securityContext),
    imagePullPolicy: isDefault('imagePullPolicy', { ...live })
      ? undefined
      : (live.imagePullPolicy as ContainerSettings['imagePullPolicy']),
  };
}

export function podOf({ spec }: Workload): PodSpec {
  return spec?.template.spec ?? { containers: [] };
}

/** `undefined` in the place of a list or a map that holds nothing. */
export function filled<T extends object>(value: T | undefined): T | undefined {
  return Object.values(value ?? {}).some((it) => it !== undefined) ? value : undefined;
}

export function ifDifferent<T>(name: string, live: T, own: unknown): T | undefined {
  return isEquivalent(name, live, own) ? undefined : live;
}

function missing<T>(live: readonly T[] = [], own: readonly T[] = []): T[] {
  return live.filter((item) => !own.some((it) => isEquivalent('item', item, it)));
}

function differing<T extends object>(
  live: T | undefined,
  own: T | undefined,
  keeps: (name: string, value: unknown) => boolean = () => true,
): T | undefined {
  const entries = Object.entries(live ?? {}).filter(
    ([name, value]) => !isEquivalent(name, value, member(own, name)) && keeps(name, value),
  );
  return filled(Object.fromEntries(entries) as T);
}
