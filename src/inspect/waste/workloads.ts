import type { CronJob, Job } from 'kubernetes-types/batch/v1.js';
import type { PodTemplateSpec } from 'kubernetes-types/core/v1.js';
import type { Client } from '../../kube/client.js';
import { controllerOf, type KubeObject } from '../../kube/object.js';
import { defineResource } from '../../kube/resource.js';
import type { PersistentVolumeClaim } from '../../kube/resources.js';
import { Collection } from '../collection.js';
import { cloneSourceOf } from './clones.js';

/** Any kind that makes pods from a template, in the fields that they have in common. */
export interface PodMaker extends KubeObject {
  readonly spec?: {
    readonly replicas?: number | undefined;
    readonly suspend?: boolean | undefined;
    readonly template?: PodTemplateSpec | undefined;
    readonly volumeClaimTemplates?: readonly Pick<PersistentVolumeClaim, 'spec'>[] | undefined;
    readonly jobTemplate?: NonNullable<CronJob['spec']>['jobTemplate'] | undefined;
  };
  readonly status?: Pick<NonNullable<Job['status']>, 'conditions'> | undefined;
}

/** The workloads that only the search for waste reads. */
export function otherWorkloadsOf(
  client: Client,
  namespace: string | undefined,
): Record<string, Collection<PodMaker>> {
  const of = (group: string, kind: string, labelSelector?: string): Collection<PodMaker> => {
    const plural = `${kind.toLowerCase()}s`;
    const resource = defineResource<PodMaker>({
      ...{ group, version: 'v1', kind, plural, namespaced: true },
    });
    return new Collection(client, resource, { namespace, labelSelector, trim: trimPodMaker });
  };
  return {
    CronJob: of('batch', 'CronJob'),
    Job: of('batch', 'Job'),
    // A Deployment speaks for its own, most of which are old revisions.
    ReplicaSet: of('apps', 'ReplicaSet', '!pod-template-hash'),
    ReplicationController: of('', 'ReplicationController'),
  };
}

/** The claims that its pods mount, and those from which their own claims are cloned. */
export function claimNamesOfMaker({ spec }: PodMaker): string[] {
  const volumes = (spec?.jobTemplate?.spec?.template ?? spec?.template)?.spec?.volumes ?? [];
  const templates = [
    ...volumes.map(({ ephemeral }) => ephemeral?.volumeClaimTemplate),
    ...(spec?.volumeClaimTemplates ?? []),
  ];
  const mounted = volumes.flatMap((it) => it.persistentVolumeClaim?.claimName ?? []);
  const cloned = templates.flatMap((it) => cloneSourceOf(it?.spec)?.name ?? []);
  return [...new Set([...mounted, ...cloned])];
}

/** A Job that has completed or failed makes no more pods. */
export function hasFinished({ status }: PodMaker): boolean {
  return (status?.conditions ?? []).some(
    (it) => ['Complete', 'Failed'].includes(it.type) && it.status === 'True',
  );
}

function trimPodMaker(maker: PodMaker): PodMaker {
  const { name, namespace, uid, resourceVersion } = maker.metadata;
  const metadata = { name, namespace, uid, resourceVersion };
  const volumes = (hasFinished(maker) ? [] : claimNamesOfMaker(maker)).map((claimName) => ({
    name: claimName,
    persistentVolumeClaim: { claimName },
  }));
  if (volumes.length === 0) return { metadata };
  const owner = controllerOf(maker);
  const { replicas, suspend } = maker.spec ?? {};
  return {
    metadata: { ...metadata, ownerReferences: owner && [owner] },
    spec: { replicas, suspend, template: { spec: { containers: [], volumes } } },
  };
}
