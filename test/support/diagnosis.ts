import { expect, vi } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { seen, StorageSnapshot } from '../../src/inspect/chain/snapshot.js';
import { subjectKinds } from '../../src/inspect/chain/subjects.js';
import { ClusterState } from '../../src/inspect/cluster-state.js';
import { aboutDriver, aboutSubject } from '../../src/inspect/explain.js';
import { overviewOf } from '../../src/inspect/overview.js';
import { Client } from '../../src/kube/client.js';

const KINDS = [
  ...['claims', 'pods', 'volumes', 'classes', 'nodes', 'attachments', 'csiNodes', 'csiDrivers'],
  ...['capacities', 'quotas', 'statefulSets', 'deployments', 'daemonSets', 'leases'],
  ...['namespaces', 'moves'],
];
const NO_USAGE = { sourceFor: () => ({ name: 'none', collect: () => Promise.resolve() }) };
const { signal } = new AbortController();

/** For table tests. A kind that is left out has no objects, and one that is `null` was not read. */
export function snapshotOf(objects, nowMs) {
  const seenOf = (kind) => seen(objects[kind] ?? [], () => objects[kind] !== null);
  return new StorageSnapshot(Object.fromEntries(KINDS.map((it) => [it, seenOf(it)])), nowMs);
}

/** `explain` and `status` in this process, as they would answer `afterMs` from now. */
export function diagnosisOf({ connection }, namespace, { afterMs = 0 } = {}) {
  const clock = { ...systemClock, now: () => systemClock.now() + afterMs };
  const withClient = (use) => {
    const client = new Client({ ...connection, namespace }, { clock });
    return use(client).finally(() => client.close());
  };
  const explain = (target) => {
    const [word, name] = target.split('/');
    const kind = subjectKinds.find((it) => it.word === word);
    return withClient((client) => aboutSubject(client, kind, name, NO_USAGE, signal));
  };
  const explainDriver = (name) => withClient((client) => aboutDriver(client, { name }, signal));
  const status = (scope) =>
    withClient(async (client) => {
      const state = await ClusterState.create(client, { ...NO_USAGE, claims: scope });
      await state.read(signal);
      await state.driverState.inquire(signal);
      return overviewOf(state);
    });

  /** Once `explain` gives this reason, `status` must list the same, and the Events may go. */
  async function expectReason(target, reason, { needsAction = true } = {}) {
    // Not `expect.poll`, which loses track of its test among concurrent ones.
    const explanation = await vi.waitFor(
      async () => {
        const latest = await explain(target);
        expect(latest).toMatchObject({ reason, needsAction });
        return latest;
      },
      { timeout: 45_000, interval: 200 },
    );
    const overviews = await Promise.all([status({}), status({ namespace })]);
    for (const trouble of explanation.troubles) {
      for (const { troubles } of overviews.slice(0, trouble.namespace ? 2 : 1)) {
        expect(troubles).toContainEqual(trouble);
      }
    }
    const broken = explanation.chains.flatMap(({ links }) =>
      links.filter((it) => it.state === 'Broken'),
    );
    if (!needsAction)
      expect({ broken, troubles: explanation.troubles }).toEqual({ broken: [], troubles: [] });
    const path = `/api/v1/namespaces/${namespace}/events`;
    await withClient((client) => client.text({ method: 'DELETE', path }));
    expect(await explain(target)).toMatchObject({
      reason,
      needsAction,
      summary: explanation.summary,
    });
    return { ...explanation, broken: broken.map(({ kind, name }) => `${kind} ${name}`) };
  }

  /** Neither command sees anything to do about the target. */
  async function expectQuiet(target, reason = 'Sound') {
    const explanation = await expectReason(target, reason, { needsAction: false });
    const { troubles } = await status({ namespace });
    const links = explanation.chains.flatMap((it) =>
      it.links.map(({ kind, name }) => `${kind} ${name}`),
    );
    expect(troubles.filter(({ kind, name }) => links.includes(`${kind} ${name}`))).toEqual([]);
    return explanation;
  }

  return { explain, explainDriver, status, expectReason, expectQuiet };
}
