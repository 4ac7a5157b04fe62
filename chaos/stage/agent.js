import { get } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { pods } from 'stowage';
import { startFaultProxy } from 'stowage/testing';
import { writeAccess } from '#testing/control-plane/access';
import { Agent } from '../../dist/agent/agent.js';

const NAMESPACE = 'stowage-agent';

/**
 * On each node, the agent's own code for deciding and writing reports, behind a fault proxy, with the
 * token of a pod there. Its figures are the simulated node's, since real mounts would need root.
 */
export async function startAgents(cluster, options) {
  const { connection } = await cluster.plane.createAccount({
    namespace: NAMESPACE,
    name: 'meter',
    clusterRules: [{ apiGroups: [''], resources: ['nodes/stats'], verbs: ['get'] }],
  });
  const { headers } = await connection.credentials.get();
  return Promise.all(
    cluster.allNodes.map((node) =>
      startAgent(cluster, node, simulatedMeter(headers, node), options),
    ),
  );
}

async function startAgent({ plane, client }, node, meter, { folder, defer }) {
  const pod = { namespace: NAMESPACE, name: `agent-${node.name}` };
  await client.create(pods, {
    metadata: pod,
    spec: {
      nodeName: node.name,
      serviceAccountName: 'stowage-agent',
      containers: [{ name: 'agent', image: 'stowage' }],
    },
  });
  const bound = `--bound-object-kind=Pod --bound-object-name=${pod.name} --duration=24h`;
  const command = `create token stowage-agent -n ${NAMESPACE} ${bound}`;
  const { code, stdout, stderr } = await plane.kubectl(command.split(' '));
  if (code !== 0) throw new Error(`kubectl create token failed: ${stderr}`);
  const { server, ca } = plane.connection;
  const access = { server, ca, namespace: NAMESPACE, user: { token: stdout.trim() } };
  const proxy = await startFaultProxy(
    await writeAccess(join(folder, `${pod.name}.kubeconfig`), access),
  );
  const lines = [];
  const say = (fields, msg) => lines.push(JSON.stringify({ time: Date.now(), ...fields, msg }));
  const log = { info: say, warn: say, error: say };

  function start() {
    const options = { connection: proxy.connection, clock: client.clock, meter, log };
    const stopping = new AbortController();
    const ended = new Agent({ ...options, nodeName: node.name }).run(stopping.signal);
    return () => (stopping.abort(), ended);
  }

  let stop = start();
  defer(() => stop().then(() => proxy.stop()));
  return {
    node,
    proxy,
    lines,
    async restart() {
      await stop();
      stop = start();
    },
  };
}

/** A claim that is never moved has the name of its volume. */
function simulatedMeter(
  headers,
  { kubelet: { host, port, ca }, volumeNameOf = ({ name }) => name },
) {
  const summary = () =>
    new Promise((resolve, reject) => {
      const options = { host, port, ca, headers, path: '/stats/summary' };
      get(options, (answer) => resolve(json(answer))).on('error', reject);
    });
  let volumes = [];
  return {
    async read() {
      // The node answers nobody while the API server is away.
      const stats = await summary().catch(() => undefined);
      const mounted = stats?.pods.flatMap(({ volume }) => volume);
      volumes = mounted?.flatMap((it) => measuredVolume(volumeNameOf(it.pvcRef), it)) ?? volumes;
      return { volumes };
    },
    close: () => undefined,
  };
}

function measuredVolume(name, { capacityBytes, availableBytes, usedBytes, inodes, inodesFree }) {
  const counts = inodes > 0 && { inodes, inodesFree };
  return name ? [{ name, capacityBytes, availableBytes, usedBytes, ...counts }] : [];
}
