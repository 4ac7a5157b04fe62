import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startFaultProxy } from 'stowage/testing';
import { until } from '../wait.js';
import { Replica } from './replica.js';

const LOOPBACK = '127.0.0.1:0';

/** As short as the machine can keep up with, judged by how long the cluster took to start. */
const leaseMsAfter = (startMs) => 1000 * Math.min(Math.max(4, Math.round(startMs / 2000)), 30);

function programsOf(
  { accounts, runFlags, driver, allNodes, startMs },
  { bin, folder, usageSource },
) {
  const durationMs = leaseMsAfter(startMs);
  const election = [
    '--leader-election',
    `--leader-election-lease-duration=${durationMs}ms`,
    `--leader-election-renew-deadline=${durationMs * 0.75}ms`,
    `--leader-election-retry-period=${durationMs / 8}ms`,
  ];
  const kubeletCa = join(folder, 'kubelet-ca.crt');
  writeFileSync(kubeletCa, allNodes.map(({ kubelet }) => kubelet.ca).join('\n'));
  const kubeletFlags = [
    `--kubelet-ca=${kubeletCa}`,
    '--kubelet-service-account=stowage-kubelet-reader',
  ];
  return [
    {
      name: 'operator',
      account: accounts.operator,
      lease: { namespace: 'stowage', name: 'stowage', durationMs },
      otherLease: { namespace: 'kube-public', name: 'stowage-moves' },
      args: [
        join(bin, 'stowage.js'),
        'run',
        ...runFlags,
        ...election,
        `--member-lease-duration=${durationMs}ms`,
        `--member-renew-interval=${durationMs / 4}ms`,
        '--member-gc-period=2s',
        '--usage-interval=1s',
        `--usage-source=${usageSource}`,
        ...(usageSource === 'kubelet' ? kubeletFlags : []),
        `--http-endpoint=${LOOPBACK}`,
        '--log-level=debug',
      ],
    },
    {
      name: 'resizer',
      account: accounts.resizer,
      lease: { namespace: 'csi', name: 'external-resizer-test-stowage-dev', durationMs },
      args: [
        join(bin, 'stowage-resizer.js'),
        `--csi-address=${driver.address}`,
        ...election,
        '--leader-election-namespace=csi',
        '--workers=16',
        '--retry-interval-start=200ms',
        '--retry-interval-max=5s',
        `--http-endpoint=${LOOPBACK}`,
        '--logging-format=json',
        '--v=5',
      ],
    },
    {
      name: 'ceph',
      account: accounts.ceph,
      // It has no flag for the duration.
      lease: { namespace: 'ceph', name: '0a62cc8a.ceph.io', durationMs: 15_000 },
      env: { OPERATOR_NAMESPACE: 'ceph' },
      args: [
        join(bin, 'stowage-ceph.js'),
        '--leader-elect',
        `--health-probe-bind-address=${LOOPBACK}`,
        `--metrics-bind-address=${LOOPBACK}`,
        '--metrics-secure=false',
        '--zap-encoder=json',
      ],
    },
  ];
}

/** Three replicas of each program. The veterans lead first. */
export async function startFleet(cluster, options) {
  const replicas = [];
  const fleet = {
    replicas,
    shortLeaseMs: leaseMsAfter(cluster.startMs),
    of: (name) => replicas.filter(({ program }) => program.name === name),
    /** `which` may be `otherLease`, for a program that has a second election. */
    leaderOf(name, which = 'lease') {
      const [{ program }] = fleet.of(name);
      const lease = program[which] && cluster.history.get('Lease', program[which]);
      const holder = lease?.spec.holderIdentity;
      return fleet.of(name).find(({ process }) => process?.identities.has(holder));
    },
    footprints: () => Promise.all(replicas.map((replica) => replica.footprint())),
    scrape: () => Promise.all(replicas.map((replica) => replica.scrape())),
    whenReady: () =>
      Promise.all(replicas.map((it) => until(`${it.name} is ready`, () => it.process.isReady()))),
  };
  for (const program of programsOf(cluster, options)) {
    for (const index of [0, 1, 2]) {
      const replica = new Replica(program, index, await startFaultProxy(program.account));
      options.defer(() => replica.stop());
      replicas.push(replica);
    }
  }
  options.say(`Leases last ${fleet.shortLeaseMs / 1000} s`);
  const veterans = replicas.filter(({ isVeteran }) => isVeteran);
  for (const replica of veterans) replica.start();
  await until('each program has a leader', () =>
    veterans.every(({ program }) => fleet.leaderOf(program.name)),
  );
  for (const replica of replicas) if (!replica.isVeteran) replica.start();
  return fleet;
}
