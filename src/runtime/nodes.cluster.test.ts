import { expect, test } from 'vitest';
import { useCluster } from '../../test/support/cluster.js';
import { runStowage, startStowage } from '../../test/support/programs.js';
import { cephDrivers } from '../ceph/resources.js';
import { deployments, nodes } from '../kube/resources.js';
import { readDocuments } from '../kube/yaml/documents.js';

const cluster = useCluster({ auditLog: true });

test('a process that runs ebs, ceph and growth watches Nodes once', async () => {
  const { client, controlPlane } = cluster;
  const controllers = ['--controllers', 'ebs,ceph,growth'];
  const { stdout } = await runStowage(['crds', ...controllers]);
  await cluster.installCrds(...readDocuments(stdout, 'crds').map(({ object }) => object));
  const namespace = await cluster.createNamespace();
  await client.create(nodes, { metadata: { name: 'only' } });
  await client.create(cephDrivers, { metadata: { namespace, name: 'rbd.csi.ceph.com' }, spec: {} });

  const program = startStowage(['run', ...controllers, '--usage-source', 'proxy'], {
    env: { KUBECONFIG: controlPlane.kubeconfig, OPERATOR_NAMESPACE: namespace },
  });
  // Ceph is the last to ask for Nodes, and one replica shows that it has counted them.
  const replicas = async () =>
    (await client.list(deployments, { namespace })).items[0]?.spec.replicas;
  await expect.poll(replicas).toBe(1);
  await program.stop();

  // A watch that is resumed does not list again, and Ceph's probe asks for one item.
  const lists = (await controlPlane.requests()).filter(
    ({ verb, resource, uri }) => verb === 'list' && resource === 'nodes' && !/limit=1\b/.test(uri),
  );
  expect(lists).toHaveLength(1);
});
