import { member, omit } from '../../base/json.js';
import { LAST_APPLIED, type KubeObject } from '../../kube/object.js';
import type { ServiceAccount } from '../../kube/resources.js';
import { APPLIED_HASH } from '../../runtime/apply.js';
import {
  followAdoptedPods,
  hasKeptSelector,
  keepSelector,
  MANIFEST_POD_LABELS,
} from './selectors.js';
import { isWorkload, kindOf } from '../manifests/kinds.js';
import { markOwned, type Owner } from './ownership.js';
import type { RenderedDocument } from '../manifests/render.js';
import { isWebhookConfiguration, leaveCaBundles } from '../manifests/webhooks.js';
import { withDefaultMarks } from './default-class.js';
import { UNKNOWN_FIELDS, withoutUnknownFields, type UnknownFields } from './unknown-fields.js';

export interface PlanInput {
  readonly owner: Owner;
  readonly live?: KubeObject | undefined;
  readonly adopt?: boolean | undefined;
  /** The owner's live workloads, whose pods a Service or a budget may mean. */
  readonly workloads?: readonly KubeObject[];
  readonly unknownFields?: UnknownFields | undefined;
}

/** What is given to `apply`. */
export interface ObjectPlan {
  readonly desired: KubeObject;
  readonly exclusive: readonly string[];
  readonly tolerated: readonly (readonly string[])[];
}

/** The pull secrets that come from the manifest. Any others were injected. */
const PULL_SECRETS = 'stowage.dev/pull-secrets';

const exclusiveMembers: Readonly<Record<string, readonly string[]>> = {
  Namespace: [],
  CustomResourceDefinition: [],
  ServiceAccount: ['automountServiceAccountToken'],
  ConfigMap: ['data', 'binaryData'],
  Role: ['rules'],
  ClusterRole: ['rules', 'aggregationRule'],
  RoleBinding: ['subjects', 'roleRef'],
  ClusterRoleBinding: ['subjects', 'roleRef'],
  PriorityClass: ['value', 'globalDefault', 'description', 'preemptionPolicy'],
  StorageClass: [
    'provisioner',
    'parameters',
    'reclaimPolicy',
    'volumeBindingMode',
    'mountOptions',
    'allowVolumeExpansion',
    'allowedTopologies',
  ],
};

// Undoing `kubectl rollout restart` would restart every pod a second time.
const restartedAt = [
  'spec',
  'template',
  'metadata',
  'annotations',
  'kubectl.kubernetes.io/restartedAt',
];
const allocated = [
  'clusterIP',
  'clusterIPs',
  'ipFamilies',
  'ipFamilyPolicy',
  'healthCheckNodePort',
  'loadBalancerClass',
  'loadBalancerIP',
];

/** What others may set, unless the manifest does. */
const leftToOthers: Readonly<Record<string, readonly (readonly string[])[]>> = {
  DaemonSet: [restartedAt],
  Deployment: [restartedAt, ['spec', 'replicas']],
  StatefulSet: [restartedAt, ['spec', 'replicas']],
  Service: allocated.map((field) => ['spec', field]),
};

/**
 * Exactly what is applied for a document. Pure. A StorageClass that exists is applied without its
 * default-class annotation, which is the administrator's from then on.
 */
export function planObject(document: RenderedDocument, input: PlanInput): ObjectPlan {
  const { resource, part } = kindOf(document);
  const { live, owner, adopt, workloads = [], unknownFields } = input;
  let desired = withoutServerFields(document.object, resource.namespaced);
  let exclusive =
    exclusiveMembers[resource.kind] ??
    Object.keys(omit({ spec: {}, ...desired }, ['apiVersion', 'kind', 'metadata']));
  let injected: string[][] = [];

  if (isWorkload({ part })) {
    if (live && (adopt || hasKeptSelector(live))) desired = keepSelector(desired, live);
  } else if (resource.kind === 'ClusterRole' && member(desired, 'aggregationRule')) {
    // The controller manager fills in its rules.
    desired = without(desired, 'rules');
    exclusive = ['aggregationRule'];
  } else if (resource.kind === 'ServiceAccount') {
    desired = keepInjectedSecrets(desired as ServiceAccount, live as ServiceAccount | undefined);
  } else if (isWebhookConfiguration(resource)) {
    ({ desired, tolerated: injected } = leaveCaBundles(desired));
  } else if (part === 'class' && live) {
    desired = withDefaultMarks(desired, {});
  } else if (unknownFields) {
    desired = withoutUnknownFields(desired, unknownFields);
  } else {
    desired = followAdoptedPods(desired, workloads);
  }

  const tolerated = (leftToOthers[resource.kind] ?? []).filter(
    (path) => (path.reduce<unknown>(member, desired) ?? '') === '',
  );
  return { desired: markOwned(desired, owner), exclusive, tolerated: [...tolerated, ...injected] };
}

export function annotated(object: KubeObject, added: Readonly<Record<string, string>>): KubeObject {
  const annotations = { ...object.metadata.annotations, ...added };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** `imagePullSecrets` can only be written whole, and OpenShift adds to it. */
function keepInjectedSecrets(
  desired: ServiceAccount,
  live: ServiceAccount | undefined,
): KubeObject {
  const written = desired.imagePullSecrets ?? [];
  if (!Array.isArray(written)) return desired;
  const before = live?.metadata.annotations?.[PULL_SECRETS];
  const account = desired.secrets?.length === 0 ? without(desired, 'secrets') : desired;
  if (written.length === 0 && before === undefined) return without(account, 'imagePullSecrets');
  const names = written.map((secret) => member(secret, 'name'));
  const ours = [...names, ...(before?.split(',') ?? [])];
  const injected = live?.imagePullSecrets?.filter(({ name }) => !ours.includes(name)) ?? [];
  const merged = { ...account, imagePullSecrets: [...written, ...injected] };
  return annotated(merged, { [PULL_SECRETS]: names.join(',') });
}

// A manifest exported from a cluster has these, which would pin a write or differ for ever.
const serverMetadata = [
  'creationTimestamp',
  'deletionGracePeriodSeconds',
  'deletionTimestamp',
  'generation',
  'managedFields',
  'ownerReferences',
  'resourceVersion',
  'selfLink',
  'uid',
];
export const serverAnnotations = [
  APPLIED_HASH,
  MANIFEST_POD_LABELS,
  PULL_SECRETS,
  UNKNOWN_FIELDS,
  'deprecated.daemonset.template.generation',
  'deployment.kubernetes.io/revision',
  LAST_APPLIED,
];

function withoutServerFields(object: KubeObject, isNamespaced: boolean): KubeObject {
  const { name, annotations } = object.metadata;
  const metadata = {
    ...omit(
      { ...object.metadata },
      isNamespaced ? serverMetadata : [...serverMetadata, 'namespace'],
    ),
    name,
    annotations: omit(annotations, serverAnnotations),
  };
  return { ...without(object, 'status'), metadata };
}

function without(object: KubeObject, name: string): KubeObject {
  return { ...omit({ ...object }, [name]), metadata: object.metadata };
}
