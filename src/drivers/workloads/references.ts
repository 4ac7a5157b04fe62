import type { Container, PodSpec, Volume } from 'kubernetes-types/core/v1.js';
import { keyOf } from '../../kube/object.js';
import type { Workload } from './pod-changes.js';

/** An object that a driver names, and that someone else may have to make. */
export interface Reference {
  readonly kind: 'ServiceAccount' | 'Secret' | 'ConfigMap';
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
export function referencesOf({ metadata: { namespace = '' }, spec }: Workload): Reference[] {
  let mentions: Mention[];
  try {
    mentions = spec?.template.spec ? mentionsOfPod(spec.template.spec) : [];
  } catch {
    // A pod of the wrong shape: the API server's refusal says where, and better.
    return [];
  }
  return mentions.flatMap(([kind, { name, optional } = {}]) =>
    typeof name === 'string' && name && !optional ? [{ kind, namespace, name }] : [],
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
