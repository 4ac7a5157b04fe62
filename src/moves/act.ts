import { messageOf } from '../base/errors.js';
import { isNotFound, isRefusal } from '../kube/api-error.js';
import type { Client } from '../kube/client.js';
import { evictPod } from '../kube/eviction.js';
import { defineResource, type Resource } from '../kube/resource.js';
import { daemonSets, pods, statefulSets } from '../kube/resources.js';
import type { ReconcileRequest } from '../runtime/controller.js';
import { withVersion } from '../runtime/guarded-write.js';
import type { VolumeMove, Workload } from './kind.js';
import type { Step } from './plan/steps.js';

/** On a workload, with the move that last let its pods start again. */
export const RELEASED_BY = 'stowage.dev/released-by';

/** The controllers that back off for up to a quarter of an hour when their pods are refused. */
export const WAKEABLE: readonly Resource[] = [
  statefulSets,
  daemonSets,
  defineResource({
    group: 'apps',
    version: 'v1',
    kind: 'ReplicaSet',
    plural: 'replicasets',
    namespaced: true,
  }),
];

export async function takeStep(
  client: Client,
  move: VolumeMove,
  step: Step,
  request: ReconcileRequest,
): Promise<void> {
  const { signal } = request;
  switch (step.type) {
    case 'create':
      await client.create(step.resource, step.object, { signal }).catch((error: unknown) => {
        if (!step.mayFail || !isRefusal(error)) throw error;
      });
      return;
    case 'patch': {
      const { resource, object, patch } = step;
      await client.patch(resource, object.metadata, withVersion(object, patch), { signal });
      return;
    }
    case 'delete': {
      const { metadata } = step.object;
      const resourceVersion = step.resource === pods ? undefined : metadata.resourceVersion;
      const { gracePeriodSeconds } = step;
      await client.delete(step.resource, metadata, {
        uid: metadata.uid,
        resourceVersion,
        gracePeriodSeconds,
        signal,
      });
      return;
    }
    case 'evict':
      return evictPod(client, step.object, { signal });
    case 'wake':
      return wake(client, move, step.workload, request);
  }
}

async function wake(
  client: Client,
  { metadata, status }: VolumeMove,
  { apiVersion, kind, name, uid }: Workload,
  { signal, log }: ReconcileRequest,
): Promise<void> {
  const resource = WAKEABLE.find((it) => it.apiVersion === apiVersion && it.kind === kind);
  if (!resource) return;
  const annotations = { [RELEASED_BY]: `${metadata.name} ${status?.since}` };
  const ref = { namespace: metadata.namespace, name };
  try {
    await client.patch(resource, ref, { metadata: { uid, annotations } }, { signal });
  } catch (error) {
    if (!isRefusal(error)) throw error;
    if (isNotFound(error)) return;
    log.warn({ kind, name, error: messageOf(error) }, 'the workload may be slow to start again');
  }
}
