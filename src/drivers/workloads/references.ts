import type { Container, PodSpec, Volume } from 'kubernetes-types/core/v1.js';
import { keyOf } from '../../kube/object.js';
import type { Workload } from './pod-changes.js';

/** An object that a driver names, and that someone else may have to make. */
export interface Reference {
  readonly kind: 'ServiceAccount' | 'Secret' | 'ConfigMap' | 'Role' | 'ClusterRole';
  /** Empty for a ClusterRole. */
  readonly namespace: string;
  readonly name: string;
}

type Mention = [Reference['kind'], { name?: string | undefined; optional?: boolean } | undefined];

/** Such as `Secret kube-system/creds`. */
export function titleOfReference(reference: Reference): string {
  return `${reference.kind} ${keyOf(reference)}`;
}

/** Reads an entry of a driver's `status.missing`. */
export function referenceTitled(title: string): Reference | undefined {
  const [, kind, namespace = '', name = ''] = /^(\w+) (\S+)\/(\S+)$/.exec(title) ?? [];
  return kind ? { kind: kind as Reference['kind'], namespace, name } : undefined;
}

/** What a workload's pods need, without what is marked optional. */
export function referencesOf(workload: Workload): Reference[] {
  return referencesAmong(workload, (pod) => mentionsOfPod(pod).filter(([, it]) => !it?.optional));
}

/** The Secrets that a workload's containers read. A pull secret is none: kubelet reads it each time. */
export function secretsReadBy(workload: Workload): Reference[] {
  const mentionsOf = (pod: PodSpec): Mention[] => mentionsOfPod({ ...pod, imagePullSecrets: [] });
  return referencesAmong(workload, mentionsOf).filter(({ kind }) => kind === 'Secret');
}

function referencesAmong(
  { metadata: { namespace = '' }, spec }: Workload,
  mentionsOf: (pod: PodSpec) => Mention[],
): Reference[] {
  let mentions: Mention[];
  try {
    mentions = spec?.template.spec ? mentionsOf(spec.template.spec) : [];
  } catch {
    // A pod of the wrong shape: the API server's refusal says where, and better.
    return [];
  }
  return mentions.flatMap(([kind, { name } = {}]) =>
    typeof name === 'string' && name ? [{ kind, namespace, name }] : [],
  );
}

function mentionsOfPod(pod: PodSpec): Mention[] {
  const { serviceAccountName, serviceAccount } = pod;
  const mentions: Mention[] = [
    ['ServiceAccount', { name: serviceAccountName ?? serviceAccount }],
    ...(pod.imagePullSecrets ?? []).map((secret): Mention => ['Secret', secret]),
    ...(pod.volumes ?? []).flatMap(mentionsOfVolume),
    ...[...(pod.initContainers ?? []), ...pod.containers].flatMap(mentionsOfContainer),
  ];
  // A YAML key with nothing after it is null.
  return mentions.filter(([, target]) => target);
}

function mentionsOfVolume({ secret, configMap, projected, csi }: Volume): Mention[] {
  return [
    ['Secret', secret && { ...secret, name: secret.secretName }],
    ['Secret', csi?.nodePublishSecretRef],
    ['ConfigMap', configMap],
    ...(projected?.sources ?? []).flatMap((source): Mention[] => [
      ['Secret', source.secret],
      ['ConfigMap', source.configMap],
    ]),
  ];
}

function mentionsOfContainer({ env, envFrom }: Container): Mention[] {
  return [
    ...(env ?? []).flatMap(({ valueFrom }): Mention[] => [
      ['Secret', valueFrom?.secretKeyRef],
      ['ConfigMap', valueFrom?.configMapKeyRef],
    ]),
    ...(envFrom ?? []).flatMap(({ secretRef, configMapRef }): Mention[] => [
      ['Secret', secretRef],
      ['ConfigMap', configMapRef],
    ]),
  ];
}
