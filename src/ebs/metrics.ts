import type { Container } from 'kubernetes-types/core/v1.js';
import type { Workload } from '../drivers/workloads/pod-changes.js';
import type { KubeObject } from '../kube/object.js';
import { CONTROLLER, metadataOf, NODE } from './names.js';
import type { PodSettings } from './pod-schema.js';

interface Endpoint {
  readonly port: number;
  readonly portName: string;
  /** Follows the workload's name in the name of the Service. */
  readonly suffix: string;
  readonly flag?: string;
}

/** By workload and container. They are the chart's, so that what scrapes them keeps working. */
const endpoints: Readonly<Record<string, Readonly<Record<string, Endpoint>>>> = {
  [CONTROLLER]: {
    'ebs-plugin': { port: 3301, portName: 'metrics', suffix: '' },
    'csi-provisioner': { port: 3302, portName: 'metrics-prov', suffix: '-provisioner' },
    'csi-attacher': { port: 3303, portName: 'metrics-attach', suffix: '-attacher' },
    'csi-resizer': { port: 3304, portName: 'metrics-resizer', suffix: '-resizer' },
    'liveness-probe': {
      port: 3305,
      portName: 'metrics-lp',
      suffix: '-liveness-probe',
      flag: '--metrics-address',
    },
    'csi-snapshotter': { port: 3306, portName: 'metrics-snap', suffix: '-snapshotter' },
    volumemodifier: { port: 3307, portName: 'metrics-volmod', suffix: '-volumemodifier' },
  },
  [NODE]: { 'ebs-plugin': { port: 3302, portName: 'metrics', suffix: '' } },
};

export function withMetrics(
  workload: string,
  containers: Container[],
  { enableMetrics }: PodSettings = {},
): Container[] {
  return containers.map((container) => {
    const endpoint = endpoints[workload]?.[container.name];
    if (!enableMetrics || !endpoint) return container;
    const { port, portName: name, flag = '--http-endpoint' } = endpoint;
    return {
      ...container,
      args: [...(container.args ?? []), `${flag}=0.0.0.0:${port}`],
      ports: [...(container.ports ?? []), { name, containerPort: port, protocol: 'TCP' }],
    };
  });
}

/** A Service for each port, since Prometheus' annotations can name only one, and their monitors. */
export function metricsObjects(
  { metadata: { name: workload, namespace }, spec }: Workload,
  { enableMetrics, enablePrometheusAnnotations = true, serviceMonitor }: PodSettings = {},
): KubeObject[] {
  const containers = spec?.template.spec?.containers ?? [];
  const served = containers.flatMap(({ name }) => endpoints[workload]?.[name] ?? []);
  return (enableMetrics ? served : []).flatMap(({ port, suffix }) => {
    const app = workload + suffix;
    const metadata = metadataOf(app, namespace);
    const labels = { ...metadata.labels, app };
    const annotations = { 'prometheus.io/scrape': 'true', 'prometheus.io/port': String(port) };
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { ...metadata, labels, ...(enablePrometheusAnnotations && { annotations }) },
      spec: {
        selector: { app: workload },
        ports: [{ name: 'metrics', port, targetPort: port }],
        ...(workload === NODE && { internalTrafficPolicy: 'Local' }),
      },
    };
    const monitor = serviceMonitor && {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'ServiceMonitor',
      metadata: { ...metadata, labels: { ...labels, ...serviceMonitor.labels } },
      spec: {
        selector: { matchLabels: { app } },
        namespaceSelector: { matchNames: [namespace] },
        endpoints: [
          { targetPort: port, path: '/metrics', interval: serviceMonitor.interval ?? '15s' },
        ],
      },
    };
    return monitor ? [service, monitor] : [service];
  });
}
