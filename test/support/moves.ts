import { afterAll, beforeAll, beforeEach } from 'vitest';
import { Client } from '../../src/kube/client.js';
import { csiDrivers, persistentVolumeClaims, persistentVolumes } from '../../src/kube/resources.js';
import { pods, statefulSets, storageClasses } from '../../src/kube/resources.js';
import { feature } from '../../src/moves/feature.js';
import { lastingMoveObjects, removableMoveObjects } from '../../src/moves/installation.js';
import { volumeMoveKind } from '../../src/moves/kind.js';
import { volumeMoves } from '../../src/moves/resources.js';
import { findCondition } from '../../src/runtime/conditions.js';
import { createRuntime } from '../../src/runtime/runtime.js';
import { eventually, kubeIsAtLeast, recordingLogger, skipBefore, useCluster } from './cluster.js';
import { PROVISIONER, startMoveNode } from './move-node.js';

export const MOVER_IMAGE = 'example.com/stowage-mover:test';

/**
 * A cluster in which moves run, under the operator's own rights, with the real controller manager and
 * scheduler. Its classes are `slow` and `fast`, `lazy`, which waits for a pod, and `kept`, which retains.
 */
export function useMoveCluster({ runsOperator = true, ...options } = {}) {
  const cluster = useCluster({ controllerManager: true, scheduler: true, ...options });
  const stage = {
    cluster,
    node: undefined,
    account: undefined,
    logs: [],
    startOperator,
    createDatabase,
  };
  const stops = [];

  beforeEach((context) => skipBefore(context, '1.30', 'A move'));
  beforeAll(async () => {
    if (!kubeIsAtLeast('1.30')) return;
    const { client, controlPlane } = cluster;
    await cluster.installCrds(volumeMoveKind.crd);
    const input = [...lastingMoveObjects, ...removableMoveObjects('default')].map((it) =>
      JSON.stringify(it),
    );
    await controlPlane.kubectl(['apply', '-f', '-'], { input: input.join('\n') });
    await client.create(csiDrivers, {
      metadata: { name: PROVISIONER },
      spec: { attachRequired: false },
    });
    const classes = {
      slow: {},
      fast: {},
      lazy: { volumeBindingMode: 'WaitForFirstConsumer' },
      kept: { reclaimPolicy: 'Retain' },
    };
    for (const [name, fields] of Object.entries(classes)) {
      const common = { metadata: { name }, provisioner: PROVISIONER, allowVolumeExpansion: true };
      await client.create(storageClasses, { ...common, ...fields });
    }
    stage.node = await startMoveNode(client);
    stops.push(stage.node.stop);
    const rules = await feature.rules();
    stage.account = await controlPlane.createAccount({
      namespace: 'default',
      name: 'stowage',
      clusterRules: rules,
    });
    if (runsOperator) await startOperator();
  });
  // Hooks end in reverse order, so this comes before the control plane stops.
  afterAll(() => Promise.all(stops.map((stop) => stop())));

  /** Gives the function that stops it. */
  async function startOperator(clientOptions = {}) {
    const client = new Client(stage.account.connection, clientOptions);
    const { log, lines } = recordingLogger();
    const runtime = createRuntime({ client, log });
    const { groups } = await feature.controllers({ flags: { moverImage: MOVER_IMAGE } });
    const controllers = groups.flatMap((group) => group.controllers);
    const stopping = new AbortController();
    const ended = Promise.all(controllers.map((create) => create(runtime).run(stopping.signal)));
    const stop = async () => {
      stopping.abort();
      await ended;
      await runtime.events.close(0);
      client.close();
    };
    stops.push(stop);
    stage.logs = lines;
    return stop;
  }

  /** A StatefulSet `db` in a namespace of its own. The disk of `data-db-0` holds `words`. */
  async function createDatabase({
    namespace: given = undefined,
    words = ['a', 'b'],
    replicas = 1,
    claimSpec = {},
    podSpec = {},
  } = {}) {
    const { client } = cluster;
    const namespace = given ?? (await cluster.createNamespace());
    const labels = { app: 'db' };
    const spec = {
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'slow',
      resources: { requests: { storage: '10Gi' } },
      ...claimSpec,
    };
    const container = {
      name: 'db',
      image: 'db',
      volumeMounts: [{ name: 'data', mountPath: '/data' }],
    };
    await client.create(statefulSets, {
      metadata: { namespace, name: 'db' },
      spec: {
        replicas,
        serviceName: 'db',
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers: [container], ...podSpec } },
        volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }],
      },
    });
    const claim = (name = 'data-db-0') => client.find(persistentVolumeClaims, { namespace, name });
    const volume = async (name = undefined) =>
      client.find(persistentVolumes, { name: (await claim(name)).spec.volumeName });
    const database = {
      namespace,
      claim,
      volume,
      disk: async (name = undefined) => stage.node.disks.get((await claim(name)).spec.volumeName),
      /** Gives the pod. */
      untilReady: (name = 'db-0') =>
        eventually(async () => {
          const pod = await client.find(pods, { namespace, name });
          const isReady = findCondition(pod?.status.conditions, 'Ready')?.status === 'True';
          return isReady && !pod.metadata.deletionTimestamp && pod;
        }),
      async move(spec = {}, name = 'move') {
        const metadata = { namespace, name };
        await client.create(volumeMoves, { metadata, spec: { claimName: 'data-db-0', ...spec } });
        return moveHandle(client, metadata);
      },
    };
    await database.untilReady(`db-${replicas - 1}`);
    (await database.disk()).words = [...words];
    return database;
  }

  return stage;
}

export function moveHandle(client, ref) {
  const get = () => client.find(volumeMoves, ref);
  /** Gives the move, once its status has these fields. A failure says what it has instead. */
  const until = (fields) =>
    eventually(async () => {
      const move = await get();
      const isReached = Object.entries(fields).every(([key, it]) => move?.status?.[key] === it);
      if (!isReached) throw new Error(`The status is ${JSON.stringify(move?.status)}`);
      return move;
    });
  return {
    get,
    until,
    edit: (spec) => client.patch(volumeMoves, ref, { spec }),
    async delete() {
      await client.delete(volumeMoves, ref);
      await eventually(async () => !(await get()));
    },
  };
}
