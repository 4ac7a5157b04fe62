import type { Container, EnvVar, NodeSelectorTerm, Probe } from 'kubernetes-types/core/v1.js';
import { literal } from '../drivers/workloads/pod-changes.js';
import { verbosity } from '../drivers/manifests/render.js';
import { imageOf, type ContainerName } from './images.js';
import type { Settings } from './settings.js';

export const HEALTH_PORT = 9808;

export const linuxOnly = { 'kubernetes.io/os': 'linux' };

/** Fargate and hybrid nodes cannot attach EBS volumes, and Auto Mode has a driver of its own. */
export const ec2Nodes: NodeSelectorTerm = {
  matchExpressions: [
    {
      key: 'eks.amazonaws.com/compute-type',
      operator: 'NotIn',
      values: ['fargate', 'auto', 'hybrid'],
    },
  ],
};

export const nodeNameVariable: EnvVar = {
  name: 'CSI_NODE_NAME',
  valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } },
};

/** An unprivileged container, unless `fields` says otherwise. Its arguments are taken as text. */
export function container(
  name: ContainerName,
  settings: Settings,
  { args, ...fields }: Partial<Container> & { args: string[] },
): Container {
  const { logLevel = 'Normal' } = settings;
  return {
    name,
    image: imageOf(name, settings),
    args: [...args, `--v=${verbosity[logLevel]}`].map(literal),
    // No limit, since the sidecars' caches grow with the cluster.
    resources: { requests: { cpu: '10m', memory: '40Mi' } },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    ...fields,
  };
}

/** The variables that have a value, taken as text. */
export function variables(values: Record<string, string | undefined>): EnvVar[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value ? [{ name, value: literal(value) }] : [],
  );
}

export function healthProbe(port: string, timing: Probe): Probe {
  return { httpGet: { path: '/healthz', port }, periodSeconds: 10, ...timing };
}
