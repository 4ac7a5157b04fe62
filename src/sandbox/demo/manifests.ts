import type { PodSpec } from 'kubernetes-types/core/v1.js';
import { SELECTED_NODE } from '../../claims/claim.js';
import type { KubeObject } from '../../kube/object.js';
import { defineResource, type Resource } from '../../kube/resource.js';
import * as kinds from '../../kube/resources.js';
import { DRIVER_NAME, SIMULATED } from '../objects.js';
import { claimNamesOf, type App } from './apps.js';

export const cronJobs = defineResource({
  group: 'batch',
  version: 'v1',
  kind: 'CronJob',
  plural: 'cronjobs',
  namespaced: true,
});

export type Manifest = readonly [Resource, KubeObject & { spec?: unknown }];

function storageClass(name: string, fields: Partial<kinds.StorageClass>): kinds.StorageClass {
  return {
    provisioner: DRIVER_NAME,
    allowVolumeExpansion: true,
    volumeBindingMode: 'WaitForFirstConsumer',
    ...fields,
    metadata: { name },
  };
}

/** There is no `premium-ssd`. */
export const classes = [
  storageClass('standard', { parameters: { type: 'balanced' } }),
  storageClass('fast-ssd', { parameters: { type: 'ssd' } }),
  storageClass('retained', { parameters: { type: 'balanced' }, reclaimPolicy: 'Retain' }),
];

/** @param nodeName Where a CronJob last ran. */
export function manifestsOf(app: App, nodeName: string, nowMs: number): Manifest[] {
  const { namespace, name } = app;
  const labels = { app: name, ...SIMULATED };
  const metadata = { namespace, name, labels };
  const selector = { matchLabels: { app: name } };
  const claimSpec = {
    accessModes: ['ReadWriteOnce'],
    storageClassName: app.className,
    resources: { requests: { storage: app.size } },
  };
  const [claimName = ''] = claimNamesOf(app);
  const claim = (annotations = {}): Manifest => [
    kinds.persistentVolumeClaims,
    { metadata: { ...metadata, name: claimName, annotations }, spec: claimSpec },
  ];
  const volumes = [{ name: 'data', persistentVolumeClaim: { claimName } }];
  const template = (spec: Partial<PodSpec>): object => ({
    metadata: { labels },
    spec: { ...podSpecOf(app), ...spec },
  });

  switch (app.kind) {
    case 'StatefulSet': {
      const spec = {
        selector,
        serviceName: name,
        replicas: app.percentUsed.length,
        podManagementPolicy: 'Parallel',
        template: template({}),
        volumeClaimTemplates: [{ metadata: { name: 'data', labels }, spec: claimSpec }],
      };
      return [[kinds.statefulSets, { metadata, spec }]];
    }
    case 'Deployment': {
      const apart = [{ labelSelector: selector, topologyKey: 'kubernetes.io/hostname' }];
      const affinity = {
        podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart },
      };
      const spec = { selector, template: template({ volumes, affinity }) };
      return [claim(), [kinds.deployments, { metadata, spec }]];
    }
    case 'CronJob': {
      // A simulated pod never finishes, so its next run is as far away as can be.
      const schedule = `0 ${new Date(nowMs).getUTCHours()} * * *`;
      const jobTemplate = { spec: { template: template({ volumes, restartPolicy: 'Never' }) } };
      const spec = { schedule, timeZone: 'Etc/UTC', jobTemplate };
      return [claim({ [SELECTED_NODE]: nodeName }), [cronJobs, { metadata, spec }]];
    }
    case 'Pod':
      return [claim(), [kinds.pods, { metadata, spec: { ...podSpecOf(app), volumes } }]];
  }
}

function podSpecOf({ name, image }: App): PodSpec {
  return {
    securityContext: { runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: 'OnRootMismatch' },
    containers: [
      {
        name,
        image: `registry.example.com/${image}`,
        resources: { requests: { cpu: '1', memory: '4Gi' } },
        volumeMounts: [{ name: 'data', mountPath: '/data' }],
      },
    ],
  };
}
