import type { FieldPath } from '../../kube/yaml/errors.js';

export type FieldType = 'integer' | 'boolean' | 'int-or-string' | 'text';

type FieldTable = ReadonlyMap<string, FieldType>;

/** Each entry is a field's name, or `parent.name` where the name alone is ambiguous. */
function table(names: Partial<Record<FieldType, string>>): FieldTable {
  return new Map(
    Object.entries(names).flatMap(([type, list]) =>
      list
        .trim()
        .split(/\s+/)
        .map((name) => [name, type as FieldType] as const),
    ),
  );
}

const metadataFields = {
  integer: 'deletionGracePeriodSeconds generation',
  boolean: 'blockOwnerDeletion controller',
};

const workload = table({
  integer: `${metadataFields.integer} activeDeadlineSeconds containerPort defaultMode
    expirationSeconds exitCodes.values failureThreshold fsGroup grpc.port hostPort
    initialDelaySeconds items.mode lun maxExpirationSeconds maxSkew minDomains minReadySeconds
    ordinals.start partition periodSeconds priority progressDeadlineSeconds replicas
    revisionHistoryLimit runAsGroup runAsUser sleep.seconds successThreshold supplementalGroups
    terminationGracePeriodSeconds timeoutSeconds tolerationSeconds weight`,
  boolean: `${metadataFields.boolean} allowPrivilegeEscalation automountServiceAccountToken
    chapAuthDiscovery chapAuthSession enableServiceLinks hostIPC hostNetwork hostPID hostProcess
    hostUsers optional paused privileged readOnly readOnlyRootFilesystem runAsNonRoot
    setHostnameAsFQDN shareProcessNamespace sslEnabled stdin stdinOnce tty`,
  'int-or-string': 'httpGet.port tcpSocket.port maxSurge maxUnavailable',
});

function simple(names: Partial<Record<FieldType, string>> = {}): FieldTable {
  return new Map([...table(metadataFields), ...table(names)]);
}

const webhooks = simple({ integer: 'service.port timeoutSeconds' });

const monitor = simple({
  integer: `keepDroppedTargets labelLimit labelNameLengthLimit labelValueLengthLimit modulus
        nativeHistogramBucketLimit sampleLimit targetLimit`,
  boolean: `attachMetadata.node convertClassicHistogramsToNHCB enableHttp2 filterRunning
        followRedirects honorLabels honorTimestamps insecureSkipVerify namespaceSelector.any
        optional proxyFromEnvironment scrapeClassicHistograms trackTimestampsStaleness`,
  'int-or-string': 'targetPort',
});

/** By `group/Kind`. A test compares the built-in kinds with the API server's OpenAPI schemas. */
export const fieldTables: ReadonlyMap<string, FieldTable> = new Map([
  ['apps/DaemonSet', workload],
  ['apps/Deployment', workload],
  ['apps/StatefulSet', workload],
  ['/ConfigMap', simple({ boolean: 'immutable' })],
  ['/Secret', simple({ boolean: 'immutable' })],
  ['/ServiceAccount', simple({ boolean: 'automountServiceAccountToken' })],
  [
    '/Service',
    simple({
      integer: 'healthCheckNodePort nodePort port timeoutSeconds',
      boolean: 'allocateLoadBalancerNodePorts publishNotReadyAddresses',
      'int-or-string': 'targetPort',
    }),
  ],
  [
    'storage.k8s.io/CSIDriver',
    simple({
      integer: 'expirationSeconds nodeAllocatableUpdatePeriodSeconds',
      boolean: `attachRequired podInfoOnMount preventPodSchedulingIfMissing requiresRepublish
        seLinuxMount serviceAccountTokenInSecrets storageCapacity`,
    }),
  ],
  ['storage.k8s.io/StorageClass', simple({ boolean: 'allowVolumeExpansion' })],
  ['policy/PodDisruptionBudget', simple({ 'int-or-string': 'maxUnavailable minAvailable' })],
  ['networking.k8s.io/NetworkPolicy', simple({ integer: 'endPort', 'int-or-string': 'port' })],
  ['scheduling.k8s.io/PriorityClass', simple({ integer: 'value', boolean: 'globalDefault' })],
  ['networking.k8s.io/Ingress', simple({ integer: 'port.number' })],
  ['admissionregistration.k8s.io/MutatingWebhookConfiguration', webhooks],
  ['admissionregistration.k8s.io/ValidatingWebhookConfiguration', webhooks],
  ['monitoring.coreos.com/ServiceMonitor', monitor],
  ['monitoring.coreos.com/PodMonitor', monitor],
]);

/** Maps whose keys users choose, so that a key says nothing about its value's type. */
const freeFormMaps = new Set<unknown>(
  `allocatedResourceStatuses allocatedResources annotations binaryData capacity data endpointParams labels
  limits matchLabels nodeSelector options overhead parameters params requests selector stringData
  userAnnotations volumeAttributes`.split(/\s+/),
);

/** The type that the API server wants at `path`. Unknown kinds and fields are text. */
export function fieldType(
  object: { apiVersion: string; kind: string },
  path: FieldPath,
): FieldType {
  const [, group = ''] = /^([^/]{0,253})\//.exec(object.apiVersion) ?? [];
  const fields = fieldTables.get(`${group}/${object.kind}`);
  const [name = '', ...parents] = path.filter((step) => typeof step === 'string').reverse();
  if (!fields || parents.some((parent) => freeFormMaps.has(parent))) return 'text';
  return fields.get(`${parents[0] ?? ''}.${name}`) ?? fields.get(name) ?? 'text';
}

/** Whether `path` holds a container's image, or that of an image volume. */
export function isImageField(path: FieldPath): boolean {
  const [list, index, ...rest] = path.slice(
    path.findLastIndex((step) => typeof step === 'number') - 1,
  );
  if (typeof index !== 'number') return false;
  // Step by step: joining them would copy a long key once for each placeholder under it.
  if (rest[0] !== 'image') return false;
  if (list === 'volumes') return rest.length === 2 && rest[1] === 'reference';
  return (list === 'containers' || list === 'initContainers') && rest.length === 1;
}
