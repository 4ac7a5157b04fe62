import type { PersistentVolumeClaimTemplate } from 'kubernetes-types/core/v1.js';
import { unlessMalformed } from '../../../../base/errors.js';
import { indexBy } from '../../../../base/groups.js';
import { classNameOf } from '../../../../claims/claim.js';
import { quotaRefusing } from '../../../../claims/quota.js';
import type { ObjectMeta } from '../../../../kube/object.js';
import type { ResourceQuota } from '../../../../kube/resources.js';
import type { StorageSnapshot } from '../../snapshot.js';
import type { Problem } from '../../trouble.js';
import { defaultClassesOf } from './default-classes.js';
import { objectStep, patchStep } from '../steps.js';

/** If a quota has no room for the claim that a controller is to make from this template. */
export function overQuotaProblem(
  template: Partial<PersistentVolumeClaimTemplate>,
  { namespace, name }: ObjectMeta,
  podName: string,
  snapshot: StorageSnapshot,
): Problem | undefined {
  const metadata = { ...template.metadata, namespace, name };
  // Admission sets the default class before it charges the claim.
  const storageClassName =
    classNameOf({ metadata, spec: template.spec }) ?? defaultClassesOf(snapshot)[0]?.metadata.name;
  const claim = { metadata, spec: { ...template.spec, storageClassName } };
  const quotas = snapshot.index(quotasByNamespace).get(namespace) ?? [];
  const refusal = unlessMalformed(() => quotaRefusing(claim, quotas));
  if (!refusal) return undefined;
  const { resource, hard, used, needed, enough } = refusal;
  const quota = { metadata: { namespace, name: refusal.quota } };
  return {
    reason: 'ClaimOverQuota',
    severity: 'Critical',
    summary: `The claim ${name} of the pod ${podName} cannot be created: it needs ${needed} of ${resource}, and the ResourceQuota ${refusal.quota} has ${used} of ${hard} in use.`,
    details: [
      'Its controller tries again by itself, after a pause that grows to about 17 minutes.',
    ],
    link: 'PersistentVolumeClaim',
    claims: [name],
    next: [
      objectStep('See what the quota allows', ['describe', 'resourcequota'], quota),
      patchStep('Raise it by enough for this claim', 'resourcequota', quota, {
        hard: { [resource]: enough },
      }),
    ],
  };
}

function quotasByNamespace({ seen }: StorageSnapshot): Map<string | undefined, ResourceQuota[]> {
  return indexBy(seen.quotas.list(), ({ metadata }) => [metadata.namespace]);
}
