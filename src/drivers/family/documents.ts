import { cloneJson, member, stableJson } from '../../base/json.js';
import { DocumentError } from '../../kube/yaml/errors.js';
import { keyOf, type KubeObject } from '../../kube/object.js';
import type { ConfigMap, Secret } from '../../kube/resources.js';
import type { DriverPlan } from './family.js';
import type { DriverSpec } from './spec.js';
import { isWorkload, kindOf } from '../manifests/kinds.js';
import {
  addCaBundle,
  addConfigMapHash,
  addProxy,
  addSecretHash,
  annotate,
  CA_BUNDLE_FILE,
  CA_BUNDLE_KEY,
  containersNamedIn,
  hashAnnotation,
  INJECT_CA_BUNDLE,
  INJECT_PROXY,
  secretHashOf,
  type Workload,
} from '../workloads/pod-changes.js';
import { staged } from '../rollout/marks.js';
import { settingsOf } from '../rollout/settings.js';
import { secretsReadBy, type Reference } from '../workloads/references.js';
import type { RenderedDocument } from '../manifests/render.js';

/** Everything that decides a driver's final documents. */
export interface DriverInputs {
  readonly plan: DriverPlan;
  readonly spec: DriverSpec;
  /** The driver's. */
  readonly namespace: string;
  /** One of `watchedBy`, if it exists and can be read. */
  readonly find?: (reference: Reference) => KubeObject | undefined;
  /** The workload as it runs. It keeps what it has from an object that `find` does not give. */
  readonly liveOf?: (document: RenderedDocument) => Workload | undefined;
}

const sidecars =
  /provisioner|attacher|resizer|snapshotter|registrar|liveness|rbac-proxy|health-monitor/;

export function workloadsOf({ documents }: DriverPlan): Workload[] {
  return documents
    .filter((each) => isWorkload(kindOf(each)))
    .map(({ object }) => object as Workload);
}

/** The Secrets and ConfigMaps whose content `finishDocument` needs. */
export function watchedBy({ plan, spec, namespace }: DriverInputs): Reference[] {
  const { rollOn, trustedCA } = spec;
  const secrets = [...(rollOn?.secrets ?? []), ...(plan.rollControllerOn ?? [])];
  const configMaps = [...(rollOn?.configMaps ?? []), ...(trustedCA ? [trustedCA.configMap] : [])];
  return [
    ...secrets.map((name) => ({ kind: 'Secret' as const, namespace, name })),
    ...configMaps.map((name) => ({ kind: 'ConfigMap' as const, namespace, name })),
    ...workloadsOf(plan).flatMap((workload) => importedSecretsOf(workload, plan)),
  ];
}

/** The Secrets that came with the manifests, and that this workload reads. */
function importedSecretsOf(workload: Workload, { rollUsersOn }: DriverPlan): Reference[] {
  return secretsReadBy(workload).filter((it) => rollUsersOn?.map(keyOf).includes(keyOf(it)));
}

/**
 * Adoption must restart no pod, so the hash is at first only on the workload. It reaches the pods
 * when the Secret changes.
 */
function followSecret(
  workload: Workload,
  { name }: Reference,
  secret: Secret | undefined,
  { live, adopt }: { live: Workload | undefined; adopt: boolean | undefined },
): void {
  const key = hashAnnotation('secret', name);
  const recorded = live?.metadata.annotations?.[key];
  const hash = secret ? secretHashOf(secret) : recorded;
  if (!hash) return;
  const isOnPods = live?.spec?.template.metadata?.annotations?.[key] !== undefined;
  if (live ? isOnPods || hash !== recorded : !adopt) annotate(workload, key, hash);
  else workload.metadata.annotations = { ...workload.metadata.annotations, [key]: hash };
}

/** One of the plan's documents, with the proxy, the CA bundle and the hashes added. Pure. */
export function finishDocument(document: RenderedDocument, inputs: DriverInputs): RenderedDocument {
  const kind = kindOf(document);
  if (!isWorkload(kind)) return document;
  const { plan, spec, namespace, find, liveOf } = inputs;
  const object = cloneJson(document.object);
  const workload = object as Workload;
  const live = liveOf?.(document);
  const secret = (name: string): Secret | undefined =>
    find?.({ kind: 'Secret', namespace, name }) as Secret | undefined;
  const configMap = (name: string): ConfigMap | undefined =>
    find?.({ kind: 'ConfigMap', namespace, name }) as ConfigMap | undefined;
  const keepHash = (of: 'secret' | 'configmap', name: string): void => {
    const isLocal = workload.metadata.namespace === namespace;
    const key = hashAnnotation(of, isLocal ? name : `${namespace}_${name}`);
    const hash = live?.spec?.template.metadata?.annotations?.[key];
    if (hash) annotate(workload, key, hash);
  };

  if (!hasPods(workload)) return document;
  try {
    addProxy(workload, spec.proxy ?? {});
    if (spec.trustedCA && workload.metadata.namespace === namespace) {
      const name = spec.trustedCA.configMap;
      const bundle = configMap(name);
      if (bundle?.data?.[CA_BUNDLE_KEY] !== undefined) addCaBundle(workload, bundle);
      else if (mountsBundle(live, name)) {
        addCaBundle(workload, { metadata: { name }, data: { [CA_BUNDLE_KEY]: '' } });
        keepHash('configmap', name);
      }
    }
    const ofController = kind.part === 'controller' ? (plan.rollControllerOn ?? []) : [];
    for (const name of [...(spec.rollOn?.secrets ?? []), ...ofController]) {
      const found = secret(name);
      if (found) addSecretHash(workload, found);
      else keepHash('secret', name);
    }
    for (const reference of importedSecretsOf(workload, plan)) {
      const found = find?.(reference) as Secret | undefined;
      followSecret(workload, reference, found, { live, adopt: spec.adopt });
    }
    for (const name of spec.rollOn?.configMaps ?? []) {
      const found = configMap(name);
      if (found) addConfigMapHash(workload, found);
      else keepHash('configmap', name);
    }
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new DocumentError(
      document.placeOf(['spec', 'template']),
      'its env, volumes and volumeMounts must be lists of maps',
    );
  }
  plan.finish?.(workload);
  return { ...document, object: settingsOf(spec.rollout) ? staged(object) : object };
}

/** What lacks this shape is sent as it is, for the API server to say what is wrong. */
function hasPods({ spec, metadata }: Workload): boolean {
  const pod = member(member(spec, 'template'), 'spec');
  const lists = [member(pod, 'containers'), member(pod, 'initContainers') ?? []];
  return (
    lists.every((list) => Array.isArray(list) && list.every(Boolean)) &&
    [INJECT_PROXY, INJECT_CA_BUNDLE].every(
      (key) => typeof (metadata.annotations?.[key] ?? '') === 'string',
    )
  );
}

function mountsBundle(workload: Workload | undefined, name: string): boolean {
  return (workload?.spec?.template.spec?.volumes ?? []).some(
    ({ configMap }) => configMap?.name === name && configMap.items?.[0]?.path === CA_BUNDLE_FILE,
  );
}

/** The fields of the spec that change nothing in this driver. */
export function ignoredSettings({ plan, spec, namespace }: DriverInputs): string[] {
  const workloads = workloadsOf(plan).filter(hasPods);
  const asks = (workload: Workload, annotation: string): boolean =>
    containersNamedIn(workload, annotation).length > 0;
  // A pod can mount only what lies in its own namespace.
  const local = workloads.filter(({ metadata }) => metadata.namespace === namespace);
  const isIgnored = {
    proxy: spec.proxy && !workloads.some((each) => asks(each, INJECT_PROXY)),
    trustedCA: spec.trustedCA && !local.some((each) => asks(each, INJECT_CA_BUNDLE)),
    rollout:
      spec.rollout &&
      !(settingsOf(spec.rollout) && workloads.some(({ kind }) => kind === 'DaemonSet')),
    rollOn: spec.rollOn && workloads.length === 0,
    storageClassState:
      (spec.storageClassState ?? 'Managed') !== 'Managed' &&
      !plan.documents.some(({ object }) => object.kind === 'StorageClass'),
  };
  const common = Object.entries(isIgnored).flatMap(([name, holds]) => (holds ? [name] : []));
  return [...new Set([...common, ...(plan.ignored ?? [])])].sort();
}

function isForWindows({ spec }: Workload): boolean {
  const { os, nodeSelector, securityContext, affinity } = spec?.template.spec ?? {};
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return (
    [os?.name, nodeSelector?.['kubernetes.io/os']].includes('windows') ||
    securityContext?.windowsOptions?.hostProcess === true ||
    stableJson(required ?? {}).includes('"operator":"In","values":["windows"]')
  );
}

/** The tag of the Linux driver's image, or the start of its digest if it has only that. */
export function driverVersionOf(plan: DriverPlan): string | undefined {
  const containers = workloadsOf(plan)
    .filter(hasPods)
    .sort(
      (a, b) =>
        Number(isForWindows(a)) - Number(isForWindows(b)) ||
        Number(b.kind === 'DaemonSet') - Number(a.kind === 'DaemonSet'),
    )
    .flatMap(({ spec }) => spec?.template.spec?.containers ?? [])
    .filter(({ image }) => typeof image === 'string');
  const { image } =
    containers.find((each) => each.image === plan.driverImage) ??
    containers.find((each) => !sidecars.test(`${each.name} ${each.image?.split('/').at(-1)}`)) ??
    {};
  if (!image) return undefined;
  const [named = '', digest] = image.split('@');
  return /:([^:/]+)$/.exec(named)?.[1] ?? digest?.slice(0, 19) ?? 'latest';
}
