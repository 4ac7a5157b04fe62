import { beforeAll, expect } from 'vitest';
import { systemClock } from '../../src/base/clock.js';
import { runAll } from '../../src/base/runnable.js';
import { requestOf } from '../../src/claims/claim.js';
import { GrowthController } from '../../src/growth/growth-controller.js';
import { growthPolicyKind } from '../../src/growth/policy/policy.js';
import { growthRules } from '../../src/growth/rbac.js';
import { GrowthReporter } from '../../src/growth/policy/reporter.js';
import { growthPolicies } from '../../src/growth/resources.js';
import { StatefulSetSizer } from '../../src/growth/stateful-sets/sizer.js';
import { formatQuantity, parseQuantity } from '../../src/kube/quantity.js';
import * as kinds from '../../src/kube/resources.js';
import { LiveMembers } from '../../src/leases/live-members.js';
import { background, eventually, testRuntime, uniqueName, useCluster } from './cluster.js';

const claims = kinds.persistentVolumeClaims;
const STATUS = { subresource: 'status' };
export const PATCHED = 'patch persistentvolumeclaims 200';
export const REFUSED = 'patch persistentvolumeclaims 403';

/** A measurement of a file system of this size, so many percent full. */
export function filled(size, percent, more = {}) {
  const capacityBytes = (parseQuantity(size) * 98n) / 100n;
  const usedBytes = (capacityBytes * BigInt(percent)) / 100n;
  return { capacityBytes, usedBytes, availableBytes: capacityBytes - usedBytes, ...more };
}

/** Real time, which can be made to jump. */
export function jumpingClock() {
  let offsetMs = 0;
  return {
    ...systemClock,
    now: () => systemClock.now() + offsetMs,
    monotonic: () => systemClock.monotonic() + offsetMs,
    jump: (ms) => (offsetMs += ms),
  };
}

/** Two replicas' views of each other, and a name that falls to each. */
export async function twoMembers({ join }) {
  const views = [await join('a'), await join('b')];
  await expect.poll(() => views.map((it) => it.list().join())).toEqual(['a,b', 'a,b']);
  const names = Array.from({ length: 40 }, (_, index) => `node-${index}`);
  return views.map((members) => ({ members, node: names.find((name) => members.owns(name)) }));
}

async function isIdle({ metrics }) {
  const busy = /^workqueue_(depth|unfinished_work_seconds)\{.*\} (?!0$)/m;
  return !busy.test(await metrics.render());
}

/**
 * A control plane for the file, where growth runs with exactly `growthRules`. `setUp` gives each
 * test a namespace and a class. The test plays the binder, the resizer and the source of usage.
 */
export function useGrowth() {
  const cluster = useCluster({ auditLog: true });
  let account;
  beforeAll(async () => {
    await cluster.installCrds(growthPolicyKind.crd);
    const identity = { namespace: 'stowage', name: 'growth', clusterRules: growthRules };
    account = await cluster.controlPlane.createAccount(identity);
    await cluster.createNamespace('sentinels');
  });

  async function setUp({ allowVolumeExpansion = true } = {}) {
    const { client } = cluster;
    const namespace = await cluster.createNamespace();
    const annotations = { 'resize.topolvm.io/enabled': 'true' };
    const sentinelClass = uniqueName('sentinel');
    for (const [name, allows] of [
      [namespace, allowVolumeExpansion],
      [sentinelClass, true],
    ]) {
      await client.create(kinds.storageClasses, {
        metadata: { name, annotations },
        provisioner: 'none.example.com',
        allowVolumeExpansion: allows,
      });
    }
    const usages = new Map();
    const replicas = new Set();

    async function claim(
      name,
      { size = '10Gi', bound = true, className = namespace, ...metadata } = {},
    ) {
      const ref = { namespace, name, ...metadata };
      const spec = (storage) => ({ resources: { requests: { storage } } });
      await client.create(claims, {
        metadata: ref,
        spec: { accessModes: ['ReadWriteOnce'], storageClassName: className, ...spec(size) },
      });
      const read = () => client.get(claims, ref);
      const request = async () => (await read()).spec.resources.requests.storage;
      const finish = (storage) =>
        client.patch(claims, ref, { status: { phase: 'Bound', capacity: { storage } } }, STATUS);
      if (bound) await finish(size);
      return {
        read,
        request,
        finish,
        reaches: (storage) => expect.poll(request).toBe(storage),
        ask: (storage) => client.patch(claims, ref, { spec: spec(storage) }),
        /** From now on the node reports this usage, or with none no longer mounts the claim. */
        report: (usage, node = name) => usages.set(`${ref.namespace}/${name} ${node}`, usage),
        blockage: async () => (await read()).metadata.annotations?.['stowage.dev/growth-blocked'],
      };
    }

    /** A synced view of the members, among which `self` has a Lease that outlasts the test. */
    async function join(self) {
      const metadata = { namespace, name: self, labels: { member: 'yes' } };
      const spec = { holderIdentity: self, leaseDurationSeconds: 3600 };
      await client.create(kinds.leases, { metadata, spec });
      const members = new LiveMembers({ client }, { namespace, selector: 'member', self });
      background(members);
      await eventually(() => members.synced);
      return members;
    }

    /** By default a claim is on a node of its own name. `read` holds the nodes that the replica has asked. */
    function start({ leads = false, clock, members, connection = account.connection } = {}) {
      const runtime = testRuntime(connection, { clock });
      const replica = { runtime, passes: 0 };
      const read = new Set();
      const collect = async ({ report, isMine }) => {
        replica.passes++;
        for (const [place, usage] of usages) {
          const [key, node] = place.split(' ');
          if (!usage || !isMine(node)) continue;
          read.add(node);
          report(key, { measuredAtMs: runtime.clock.now(), ...usage });
        }
      };
      const source = { name: 'script', collect };
      const parts = [
        new GrowthController(runtime, { source, intervalMs: 20, members }),
        ...(leads ? [new GrowthReporter(runtime), new StatefulSetSizer(runtime)] : []),
      ];
      const { stop } = background({ run: (signal) => runAll(parts, signal) });
      replicas.add(replica);
      return {
        runtime,
        read,
        passes: () => replica.passes,
        stop: () => replicas.delete(replica) && stop(),
      };
    }

    return {
      namespace,
      account,
      claim,
      start,
      join,
      policy: (spec = {}) =>
        client.create(growthPolicies, {
          metadata: { name: namespace },
          spec: { storageClassNames: [namespace], limit: '100Gi', ...spec },
        }),
      status: async () => (await client.get(growthPolicies, { name: namespace })).status,
      /** Sets the namespace's quota. The test does the quota controller's work; admission is real. */
      async quota(limit, used) {
        const metadata = { namespace, name: 'storage' };
        const hard = { 'requests.storage': limit };
        if (used) await client.create(kinds.resourceQuotas, { metadata, spec: { hard } });
        else await client.patch(kinds.resourceQuotas, metadata, { spec: { hard } });
        const status = { hard, used: used && { 'requests.storage': used } };
        await client.patch(kinds.resourceQuotas, metadata, { status }, STATUS);
        // Admission reads quotas from a cache.
        const probe = {
          metadata: { name: 'probe' },
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Pi' } } },
        };
        const args = ['create', '-n', namespace, '--dry-run=server', '--validate=false', '-f', '-'];
        const input = JSON.stringify({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', ...probe });
        await eventually(async () =>
          (await cluster.controlPlane.kubectl(args, { input })).stderr.includes(
            `limited: requests.storage=${limit}`,
          ),
        );
      },
      /** Corrects what the quota counts as used, as the quota controller does from time to time. */
      async recount() {
        const { items } = await client.list(claims, { namespace });
        const sum = items.reduce((bytes, it) => bytes + requestOf(it).bytes, 0n);
        const status = { used: { 'requests.storage': formatQuantity(sum) } };
        await client.patch(
          kinds.resourceQuotas,
          { namespace, name: 'storage' },
          { status },
          STATUS,
        );
      },
      /** Resolves once a later claim has grown, and each replica has polled again and acted on it. */
      async settle() {
        const later = await claim(uniqueName('later'), {
          namespace: 'sentinels',
          className: sentinelClass,
          annotations: { 'resize.topolvm.io/storage_limit': '1Ti' },
        });
        later.report(filled('10Gi', 99));
        await later.reaches('11Gi');
        for (const replica of replicas) {
          const enough = replica.passes + 4;
          await eventually(() => replica.passes >= enough);
          await eventually(() => isIdle(replica.runtime));
          await replica.runtime.events.flush();
        }
      },
      /** The reasons of the namespace's Events, once for each time that they were recorded. */
      async events() {
        const { items } = await client.list(kinds.events, { namespace });
        return items.flatMap(({ reason, count }) => Array(count).fill(reason)).sort();
      },
      /** How often growth has tried to write an Event in the namespace. */
      async eventWrites() {
        return (await cluster.controlPlane.requests()).filter(
          (it) => it.resource === 'events' && it.namespace === namespace && it.verb !== 'list',
        ).length;
      },
      /** What growth tried to write in the namespace or on its policy, Events aside. */
      async writes() {
        return (await cluster.controlPlane.requests())
          .filter(({ user, resource }) => user.endsWith(':growth') && resource !== 'events')
          .filter((request) => request.namespace === namespace || request.name === namespace)
          .map(({ verb, resource, code }) => `${verb} ${resource} ${code}`);
      },
    };
  }

  /** A policy, and a claim of 10Gi that is 90% full. */
  async function filling(spec = {}, options = {}) {
    const world = await setUp(options);
    await world.policy(spec);
    const data = await world.claim('data');
    data.report(filled('10Gi', 90));
    return { ...world, data };
  }
  return { cluster, setUp, filling };
}
