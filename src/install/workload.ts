import type { Container, EnvVar } from 'kubernetes-types/core/v1.js';
import { namesOf } from '../features.js';
import { literal } from '../drivers/workloads/pod-changes.js';
import type { Deployment, PodDisruptionBudget } from '../kube/resources.js';
import { NAME, SELECTOR, type InstallOptions } from './options.js';

const HTTP_PORT = 8080;

/** How `stowage run` is started. */
interface Invocation {
  readonly runFlags: readonly string[];
  readonly env: readonly EnvVar[];
}

export function renderDeployment(options: InstallOptions, invocation: Invocation): Deployment {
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
          containers: [container(options, invocation)],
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

/** The flags of `stowage run` that every installation has. */
export function ownRunFlags({ features }: InstallOptions): string[] {
  return [
    `--controllers=${namesOf(features).join()}`,
    '--leader-election',
    `--http-endpoint=:${HTTP_PORT}`,
  ];
}

function container(options: InstallOptions, { runFlags, env }: Invocation): Container {
  return {
    name: NAME,
    image: options.image,
    args: ['run', ...runFlags, ...options.extraArgs.map(literal)],
    env: [
      { name: 'POD_NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
      ...env,
    ],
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
