import { namespaces } from 'stowage';
import { growthPolicies } from 'stowage/growth';
import { EMPTY } from '../check/growth.js';
import { createStatefulSet, createVolumes } from './claims.js';
import { createPolicy, LARGEST_BUDGET } from './growth.js';

/**
 * A ceiling on a namespace, in which a narrower policy, pvc-autoresizer's annotations and a
 * StatefulSet's annotation all ask for more. Its caps rise in turn, so that each gets to bind.
 */
export async function ceilingUser(cluster, random) {
  const { client, nodes } = cluster;
  const namespace = 'capped';
  const caps = { limitGib: 3, totalGib: 11, resizes: 1 };
  const spec = () => ({
    limit: `${caps.limitGib}Gi`,
    totalLimit: `${caps.totalGib}Gi`,
    budget: { resizes: caps.resizes, per: '24h' },
  });
  const raises = [
    () => (caps.limitGib += 1),
    () => (caps.totalGib += random.between(3, 5)),
    () => (caps.resizes += 1),
  ];
  await client.create(namespaces, { metadata: { name: namespace } });
  await createPolicy(cluster, namespace, {
    selector: undefined,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    ceiling: true,
    ...spec(),
  });
  await createPolicy(cluster, 'narrower', { increase: '4Gi', limit: '1Ti' });
  const annotations = {
    'resize.topolvm.io/storage_limit': '1Ti',
    'resize.topolvm.io/increase': '4Gi',
  };
  const claims = [
    { name: 'narrower', labels: { policy: 'narrower' }, node: nodes[1] },
    { name: 'annotated', labels: { policy: namespace }, annotations, node: nodes[2] },
    { name: 'data-sized-0', labels: EMPTY },
    { name: 'data-sized-1', labels: EMPTY },
  ].map((claim) => ({ namespace, ...claim }));
  await createVolumes(cluster, claims);
  await createStatefulSet(cluster, {
    namespace,
    name: 'sized',
    replicas: 2,
    annotations: { 'stowage.dev/claim-sizes': 'data=500Gi' },
  });

  let turn = 0;
  return {
    pauseMs: 2000,
    async edit() {
      // However far the caps get ahead, one resize catches up with them.
      if (caps.resizes < LARGEST_BUDGET) raises[turn++ % 3]();
      await client.patch(growthPolicies, { name: namespace }, { spec: spec() });
    },
  };
}
