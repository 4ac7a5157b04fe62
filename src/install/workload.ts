import type { Container, EnvVar } from 'kubernetes-types/core/v1.js';
import { literal } from '../drivers/workloads/pod-changes.js';
import type { Deployment, PodDisruptionBudget } from '../kube/resources.js';
import { KUBELET_READER, NAME, SELECTOR, type InstallOptions } from './options.js';

const HTTP_PORT = 8080;

export function renderDeployment(options: InstallOptions): Deployment {
  const selector = { matchLabels: SELECTOR };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: NAME, namespace: options.namespace, labels: SELECTOR },
    spec: {
      replicas: 2,
      selector,
      template: {
        metadata: { labels: SELECTOR },
        spec: {
          serviceAccountName: NAME,
          nodeSelector: { 'kubernetes.io/os': 'linux' },
          securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
          topologySpreadConstraints: [
            {
              maxSkew: 1,
              topologyKey: 'kubernetes.io/hostname',
              whenUnsatisfiable: 'ScheduleAnyway',
              labelSelector: selector,
            },
          ],
          containers: [container(options)],
        },
      },
    },
  };
}

export function renderBudget({ namespace }: InstallOptions): PodDisruptionBudget {
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: NAME, namespace, labels: SELECTOR },
    spec: {
      maxUnavailable: 1,
      unhealthyPodEvictionPolicy: 'AlwaysAllow',
      selector: { matchLabels: SELECTOR },
    },
  };
}

/** The flags of `stowage run` that follow from the choices. */
export function ownRunFlags({ controllers, usageSource }: InstallOptions): string[] {
  const usage = [
    `--usage-source=${usageSource}`,
    ...(usageSource === 'kubelet' ? [`--kubelet-service-account=${KUBELET_READER}`] : []),
  ];
  return [
    `--controllers=${controllers.join()}`,
    '--leader-election',
    `--http-endpoint=:${HTTP_PORT}`,
    ...(controllers.includes('growth') ? usage : []),
  ];
}

function container(options: InstallOptions): Container {
  return {
    name: NAME,
    image: options.image,
    args: ['run', ...ownRunFlags(options), ...options.extraArgs.map(literal)],
    env: variables(options),
    ports: [{ name: 'http', containerPort: HTTP_PORT }],
    livenessProbe: {
      httpGet: { path: '/healthz', port: 'http' },
      periodSeconds: 20,
      timeoutSeconds: 5,
    },
    readinessProbe: {
      httpGet: { path: '/readyz', port: 'http' },
      periodSeconds: 5,
      timeoutSeconds: 5,
    },
    resources: { requests: { cpu: '20m', memory: '128Mi' }, limits: { cpu: '1', memory: '384Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
}

function variables({ controllers, ceph }: InstallOptions): EnvVar[] {
  const own = {
    name: 'POD_NAMESPACE',
    valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } },
  };
  if (!controllers.includes('ceph')) return [own];
  const prefix =
    ceph.accountPrefix !== undefined
      ? [{ name: 'CSI_SERVICE_ACCOUNT_PREFIX', value: ceph.accountPrefix }]
      : [];
  return [own, { name: 'OPERATOR_NAMESPACE', value: ceph.namespace }, ...prefix];
}
