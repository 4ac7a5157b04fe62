// The installed operator's program and account, run outside the cluster, behind a proxy that sees each step.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { json } from 'node:stream/consumers';
import { leases } from '../../../src/kube/resources.js';
import { MOVES_LEASE } from '../../../src/moves/election.js';
import { spawnProgram } from '../../../src/testing/run-program.js';
import { programPath } from '../../support/programs.js';
import { IMAGE_NODE, MOVER_IMAGE } from '../stowage.js';

const VERBS = { POST: 'create', PATCH: 'patch', DELETE: 'delete' };

/**
 * `watch(namespace, onStep)` tells of each write for that namespace's move, by a name that is the same
 * in every move, and with the object as it is now. If `onStep` gives true, the answer is lost, and the
 * operator is cut off from that namespace until `resume`.
 */
export async function startOperator(cluster) {
  await cluster.kubectl(['scale', '--namespace=stowage', 'deployment/stowage', '--replicas=0']);
  await cluster.kubectl(['wait', '--namespace=stowage', '--for=delete', 'pods', '--all']);
  const token = await cluster.kubectl(['create', 'token', '--namespace=stowage', 'stowage']);
  const { server: upstream, ca } = cluster.plane.connection;
  const watched = new Map();
  const paused = new Set();

  async function relay(incoming, outgoing) {
    const { method, url } = incoming;
    const [, inPath] = /\/namespaces\/([^/?]+)/.exec(url) ?? [];
    if (paused.has(inPath)) throw new Error('cut off');
    const headers = { ...incoming.headers, authorization: `Bearer ${token.trim()}` };
    const forwarded = request(upstream + url, { method, headers, ca });
    const [[answer]] = await Promise.all([
      once(forwarded, 'response'),
      pipeline(incoming, forwarded),
    ]);
    if (!VERBS[method] || answer.statusCode >= 300 || /dryRun|\/events|reviews/.test(url)) {
      outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
      return pipeline(answer, outgoing);
    }
    const object = await json(answer);
    const namespace = inPath ?? object.spec?.claimRef?.namespace;
    const move = watched.get(namespace);
    const step = move?.nameOf(method, url, object);
    if (step && !paused.has(namespace) && move.onStep(step, object)) paused.add(namespace);
    if (paused.has(namespace)) throw new Error('cut off');
    outgoing.writeHead(answer.statusCode, { 'content-type': 'application/json' });
    outgoing.end(JSON.stringify(object));
  }

  const proxy = createServer((incoming, outgoing) =>
    relay(incoming, outgoing).catch(() => outgoing.destroy()),
  );
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const kubeconfig = join(tmpdir(), 'operator.kubeconfig');
  writeFileSync(kubeconfig, kubeconfigOf(`http://127.0.0.1:${proxy.address().port}`));

  const flags = [`--kubeconfig=${kubeconfig}`, `--mover-image=${MOVER_IMAGE}`];
  const args = [programPath('stowage'), 'run', '--controllers=moves', ...flags];
  let program;
  let isWanted = true;
  async function keepRunning() {
    while (isWanted) {
      program = spawnProgram(IMAGE_NODE, args);
      await program.exited;
      // Its successor would wait a quarter of a minute for the Lease to run out.
      await cluster.client.delete(leases, MOVES_LEASE).catch(() => undefined);
    }
  }
  const ended = keepRunning();
  return {
    watch: (namespace, onStep) => watched.set(namespace, { onStep, nameOf: stepNamer() }),
    isPaused: (namespace) => paused.has(namespace),
    resume: (namespace) => paused.delete(namespace),
    /** Kills it. Another starts at once. */
    crash: () => void program.stop('SIGKILL'),
    log: () => program.stderr,
    stop() {
      isWanted = false;
      return Promise.all([program.stop('SIGKILL'), ended]);
    },
  };
}

const kubeconfigOf = (server) =>
  JSON.stringify({
    'current-context': 'proxy',
    contexts: [{ name: 'proxy', context: { cluster: 'proxy', namespace: 'stowage' } }],
    clusters: [{ name: 'proxy', cluster: { server } }],
  });

/** Gives names such as "Switching: delete persistentvolumeclaims data-app-0". Progress is no step. */
function stepNamer() {
  let phase = 'Checking';
  let oldVolume;
  const counts = new Map();
  return (method, url, { metadata, status }) => {
    const path = url.replace(/\?.*/, '').replace(/^\/(api|apis\/[^/]+)\/[^/]+\//, '');
    const [resource, name = metadata.name, part] = path
      .replace(/^namespaces\/[^/]+\//, '')
      .split('/');
    if (part === 'status') {
      const before = phase;
      phase = status.isRollback ? `${status.phase} (rollback)` : status.phase;
      oldVolume = status.source?.volumeName;
      return phase === before ? undefined : `${phase}: begin`;
    }
    // The checks' dry runs say so only in the body.
    if (part === 'eviction' && !phase.startsWith('Evicting')) return undefined;
    const step = `${phase}: ${VERBS[method]} ${part ?? resource}`;
    if (resource === 'namespaces' || resource === 'persistentvolumes') {
      // These are written more than once in a phase.
      const side = name === oldVolume ? ' old' : ' new';
      const key = resource === 'namespaces' ? step : step + side;
      counts.set(key, (counts.get(key) ?? 0) + 1);
      return `${key} ${counts.get(key)}`;
    }
    return `${step} ${name.replace(/-[0-9a-f]{7}(-\d+)?$/, '')}`;
  };
}
