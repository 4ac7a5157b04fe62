import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { eventually, kubeIsAtLeast } from '../../test/support/cluster.js';
import { MOVER_IMAGE, useMoveCluster } from '../../test/support/moves.js';
import { namespaces, persistentVolumeClaims, persistentVolumes } from '../kube/resources.js';
import { pods, resourceQuotas, statefulSets } from '../kube/resources.js';
import { takeStep } from './act.js';
import { holdsIn } from './hold.js';
import { keptClaimNameOf } from './names.js';
import { observe } from './observe.js';
import { PHASES } from './phases.js';
import { planMove } from './plan/plan.js';
import { statusAfter } from './report.js';
import { volumeMoves } from './resources.js';

const SHRINK = { storageClassName: 'fast', size: '2Gi' };

describe.runIf(kubeIsAtLeast('1.30'))('moves', () => {
  const stage = useMoveCluster({ runsOperator: false });
  const client = () => stage.cluster.client;
  const volumeNamed = (name) => client().find(persistentVolumes, { name });
  const holdsOf = async ({ namespace }) => [
    ...holdsIn(await client().get(namespaces, { name: namespace })).values(),
  ];
  const namesIn = async (resource, { namespace }) =>
    (await client().list(resource, { namespace })).items.map(({ metadata }) => metadata.name);
  const untilDiskGone = (name) => eventually(() => !stage.node.disks.has(name));

  /** Nothing is left of a move that was given up. */
  async function expectUntouched(db, before, words = ['a', 'b']) {
    await db.untilReady();
    const { metadata } = await db.claim();
    expect(metadata.uid).toBe(before.metadata.uid);
    expect(metadata.annotations).toEqual(before.metadata.annotations);
    expect((await db.disk()).words).toEqual(words);
    const volume = await db.volume();
    expect(volume.spec.persistentVolumeReclaimPolicy).toBe('Delete');
    expect(volume.metadata.labels).toBeUndefined();
    expect(await holdsOf(db)).toEqual([]);
    expect(await namesIn(persistentVolumeClaims, db)).toEqual(['data-db-0']);
    expect(await namesIn(pods, db)).toEqual(['db-0']);
  }

  describe('under the operator', () => {
    let stop;
    beforeAll(async () => void (stop = await stage.startOperator()));
    afterAll(() => stop());

    test.concurrent(
      'a claim shrinks and changes class under its name, and can be rolled back',
      async () => {
        const db = await stage.createDatabase({ claimSpec: { storageClassName: 'kept' } });
        const setRef = { namespace: db.namespace, name: 'db' };
        const set = await client().get(statefulSets, setRef);
        const owner = { apiVersion: 'apps/v1', kind: 'StatefulSet', name: 'db' };
        const own = { team: 'shop', 'note/text': '"quoted"\n{{ and }} $(more)' };
        const before = await client().patch(persistentVolumeClaims, (await db.claim()).metadata, {
          metadata: {
            annotations: { ...own, 'stowage.dev/growth': '{"resizes":[]}' },
            ownerReferences: [
              { ...owner, kind: 'ConfigMap', apiVersion: 'example.com/v1', uid: 'u' },
            ],
          },
        });
        const move = await db.move({ storageClassName: 'lazy', size: '2Gi' });
        const moved = await move.until({ reason: 'KeepingOldVolume' });
        await db.untilReady();

        const { metadata, spec } = await db.claim();
        expect(spec).toMatchObject({
          storageClassName: 'lazy',
          resources: { requests: { storage: '2Gi' } },
        });
        expect(metadata.labels).toEqual(before.metadata.labels);
        expect(metadata.ownerReferences).toEqual(before.metadata.ownerReferences);
        expect(metadata.annotations).toEqual({ ...own, 'pv.kubernetes.io/bind-completed': 'yes' });
        expect((await db.disk()).words).toEqual(['a', 'b']);
        expect((await db.volume()).spec.persistentVolumeReclaimPolicy).toBe('Retain');
        expect((await db.claim(keptClaimNameOf(moved))).spec).toEqual(before.spec);
        expect((await client().get(statefulSets, setRef)).metadata.generation).toBe(
          set.metadata.generation,
        );

        (await db.disk()).words.push('newer');
        await move.edit({ rollback: true });
        const back = await move.until({ reason: 'KeepingNewVolume' });
        await db.untilReady();
        expect((await db.claim()).spec).toEqual(before.spec);
        expect((await db.disk()).words).toEqual(['a', 'b']);
        expect((await db.disk(keptClaimNameOf(back))).words).toEqual(['a', 'b', 'newer']);
        expect(await holdsOf(db)).toEqual([]);
      },
    );

    test.concurrent(
      'a manual cutover waits, and a quota with room for both volumes counts the kept one',
      async () => {
        const db = await stage.createDatabase();
        const metadata = { namespace: db.namespace, name: 'storage' };
        const hard = { 'requests.storage': '12Gi', persistentvolumeclaims: '2' };
        await client().create(resourceQuotas, { metadata, spec: { hard } });
        const used = async () => (await client().get(resourceQuotas, metadata)).status?.used;
        await eventually(used);
        const pod = await db.untilReady();
        const move = await db.move({ ...SHRINK, cutover: 'Manual' });
        await move.until({ reason: 'CutoverIsManual' });
        expect((await db.untilReady()).metadata.uid).toBe(pod.metadata.uid);
        await expect(move.edit({ size: '3Gi' })).rejects.toThrow('size cannot change');

        (await db.disk()).words.push('c');
        await move.edit({ cutover: 'Automatic' });
        const { status } = await move.until({ reason: 'KeepingOldVolume' });
        expect((await db.disk()).words).toEqual(['a', 'b', 'c']);
        expect(Date.parse(status.keepUntil) - Date.parse(status.releasedAt)).toBe(72 * 3_600_000);
        await eventually(async () => (await used())['requests.storage'] === '12Gi');

        await move.edit({ keepOldFor: '1s' });
        await move.until({ phase: 'Completed' });
        await untilDiskGone(status.source.volumeName);
      },
    );

    test.concurrent(
      'deleting a move before the cutover removes the copy, even in a class that retains',
      async () => {
        const db = await stage.createDatabase();
        const before = await db.claim();
        stage.node.onMover.set(db.namespace, ({ task }) =>
          task === 'verify' ? 'Running' : undefined,
        );
        const move = await db.move({ storageClassName: 'kept' });
        const { status } = await move.until({ reason: 'Comparing' });
        await move.delete();
        await expectUntouched(db, before);
        await untilDiskGone(status.target.volumeName);
      },
    );

    test.concurrent('a webhook for claims that is down keeps no hold from ending', async () => {
      const db = await stage.createDatabase();
      const before = await db.claim();
      stage.node.onMover.set(db.namespace, ({ task }) =>
        task === 'verify' ? 'Running' : undefined,
      );
      const move = await db.move(SHRINK);
      await move.until({ reason: 'Comparing' });
      const resources = ['persistentvolumeclaims'];
      const webhook = {
        name: 'down.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { service: { namespace: db.namespace, name: 'absent' } },
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': db.namespace } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources }],
      };
      const input = JSON.stringify({
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'MutatingWebhookConfiguration',
        metadata: { name: db.namespace },
        webhooks: [webhook],
      });
      await stage.cluster.controlPlane.kubectl(['create', '-f', '-'], { input });
      const twin = { metadata: { namespace: db.namespace, name: 'twin' }, spec: before.spec };
      await eventually(() =>
        client()
          .create(persistentVolumeClaims, twin, { dryRun: true })
          .then(
            () => false,
            (error) => error.code === 500,
          ),
      );
      await move.delete();
      await expectUntouched(db, before);
    });

    test.concurrent(
      'deleting a move after the cutover leaves both volumes on their claims',
      async () => {
        const db = await stage.createDatabase();
        const move = await db.move(SHRINK);
        const moved = await move.until({ reason: 'KeepingOldVolume' });
        await move.delete();
        expect((await db.disk()).words).toEqual(['a', 'b']);
        expect((await db.disk(keptClaimNameOf(moved))).words).toEqual(['a', 'b']);
      },
    );

    test.concurrent('a write that the last copy missed is found, and copied again', async () => {
      const db = await stage.createDatabase();
      const tasks = [];
      stage.node.onMover.set(db.namespace, ({ task, source }) => {
        if (task === 'verify' && !tasks.includes('verify')) source.words[0] = 'through mmap';
        tasks.push(task);
      });
      await (await db.move(SHRINK)).until({ reason: 'KeepingOldVolume' });
      expect(tasks).toEqual(['survey', 'copy', 'finish', 'verify', 'recopy', 'verify']);
      expect((await db.disk()).words).toEqual(['through mmap', 'b']);
    });

    test.concurrent.each([
      ['finish', { outcome: 'Refused', reason: 'TargetFull', message: 'Full.' }, 'TargetFull'],
      ['verify', { outcome: 'Differs', message: 'A file differs.' }, 'CopyDiffers'],
      ['copy', { outcome: 'Failed', message: 'It broke.' }, 'MoverFailed'],
    ])('a mover that cannot %s leaves the workload on its volume', async (at, result, reason) => {
      const db = await stage.createDatabase();
      const before = await db.claim();
      stage.node.onMover.set(db.namespace, ({ task }) => (task === at ? result : undefined));
      const { status } = await (await db.move(SHRINK)).until({ phase: 'Failed' });
      expect(status.conditions).toContainEqual(
        expect.objectContaining({ type: 'Failed', status: 'True', reason }),
      );
      await expectUntouched(db, before);
    });

    test.concurrent('the old volume stays when the claim has since been made anew', async () => {
      const db = await stage.createDatabase();
      const move = await db.move(SHRINK);
      const moved = await move.until({ reason: 'KeepingOldVolume' });
      const pod = await db.untilReady();
      await client().delete(persistentVolumeClaims, (await db.claim()).metadata);
      await client().delete(pods, pod.metadata);
      await untilDiskGone(moved.status.target.volumeName);
      await move.edit({ keepOldFor: '1s' });
      await move.until({ reason: 'OnlyCopy' });
      expect((await db.disk(keptClaimNameOf(moved))).words).toEqual(['a', 'b']);
    });
  });

  describe('without the operator', () => {
    const signal = new AbortController().signal;

    /** Takes one pass as the operator would, and gives the plan. */
    async function pass(move) {
      const plan = planMove(await observe(client(), move, { moverImage: MOVER_IMAGE, signal }));
      for (const step of plan.steps ?? []) await takeStep(client(), move, step, { signal });
      if (plan.change) {
        const status = statusAfter(move, plan, Date.now());
        await client().update(volumeMoves, { ...move, status }, { subresource: 'status' });
      }
      return plan;
    }

    test.concurrent(
      'the manual’s commands finish a switch, and the name stays free until then',
      async () => {
        const db = await stage.createDatabase();
        const move = await db.move(SHRINK);
        await eventually(async () => {
          const claim = await db.claim();
          return !claim || claim.metadata.deletionTimestamp || !(await pass(await move.get()));
        });
        const { metadata, status } = await move.get();
        const page = await readFile('docs/moving.md', 'utf8');
        const section = page.slice(page.indexOf('### If the claim is missing'));
        const script = [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, it]) => it).join('');
        const { kubeconfig, programs } = stage.cluster.controlPlane;
        const env = {
          ...{ namespace: db.namespace, claim: 'data-db-0', uid: metadata.uid },
          ...{ KUBECONFIG: kubeconfig, PATH: dirname(programs.kubectl) },
          HOME: stage.cluster.controlPlane.directory,
        };
        await promisify(execFile)('/bin/sh', ['-ec', script], { env });
        await db.untilReady();
        expect((await db.claim()).spec.volumeName).toBe(status.target.volumeName);
        expect((await db.disk()).words).toEqual(['a', 'b']);

        // Stowage comes back.
        await eventually(
          async () => (await pass(await move.get())).wait?.reason === 'KeepingOldVolume',
        );
        expect((await db.volume(keptClaimNameOf(await move.get()))).metadata.name).toBe(
          status.source.volumeName,
        );
        expect((await db.volume()).spec.persistentVolumeReclaimPolicy).toBe('Delete');
      },
    );

    test.concurrent(
      'a forged status, in any phase, leads to no write to another namespace’s volume',
      async () => {
        const [mine, theirs] = await Promise.all([stage.createDatabase(), stage.createDatabase()]);
        const victim = await theirs.volume();
        const own = { volumeName: (await mine.volume()).metadata.name, size: '10Gi' };
        const other = { volumeName: victim.metadata.name, size: '10Gi' };
        const real = await (await mine.move(SHRINK)).get();
        const metadata = { ...real.metadata, finalizers: ['stowage.dev/move'] };
        const forgeries = PHASES.flatMap((phase) =>
          [false, true].flatMap((isRollback) => [
            { phase, isRollback, source: own, target: other },
            { phase, isRollback, source: other, target: own },
            { phase, isRollback, source: other, target: other },
          ]),
        );
        const facts = await observe(
          client(),
          { ...real, status: { phase: 'Copying', source: own, target: other } },
          { moverImage: MOVER_IMAGE, signal },
        );
        const written = forgeries.flatMap((status) => {
          const spec = { ...real.spec, rollback: status.isRollback };
          const since = '2026-01-01T00:00:00Z';
          const move = { ...real, metadata, spec, status: { ...status, since, keepUntil: since } };
          return planMove({ ...facts, move }).steps ?? [];
        });
        const names = written.map(({ object }) => object?.metadata.name);
        expect(names).toContain(own.volumeName);
        expect(names).not.toContain(victim.metadata.name);
        expect(await volumeNamed(victim.metadata.name)).toEqual(victim);
      },
    );
  });
});
