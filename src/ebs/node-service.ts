import type { Container, PodSpec, Toleration, Volume } from 'kubernetes-types/core/v1.js';
import { jsonEqual } from '../base/json.js';
import type { DaemonSet } from '../kube/resources.js';
import { LEAVING_TAINTS } from '../kube/taints.js';
import { container, ec2Nodes, HEALTH_PORT, healthProbe, linuxOnly } from './containers.js';
import { nodeNameVariable, variables } from './containers.js';
import { customisePods } from './customise.js';
import { withMetrics } from './metrics.js';
import { DRIVER_NAME, metadataOf, NODE, podLabels } from './names.js';
import type { Settings } from './settings.js';

const SOCKET = '/csi/csi.sock';
const REGISTRAR_PORT = 9809;
const socketMount = { name: 'plugin-dir', mountPath: '/csi' };

/** The driver lifts the first taint itself, and must outlast the pods of a node that is leaving. */
const neededTolerations: Toleration[] = ['ebs.csi.aws.com/agent-not-ready', ...LEAVING_TAINTS].map(
  (key) => ({ key, operator: 'Exists' }),
);

const selinuxMounts = [
  { name: 'selinux-sysfs', mountPath: '/sys/fs/selinux' },
  { name: 'selinux-config', mountPath: '/etc/selinux/config', readOnly: true },
];
const selinuxVolumes = [
  hostFolder('selinux-sysfs', '/sys/fs/selinux'),
  hostFolder('selinux-config', '/etc/selinux/config', 'File'),
];

export function nodeDaemonSet(settings: Settings): DaemonSet {
  const { namespace, node, imagePullSecrets } = settings;
  const template = { metadata: { labels: podLabels(NODE) }, spec: nodePod(settings) };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: metadataOf(NODE, namespace),
    spec: {
      updateStrategy: node?.updateStrategy ?? {
        type: 'RollingUpdate',
        rollingUpdate: { maxUnavailable: '10%' },
      },
      selector: { matchLabels: podLabels(NODE) },
      template: customisePods(template, node, imagePullSecrets),
    },
  };
}

function nodePod(settings: Settings): PodSpec {
  const { kubeletDir, node } = settings;
  const containers = [plugin(settings), registrar(settings), livenessProbe(settings)];
  return {
    serviceAccountName: settings.nodeAccount,
    priorityClassName: 'system-node-critical',
    nodeSelector: linuxOnly,
    tolerations: node?.tolerations ? withNeeded(node.tolerations) : [{ operator: 'Exists' }],
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [ec2Nodes] },
      },
    },
    securityContext: { runAsNonRoot: false, runAsUser: 0, runAsGroup: 0 },
    containers: withMetrics(NODE, containers, node),
    volumes: [
      hostFolder('kubelet-dir', kubeletDir),
      hostFolder('plugin-dir', `${kubeletDir}/plugins/${DRIVER_NAME}/`, 'DirectoryOrCreate'),
      hostFolder('registration-dir', `${kubeletDir}/plugins_registry/`),
      hostFolder('device-dir', '/dev'),
      ...(node?.selinux ? selinuxVolumes : []),
    ],
  };
}

function withNeeded(given: Toleration[]): Toleration[] {
  return [...given, ...neededTolerations.filter((it) => !given.some((own) => jsonEqual(own, it)))];
}

function plugin(settings: Settings): Container {
  const { kubeletDir, region, node = {} } = settings;
  const flags = Object.entries({
    'volume-attach-limit': node.volumeAttachLimit,
    'reserved-volume-attachments': node.reservedVolumeAttachments,
    'legacy-xfs': node.legacyXFS,
  }).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  return container('ebs-plugin', settings, {
    args: [
      'node',
      `--endpoint=unix://${SOCKET}`,
      `--csi-mount-point-prefix=${kubeletDir}/plugins/kubernetes.io/csi/${DRIVER_NAME}/`,
      ...flags,
    ],
    env: [nodeNameVariable, ...variables({ AWS_REGION: region })],
    ports: [{ name: 'healthz', containerPort: HEALTH_PORT, protocol: 'TCP' }],
    livenessProbe: healthProbe('healthz', {
      initialDelaySeconds: 10,
      timeoutSeconds: 3,
      failureThreshold: 5,
    }),
    readinessProbe: healthProbe('healthz', { timeoutSeconds: 3 }),
    // On a node that is being drained, it stays until the volumes are detached.
    lifecycle: { preStop: { exec: { command: ['/bin/aws-ebs-csi-driver', 'pre-stop-hook'] } } },
    securityContext: { privileged: true, readOnlyRootFilesystem: true },
    volumeMounts: [
      // kubelet names the host's paths in its calls, so they must be the same in here.
      { name: 'kubelet-dir', mountPath: kubeletDir, mountPropagation: 'Bidirectional' },
      socketMount,
      { name: 'device-dir', mountPath: '/dev' },
      ...(node.selinux ? selinuxMounts : []),
    ],
  });
}

function registrar(settings: Settings): Container {
  return container('node-driver-registrar', settings, {
    args: [
      `--csi-address=${SOCKET}`,
      `--kubelet-registration-path=${settings.kubeletDir}/plugins/${DRIVER_NAME}/csi.sock`,
      `--http-endpoint=:${REGISTRAR_PORT}`,
    ],
    ports: [{ name: 'healthz-ndr', containerPort: REGISTRAR_PORT, protocol: 'TCP' }],
    livenessProbe: healthProbe('healthz-ndr', {
      initialDelaySeconds: 30,
      timeoutSeconds: 15,
      periodSeconds: 90,
    }),
    volumeMounts: [socketMount, { name: 'registration-dir', mountPath: '/registration' }],
  });
}

function livenessProbe(settings: Settings): Container {
  return container('liveness-probe', settings, {
    args: [`--csi-address=${SOCKET}`],
    volumeMounts: [socketMount],
  });
}

function hostFolder(name: string, path: string, type = 'Directory'): Volume {
  return { name, hostPath: { path, type } };
}
