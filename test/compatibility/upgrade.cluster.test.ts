// Today's programs carry on from the objects that each release stored.
import { join } from 'node:path';
import { describe, expect, inject, test } from 'vitest';
import { useCluster } from '../support/cluster.js';
import { outputFacts } from './outputs.js';
import { lost, releases, repository } from './releases.js';
import { resourceOf, setStage } from './stage.js';
import { isDriver, nameOf, takeOver } from './take-over.js';
import { isAnnounced } from './upgrade-notes.js';

const isWorkload = ({ spec }) => spec?.template !== undefined;
const mayRestart = (it) => isWorkload(it) && isAnnounced('restart', `\`${it.metadata.name}\``);
const isMemberLease = ({ metadata }) => metadata.labels?.['stowage.dev/member'] === 'true';
const hasGrown = ({ metadata }) => ['half', 'fresh'].includes(metadata.name);

/** The steps share one cluster and one set of programs, since starting them is what takes time. */
describe.for(releases())('after release $name', (release) => {
  const cluster = useCluster();

  test('no pod restarts, no budget is forgotten, and all goes on', async () => {
    const build = { programs: inject('programs'), sources: join(repository, 'src') };
    const stage = await setStage(cluster, build);
    const upgrade = await takeOver(cluster, stage, release);

    await finishAnnouncedRestarts(stage, upgrade);
    await expectBudgetsKept(stage);
    const outputs = await outputFacts(stage, upgrade.operators);
    expect.soft(lost(release.lines('outputs.txt'), outputs), 'lost outputs').toEqual([]);
    await expectObjectsKept(upgrade);
    await expectDriversStillManaged(stage, upgrade);
  }, 300_000);
});

/** No controller manager runs here. */
async function finishAnnouncedRestarts({ client }, { stored, read }) {
  for (const workload of stored.filter(mayRestart)) {
    const { metadata } = await read(workload);
    const status = { observedGeneration: metadata.generation };
    await client.patch(resourceOf(workload), metadata, { status }, { subresource: 'status' });
  }
  const progress = (drivers) =>
    drivers.map(({ status }) => status.conditions.find((it) => it.type === 'Progressing')?.status);
  const drivers = stored.filter(isDriver);
  await expect
    .poll(async () => progress(await Promise.all(drivers.map(read))))
    .toEqual(progress(drivers));
}

async function expectBudgetsKept(stage) {
  // The release made one of its two resizes, and today's program the other.
  await stage.fill('half');
  for (const name of ['half', 'spent']) {
    const blockage = async () =>
      (await stage.claim(name)).metadata.annotations['stowage.dev/growth-blocked'];
    await expect.poll(blockage, { message: `the blockage of ${name}` }).toMatch(/^BudgetSpent/);
    expect(await stage.requestOf(name)).toBe('15Gi');
  }
}

async function expectObjectsKept({ stored, read }) {
  expect(stored.filter(isWorkload)).not.toEqual([]);
  for (const before of stored.filter((it) => !isMemberLease(it))) {
    const now = await read(before);
    const name = nameOf(before);
    if (mayRestart(before)) continue;
    const { metadata, status, ...content } = before;
    const { uid, labels = {}, finalizers = [], ownerReferences } = metadata;
    expect.soft(now?.metadata.uid, `the UID of ${name}`).toBe(uid);
    expect.soft(now?.metadata.labels ?? {}, `the labels of ${name}`).toMatchObject(labels);
    expect.soft(lost(finalizers, now?.metadata.finalizers), `finalizers of ${name}`).toEqual([]);
    expect.soft(now?.metadata.ownerReferences, `the owners of ${name}`).toEqual(ownerReferences);
    if (isWorkload(before)) {
      expect.soft(now?.spec.template, `the pods of ${name}`).toEqual(before.spec.template);
    } else if (before.kind === 'Lease') {
      const transitions = now?.spec.leaseTransitions;
      expect
        .soft(transitions, `the leaders of ${name}`)
        .toBeGreaterThan(before.spec.leaseTransitions);
    } else if (!hasGrown(before)) {
      expect.soft(now, name).toMatchObject(content);
    }
    if (isDriver(before)) {
      const states = ({ conditions }) => conditions.map((it) => `${it.type}=${it.status}`);
      expect.soft(lost(states(status), states(now.status)), `conditions of ${name}`).toEqual([]);
    }
    if (before.kind === 'PersistentVolumeClaim') {
      const record = (it) => JSON.parse(it.annotations?.['stowage.dev/growth'] ?? '{"resizes":[]}');
      const { resizes } = record(metadata);
      const kept = record(now.metadata).resizes.slice(0, resizes.length);
      expect.soft(kept, `the resizes of ${name}`).toMatchObject(resizes);
    }
  }
}

/** Leaving everything alone would pass so far. Edits and deletions must still reach the objects. */
async function expectDriversStillManaged({ client }, { stored, read }) {
  const mentioning = async (pattern) =>
    (await Promise.all(stored.filter(isWorkload).map(read)))
      .filter(({ spec }) => pattern.test(JSON.stringify(spec.template)))
      .map(nameOf);
  // The release wrote these, so today's program must remove what it did not write itself.
  const removed = /proxy\.example\.com|log-rotator|--clustername=example/;
  expect(await mentioning(removed)).not.toEqual([]);
  for (const it of stored.filter(isDriver)) {
    const spec = it.kind === 'Driver' ? { log: null, clusterName: 'other' } : { proxy: null };
    await client.patch(resourceOf(it), it.metadata, { spec });
  }
  await expect
    .poll(() => mentioning(removed), { message: 'edits not made', interval: 200 })
    .toEqual([]);

  const finalized = stored.filter(
    ({ apiVersion, metadata }) => apiVersion !== 'v1' && metadata.finalizers?.length > 0,
  );
  for (const it of finalized) await client.delete(resourceOf(it), it.metadata);
  // Ceph's workloads are left to the garbage collector, which does not run here.
  const kept = stored.filter(({ metadata }) => metadata.labels?.['stowage.dev/owner']);
  expect(kept).not.toEqual([]);
  const left = async () =>
    (await Promise.all([...finalized, ...kept].map(read))).filter(Boolean).map(nameOf);
  await expect.poll(left, { message: 'objects not removed', interval: 200 }).toEqual([]);
}
