import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from 'stowage';
import { cephCrds, cephOperatorRules } from 'stowage/ceph';
import { expansionRules, expansionSecretRules } from 'stowage/expansion';
import { leaseRules } from 'stowage/leases';
import { installCrds, startControlPlane, startSimulatedNode } from 'stowage/testing';
import { parseAllDocuments } from 'yaml';
import { startBackend } from './backend.js';
import { HISTORY_FLAGS, recordHistory } from './history.js';
import { startMoveNode } from './move-node.js';

/** Stowage's requests alone, and the marker that `requests()` waits for. */
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'Metadata', userGroups: ['system:serviceaccounts'] },
    { level: 'Metadata', nonResourceURLs: ['/version'] },
  ],
};

const KUBE_CONTROLLERS = [
  ...['garbagecollector', 'resourcequota', 'daemonset', 'deployment', 'replicaset'],
  ...['statefulset', 'persistentvolume-binder', 'pvc-protection', 'pv-protection'],
];

/** Replicas split the nodes by a hash, and seldom give all of these to one. */
const NODE_NAMES = ['node-a', 'node-b', 'node-c', 'node-d'];

/** All that Stowage works on: a control plane with its CRDs and accounts, a driver and nodes. */
export async function startCluster({ bin, folder, random, defer, usageSource }) {
  const startedAt = performance.now();
  const policyFile = join(folder, 'audit-policy.json');
  writeFileSync(policyFile, JSON.stringify(AUDIT_POLICY));
  const plane = await startControlPlane({
    auditLog: true,
    apiServerArgs: [
      ...HISTORY_FLAGS,
      `--audit-policy-file=${policyFile}`,
      '--disable-admission-plugins=ServiceAccount',
    ],
    controllerManager: true,
    controllerManagerArgs: [`--controllers=${KUBE_CONTROLLERS.join()}`, '--kube-api-qps=200'],
  });
  defer(() => plane.stop());
  const recording = new AbortController();
  const history = recordHistory(plane, recording.signal);
  defer(() => recording.abort());

  const { minor } = await plane.client.request({ path: '/version' });
  const hasPolicies = parseInt(minor) >= 30;
  const { accounts, runFlags } = await install(plane, { bin, usageSource, hasPolicies });
  const { driver, calls } = await startBackend(history, random('backend'));
  defer(() => driver.stop());
  const client = new Client(plane.connection, { fieldManager: 'user' });
  defer(() => client.close());
  const cluster = { plane, history, accounts, runFlags, driver, calls, client };
  const [moveNode, ...nodes] = await Promise.all([
    hasPolicies ? startMoveNode(cluster, random('movers')) : undefined,
    ...NODE_NAMES.map((name) =>
      startSimulatedNode({ client, name, drivers: [driver], intervalMs: 1000 }),
    ),
  ]);
  const allNodes = moveNode ? [...nodes, moveNode] : nodes;
  defer(() => Promise.all(allNodes.map((node) => node.stop())));
  return { ...cluster, nodes, moveNode, allNodes, startMs: performance.now() - startedAt };
}

/** `stowage run` gets what `stowage install` grants, and the other two their published rules. */
async function install(plane, { bin, usageSource, hasPolicies }) {
  const [operator, resizer, ceph] = await Promise.all([
    plane.createAccount({ namespace: 'stowage', name: 'stowage' }),
    plane.createAccount({
      namespace: 'csi',
      name: 'resizer',
      clusterRules: expansionRules,
      rules: [...leaseRules, ...expansionSecretRules],
    }),
    plane.createAccount({
      namespace: 'ceph',
      name: 'ceph',
      clusterRules: cephOperatorRules,
      rules: leaseRules,
    }),
  ]);
  const controllers = `--controllers=drivers,ebs,growth${hasPolicies ? ',moves' : ''}`;
  const args = [
    join(bin, 'stowage.js'),
    'install',
    '--image=stowage',
    controllers,
    `--usage-source=${usageSource}`,
    '--wake-kubelet',
    '--owners=cloudnative-pg,strimzi',
    ...(hasPolicies ? [] : ['--no-admission-policies']),
  ];
  const input = execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' });
  const { code, stderr } = await plane.kubectl(['apply', '--server-side', '-f', '-'], { input });
  if (code !== 0) throw new Error(`kubectl apply failed: ${stderr}`);
  // Installing the CRDs among these again waits until they are served.
  const objects = parseAllDocuments(input).map((document) => document.toJS());
  const ownCrds = objects.filter((object) => object?.kind === 'CustomResourceDefinition');
  await installCrds(plane.client, [...ownCrds, ...cephCrds]);
  const [container] = objects.find((it) => it?.kind === 'Deployment').spec.template.spec.containers;
  const runFlags = [controllers, ...container.args.filter((arg) => /wake|mover/.test(arg))];
  return { accounts: { operator, resizer, ceph }, runFlags };
}
