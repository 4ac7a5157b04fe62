import type { Container, EnvVar, PodSpec } from 'kubernetes-types/core/v1.js';
import { INJECT_CA_BUNDLE, INJECT_PROXY } from '../drivers/workloads/pod-changes.js';
import type { Deployment, PodDisruptionBudget } from '../kube/resources.js';
import { container, ec2Nodes, HEALTH_PORT, healthProbe, linuxOnly } from './containers.js';
import { nodeNameVariable, variables } from './containers.js';
import { customisePods } from './customise.js';
import type { ContainerName } from './images.js';
import { withMetrics } from './metrics.js';
import { CONTROLLER, metadataOf, podLabels, ROLE_ANNOTATION } from './names.js';
import type { Settings } from './settings.js';

const SOCKET_FOLDER = '/var/lib/csi/sockets/pluginproxy/';
const SOCKET = `${SOCKET_FOLDER}csi.sock`;
const socketMount = { name: 'socket-dir', mountPath: SOCKET_FOLDER };

/** An adopted Deployment keeps its selector, in which only this label is sure to be ours. */
const controllerPods = { matchLabels: { app: CONTROLLER } };

/** EKS 1.31 to 1.33 serve VolumeAttributesClass only as v1beta1, which AWS's sidecars then use. */
const vacFallback: EnvVar = { name: 'ENABLE_VAC_FALLBACK', value: 'true' };

/** volumemodifier acts only in the pod whose resizer leads. */
const podVariables: EnvVar[] = [
  { name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
  { name: 'POD_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
];

export function controllerDeployment(settings: Settings): Deployment {
  const { credentials, controller, imagePullSecrets } = settings;
  const roleArn =
    credentials?.roleArn ?? controller?.serviceAccount?.annotations?.[ROLE_ANNOTATION];
  const metadata = {
    labels: podLabels(CONTROLLER),
    // A pod gets its account's role only when it is created, so a new role must roll them.
    ...(roleArn && { annotations: { 'stowage.dev/role-arn': roleArn } }),
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: {
      ...metadataOf(CONTROLLER, settings.namespace),
      // No other container calls AWS.
      annotations: { [INJECT_PROXY]: 'ebs-plugin', [INJECT_CA_BUNDLE]: 'ebs-plugin' },
    },
    spec: {
      replicas: settings.replicas,
      // An extra pod may have no node to go to.
      strategy: controller?.updateStrategy ?? {
        type: 'RollingUpdate',
        rollingUpdate: { maxSurge: 0, maxUnavailable: 1 },
      },
      selector: { matchLabels: podLabels(CONTROLLER) },
      template: customisePods(
        { metadata, spec: controllerPod(settings) },
        controller,
        imagePullSecrets,
      ),
    },
  };
}

/** By default it lets one pod go at a time, even the only one, so that it never blocks a drain for good. */
export function disruptionBudget({ namespace, controller }: Settings): PodDisruptionBudget {
  const { minAvailable, maxUnavailable = 1 } = controller?.podDisruptionBudget ?? {};
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: metadataOf(CONTROLLER, namespace),
    spec: {
      selector: controllerPods,
      ...(minAvailable === undefined ? { maxUnavailable } : { minAvailable }),
      unhealthyPodEvictionPolicy: 'AlwaysAllow',
    },
  };
}

function controllerPod(settings: Settings): PodSpec {
  const apart = { labelSelector: controllerPods, topologyKey: 'kubernetes.io/hostname' };
  return {
    serviceAccountName: settings.controllerAccount,
    priorityClassName: 'system-cluster-critical',
    nodeSelector: linuxOnly,
    tolerations: settings.controller?.tolerations ?? [
      { key: 'CriticalAddonsOnly', operator: 'Exists' },
    ],
    affinity: {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: ec2Nodes }],
      },
      // Not required, or a pod would wait for ever where all nodes but one are tainted.
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }],
      },
    },
    securityContext: { runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000 },
    containers: withMetrics(
      CONTROLLER,
      [plugin(settings), ...sidecars(settings)],
      settings.controller,
    ),
    volumes: [{ name: socketMount.name, emptyDir: {} }],
  };
}

function plugin(settings: Settings): Container {
  const { region, ec2Endpoint, clusterId, extraTags = {}, credentials } = settings;
  const tags = Object.entries(extraTags)
    .map(([key, value]) => `${key}=${value}`)
    .sort();
  // The driver answers a probe by calling EC2, which is slow while it throttles.
  const patience = { initialDelaySeconds: 10, timeoutSeconds: 60 };
  return container('ebs-plugin', settings, {
    args: [
      'controller',
      `--endpoint=unix://${SOCKET}`,
      '--batching=true',
      ...(clusterId ? [`--k8s-tag-cluster-id=${clusterId}`] : []),
      ...(tags.length > 0 ? [`--extra-tags=${tags.join(',')}`] : []),
    ],
    env: [
      nodeNameVariable,
      ...variables({ AWS_REGION: region, AWS_EC2_ENDPOINT: ec2Endpoint }),
      ...(credentials?.secret ? accessKey(credentials.secret) : []),
    ],
    ports: [{ name: 'healthz', containerPort: HEALTH_PORT, protocol: 'TCP' }],
    livenessProbe: healthProbe('healthz', { ...patience, failureThreshold: 10 }),
    readinessProbe: healthProbe('healthz', { ...patience, failureThreshold: 5 }),
    volumeMounts: [socketMount],
  });
}

function accessKey(secret: string): EnvVar[] {
  return Object.entries({ AWS_ACCESS_KEY_ID: 'key_id', AWS_SECRET_ACCESS_KEY: 'access_key' }).map(
    // Said outright, since the chart's `optional: true` could outlive an adoption.
    ([name, key]) => ({
      name,
      valueFrom: { secretKeyRef: { name: secret, key, optional: false } },
    }),
  );
}

function sidecars(settings: Settings): Container[] {
  const {
    resources,
    defaultFsType = 'ext4',
    volumeModificationFeature,
  } = settings.controller ?? {};
  const sidecar = (name: ContainerName, args: string[], env?: EnvVar[]): Container =>
    container(name, settings, {
      args: [`--csi-address=${SOCKET}`, ...args],
      volumeMounts: [socketMount],
      ...(env && { env }),
      ...(resources && name !== 'liveness-probe' && { resources }),
    });
  const elected = ['--leader-election=true', '--kube-api-qps=20', '--kube-api-burst=100'];
  const creating = [
    ...elected,
    '--timeout=60s',
    '--worker-threads=100',
    '--retry-interval-max=30m',
    '--extra-create-metadata',
  ];
  return [
    sidecar('csi-provisioner', [...creating, `--default-fstype=${defaultFsType}`], [vacFallback]),
    sidecar('csi-attacher', [...elected, '--timeout=6m', '--worker-threads=100']),
    ...(settings.hasSnapshots ? [sidecar('csi-snapshotter', creating)] : []),
    ...(volumeModificationFeature?.enabled
      ? [sidecar('volumemodifier', ['--leader-election=true', '--timeout=60s'], podVariables)]
      : []),
    // stowage-resizer takes the same arguments.
    sidecar(
      'csi-resizer',
      [
        ...elected,
        '--timeout=60s',
        '--workers=100',
        '--retry-interval-max=30m',
        '--extra-modify-metadata',
        '--handle-volume-inuse-error=false',
      ],
      [vacFallback],
    ),
    sidecar('liveness-probe', ['--probe-timeout=60s']),
  ];
}
