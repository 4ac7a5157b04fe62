import { apply, configMaps, deployments, ObjectController, runOperator } from 'stowage';
import type { KubeObject, Runtime } from 'stowage';
import { websites } from './website.js';

// A site's entry in the public directory. No owner reference can reach into another namespace.
const entryOf = ({ metadata }: KubeObject) => ({ namespace: 'kube-public', name: metadata.uid! });

const websiteController = (runtime: Runtime) =>
  new ObjectController(runtime, {
    for: websites,
    owns: [deployments],
    finalizer: 'example.com/directory',
    async reconcile(site, { applyOwned, signal }) {
      const { name } = site.metadata;
      const { image, replicas } = site.spec;
      const labels = { 'example.com/website': name };
      const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } };
      const spec = { replicas, selector: { matchLabels: labels }, template };
      const deployment = await applyOwned(deployments, { metadata: { name }, spec });

      const entry = { metadata: entryOf(site), data: { name } };
      const live = await runtime.client.find(configMaps, entry.metadata, { signal });
      await apply(runtime.client, configMaps, entry, { live, signal });

      const { observedGeneration, updatedReplicas = 0, readyReplicas = 0 } = deployment.status!;
      const isCurrent = observedGeneration === deployment.metadata.generation;
      const isReady = isCurrent && updatedReplicas === replicas && readyReplicas === replicas;
      const rollingOut = { type: 'Ready', status: 'False', reason: 'RollingOut' } as const;
      return { status: { readyReplicas }, conditions: isReady ? [] : [rollingOut] };
    },
    async finalize(site, { signal }) {
      await runtime.client.delete(configMaps, entryOf(site), { signal });
    },
  });

await runOperator({ name: 'websites', controllers: [websiteController], leaderElection: true });
