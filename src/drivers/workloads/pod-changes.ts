import { createHmac } from 'node:crypto';
import type { Container } from 'kubernetes-types/core/v1.js';
import { hashOf, member, stableJson } from '../../base/json.js';
import type { ObjectRef } from '../../kube/object.js';
import type {
  ConfigMap,
  DaemonSet,
  Deployment,
  Secret,
  StatefulSet,
} from '../../kube/resources.js';
import type { OperatorSpec, ProxySettings } from '../library/operator-types.js';

// What the hooks do, without I/O. Each function changes the workload that it is given.

export type Workload = DaemonSet | Deployment | StatefulSet;

/** These annotations of a workload name its containers, with commas. */
export const INJECT_PROXY = 'config.openshift.io/inject-proxy';
export const INJECT_CA_BUNDLE = 'config.openshift.io/inject-proxy-cabundle';

export const CA_BUNDLE_KEY = 'ca-bundle.crt';
export const CA_BUNDLE_FOLDER = '/etc/pki/ca-trust/extracted/pem';
export const CA_BUNDLE_FILE = 'tls-ca-bundle.pem';
const CA_BUNDLE_VOLUME = 'non-standard-root-system-trust-ca-bundle';

const LONGEST_ANNOTATION_KEY = 63;

export function containersNamedIn(workload: Workload, annotation: string): Container[] {
  const names = workload.metadata.annotations?.[annotation]?.split(',').map((name) => name.trim());
  const { initContainers, containers } = workload.spec?.template.spec ?? {};
  return [...(initContainers ?? []), ...(containers ?? [])].filter(({ name }) =>
    names?.includes(name),
  );
}

/** `spec.proxy`, or else the one that OpenShift observed. */
export function proxyOf({ proxy, observedConfig }: OperatorSpec): ProxySettings {
  const observed = member(member(observedConfig, 'targetcsiconfig'), 'proxy');
  const read = (name: string): string | undefined => {
    const value = member(observed, name);
    return typeof value === 'string' ? value : undefined;
  };
  return (
    proxy ?? {
      httpProxy: read('HTTP_PROXY'),
      httpsProxy: read('HTTPS_PROXY'),
      noProxy: read('NO_PROXY'),
    }
  );
}

export function addProxy(
  workload: Workload,
  { httpProxy, httpsProxy, noProxy }: ProxySettings,
): void {
  const variables = { HTTP_PROXY: httpProxy, HTTPS_PROXY: httpsProxy, NO_PROXY: noProxy };
  for (const container of containersNamedIn(workload, INJECT_PROXY)) {
    for (const [name, value] of Object.entries(variables)) {
      if (value) container.env = withNamed(container.env, { name, value: literal(value) });
    }
  }
}

/** Text for an argument or a variable, where kubelet would expand `$(NAME)` and halve `$$`. */
export function literal(text: string): string {
  return text.replace(/\$(?=[$(])/g, '$$$$');
}

/** Does nothing while the ConfigMap lacks the bundle. */
export function addCaBundle(workload: Workload, configMap: ConfigMap): void {
  const pod = workload.spec?.template.spec;
  const containers = containersNamedIn(workload, INJECT_CA_BUNDLE);
  if (!pod || containers.length === 0 || configMap.data?.[CA_BUNDLE_KEY] === undefined) return;
  const items = [{ key: CA_BUNDLE_KEY, path: CA_BUNDLE_FILE }];
  const volume = { name: CA_BUNDLE_VOLUME, configMap: { name: configMap.metadata.name, items } };
  pod.volumes = withNamed(pod.volumes, volume);
  for (const container of containers) {
    const mount = { name: CA_BUNDLE_VOLUME, mountPath: CA_BUNDLE_FOLDER, readOnly: true };
    // The API server refuses two mounts at one path.
    const others = container.volumeMounts?.filter(
      ({ mountPath }) => mountPath !== CA_BUNDLE_FOLDER,
    );
    container.volumeMounts = [...(others ?? []), mount];
  }
  addConfigMapHash(workload, configMap);
}

export function addConfigMapHash(
  workload: Workload,
  { metadata, data, binaryData }: ConfigMap,
): void {
  const hash = hashOf([data ?? {}, binaryData ?? {}]);
  annotate(workload, hashAnnotation('configmap', nameFrom(workload, metadata)), hash);
}

/** Keyed by the Secret's UID, which a reader of the workload lacks, so a guess cannot be tested. */
export function secretHashOf({ metadata, data }: Secret): string {
  if (!metadata.uid) throw new Error(`the Secret ${metadata.name} has no UID to key its hash with`);
  return createHmac('sha256', metadata.uid)
    .update(stableJson(data ?? {}))
    .digest('hex')
    .slice(0, 32);
}

export function addSecretHash(workload: Workload, secret: Secret): void {
  const key = hashAnnotation('secret', nameFrom(workload, secret.metadata));
  annotate(workload, key, secretHashOf(secret));
}

/** Namesakes in two namespaces must not share an annotation. No name can hold the "_". */
function nameFrom(workload: Workload, { namespace, name }: ObjectRef): string {
  return !namespace || namespace === workload.metadata.namespace ? name : `${namespace}_${name}`;
}

export function hashAnnotation(kind: 'secret' | 'configmap', name: string): string {
  const key = `stowage.dev/${kind}-${name}`;
  if (key.length <= LONGEST_ANNOTATION_KEY) return key;
  return `${key.slice(0, LONGEST_ANNOTATION_KEY - 9)}-${hashOf(name).slice(0, 8)}`;
}

/** On the workload and on its pod template, so that a new value rolls the pods. */
export function annotate(workload: Workload, key: string, value: string): void {
  workload.metadata.annotations = { ...workload.metadata.annotations, [key]: value };
  const template = workload.spec?.template;
  if (!template) return;
  const annotations = { ...template.metadata?.annotations, [key]: value };
  template.metadata = { ...template.metadata, annotations };
}

/** Replaces the item of that name in place, or appends. Apply refuses two of one name. */
function withNamed<T extends { name: string }>(items: readonly T[] | undefined, item: T): T[] {
  const list = items ?? [];
  const index = list.findIndex(({ name }) => name === item.name);
  return index < 0 ? [...list, item] : list.with(index, item);
}
