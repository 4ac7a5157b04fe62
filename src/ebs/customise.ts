import type { Container, PodSpec, PodTemplateSpec } from 'kubernetes-types/core/v1.js';
import { parseArguments } from '../drivers/sync/losses/arguments.js';
import type { ContainerSettings, PodSettings } from './pod-schema.js';

/** The driver adds up these flags when they are repeated. */
const CUMULATIVE_FLAGS = ['--extra-tags'];

/** The fields that go into the pod as they are. */
export const PLAIN_POD_FIELDS = [
  'priorityClassName',
  'initContainers',
  'hostNetwork',
  'dnsPolicy',
  'dnsConfig',
  'terminationGracePeriodSeconds',
] as const;

/** `template` with the user's settings. Without any, it stays the same to the byte. */
export function customisePods(
  { metadata, spec }: PodTemplateSpec & { spec: PodSpec },
  settings: PodSettings = {},
  pullSecrets: readonly string[] = [],
): PodTemplateSpec {
  const labelSelector = { matchLabels: { app: metadata?.labels?.app ?? '' } };
  const forContainer = ({ name }: Container): ContainerSettings | undefined =>
    name === 'ebs-plugin' ? settings : settings.sidecars?.[name];
  return {
    metadata: {
      labels: merged(metadata?.labels, settings.podLabels),
      annotations: merged(metadata?.annotations, settings.podAnnotations),
    },
    spec: {
      ...spec,
      ...Object.fromEntries(PLAIN_POD_FIELDS.map((it) => [it, settings[it] ?? spec[it]])),
      nodeSelector: merged(spec.nodeSelector, settings.nodeSelector),
      affinity: merged(spec.affinity, settings.affinity),
      securityContext: merged(spec.securityContext, settings.securityContext),
      topologySpreadConstraints: settings.topologySpreadConstraints?.map((it) => ({
        labelSelector,
        ...it,
      })),
      imagePullSecrets: overlaid(
        undefined,
        pullSecrets.map((name) => ({ name })),
        'name',
      ),
      volumes: overlaid(spec.volumes, settings.volumes, 'name'),
      containers: spec.containers.map((it) => customiseContainer(it, forContainer(it))),
    },
  };
}

function customiseContainer(container: Container, settings: ContainerSettings = {}): Container {
  const { additionalArgs = [], omitArgs = [] } = settings;
  const replaced = parseArguments(additionalArgs)
    .map(({ flag }) => flag)
    .filter((flag) => flag && !CUMULATIVE_FLAGS.includes(flag));
  const own = parseArguments(container.args)
    .filter(({ flag }) => !replaced.includes(flag) && !omitArgs.includes(flag))
    .flatMap(({ words }) => words);
  return {
    ...container,
    args: [...own, ...additionalArgs],
    env: overlaid(container.env, settings.env, 'name'),
    envFrom: settings.envFrom,
    resources: settings.resources ?? container.resources,
    volumeMounts: overlaid(container.volumeMounts, settings.volumeMounts, 'mountPath'),
    securityContext: merged(container.securityContext, settings.containerSecurityContext),
    imagePullPolicy: settings.imagePullPolicy,
  };
}

function merged<T extends object>(own: T | undefined, given: T | undefined): T | undefined {
  return given ? { ...own, ...given } : own;
}

/** Of items with one key the last counts, as in a pod. Apply would refuse both. */
function overlaid<T>(own: T[] | undefined, given: T[] | undefined, key: keyof T): T[] | undefined {
  if (!given?.length) return own;
  const all = [...(own ?? []), ...given];
  return all.filter((item, index) => index === all.findLastIndex((it) => it[key] === item[key]));
}
