// Moves as a user makes them. They join the tests of storage.node.test.ts, to share its cluster and its waits.
import { test } from 'vitest';
import { statefulSets } from '../../../src/index.js';
import { importStowageImages, stowage } from '../stowage.js';
import { startPostgres } from './postgres.js';
import { LAST_BYTE, MAPPED_BYTES, startTree } from './tree.js';
import { CLAIM, createClasses } from './workload.js';

export function testMoves(cluster) {
  // Not in a hook, for which the other tests would wait.
  let preparing;
  const prepare = () =>
    (preparing ??= Promise.all([
      createClasses(cluster),
      importStowageImages({ nodes: [cluster.nodes[0]] }, ['mover']),
    ]));
  const move = ({ namespace }, ...args) =>
    stowage(['move', ...args, `--namespace=${namespace}`, '--yes'], {
      env: { KUBECONFIG: cluster.plane.kubeconfig },
    });

  test.concurrent(
    'PostgreSQL’s volume is shrunk and changes class, and no acknowledged commit is lost',
    async ({ expect, onTestFinished }) => {
      const [database] = await Promise.all([startPostgres(cluster, 'shop'), prepare()]);
      const client = database.startClient();
      onTestFinished(client.stop);
      await database.kubectl('label', `pvc/${CLAIM}`, 'team=shop');
      await database.kubectl('annotate', `pvc/${CLAIM}`, 'example.com/backup=nightly');
      const old = await database.volume();
      await client.untilMore(20);

      await move(database, 'sts/app', '--class=new', '--size=400Mi');
      await client.untilMore(20);
      await client.stop();

      const rows = await database.query('select id from commits where note = md5(id::text)');
      const found = new Set(rows.split('\n').map(Number));
      expect(client.acknowledged.filter((id) => !found.has(id))).toEqual([]);
      expect(await database.amcheck()).toBe('');
      // XFS keeps 64 MiB for its log.
      expect(await database.exec('df', '-Pm', '/data')).toMatch(/^\S+ +336 /m);
      expect(await database.claim()).toMatchObject({
        metadata: {
          labels: { app: 'app', team: 'shop' },
          annotations: { 'example.com/backup': 'nightly' },
        },
        spec: { storageClassName: 'new', resources: { requests: { storage: '400Mi' } } },
      });
      // Any change of `replicas` would have raised it.
      const set = await cluster.client.get(statefulSets, { namespace: 'shop', name: 'app' });
      expect(set.metadata.generation).toBe(1);
      const kept = () => database.kubectl('get', 'pvc', '--no-headers');
      await expect.poll(kept).toMatch(new RegExp(`${CLAIM}-old-\\w+ +Bound +${old.metadata.name}`));
    },
  );

  test.concurrent(
    'every kind of file arrives as it was, and so does a write through mmap that moved no time',
    async ({ expect }) => {
      const [tree] = await Promise.all([startTree(cluster, 'files'), prepare()]);
      const before = await tree.describe();
      for (const text of ['security.capability', 'posix_acl_default', 'block special', 'same: ']) {
        expect(before).toContainEqual(expect.stringContaining(text));
      }

      await move(tree, `pvc/${CLAIM}`, '--class=lazy', '--size=320Mi');
      await tree.untilReady();

      expect((await tree.volume()).spec).toMatchObject({
        storageClassName: 'lazy',
        capacity: { storage: '320Mi' },
      });
      expect(await tree.describe()).toEqual(before);
      const mapped = Buffer.from(await tree.onNode('base64 mapped'), 'base64');
      expect([mapped.length, ...new Set(mapped)]).toEqual([MAPPED_BYTES, LAST_BYTE]);
    },
  );
}
