import type { Metrics } from '../base/metrics.js';
import { keyOf } from '../kube/object.js';
import { resourceName } from '../kube/resource.js';
import type { LeaderElection } from '../leases/election.js';
import type { LiveMembers } from '../leases/live-members.js';
import type { AnyInformer } from '../runtime/informer.js';
import { failingForMs, liveness, livenessDespiteOutage, readiness, type Check } from './health.js';
import type { Answer, Route, Routes } from './http-endpoint.js';
import type { Manager } from './manager.js';

export async function scrape(metrics: Metrics): Promise<Answer> {
  return { status: 200, body: await metrics.render(), contentType: metrics.registry.contentType };
}

export function routesOf(manager: Manager, metricsPath: string | false = '/metrics'): Routes {
  const { clock, metrics } = manager.client;
  return new Map<string, Route>([
    ...(metricsPath ? [[metricsPath, () => scrape(metrics)] as const] : []),
    ['/healthz', () => liveness(checksOf(manager), clock)],
    // The path that the CSI sidecars' manifests probe.
    [
      '/healthz/leader-election',
      () => livenessDespiteOutage(manager.elections.map(electionCheck), clock),
    ],
    ['/readyz', () => readiness(checksOf(manager), clock)],
  ]);
}

/** Publishes gauges until the returned function is called. */
export function publishGauges(
  { client, informers, elections, members }: Manager,
  isElectionNameless = false,
): () => void {
  const { clock, metrics } = client;
  const byResource = (
    name: string,
    help: string,
    read: (caches: readonly AnyInformer[]) => number,
  ): (() => void) =>
    metrics.gauge({ name, help, labelNames: ['resource'] }, () => {
      const named = (cache: AnyInformer): string => resourceName(cache.resource);
      return [...new Set(informers.all().map(named))].map((resource) => ({
        labels: { resource },
        value: read(informers.all().filter((cache) => named(cache) === resource)),
      }));
    });
  const withdrawals = [
    byResource('stowage_cache_objects', 'Objects in the shared caches.', (caches) =>
      caches.reduce((sum, { size }) => sum + size, 0),
    ),
    byResource(
      'stowage_watch_stale_seconds',
      'How long a shared watch has been down; 0 while it works.',
      (caches) => Math.max(...caches.map(({ failure }) => failingForMs(failure, clock))) / 1000,
    ),
    metrics.gauge(
      {
        name: 'leader_election_master_status',
        help: '1 while this replica holds the Lease, else 0.',
        labelNames: ['name'],
      },
      () =>
        elections.map((it) => ({
          labels: { name: isElectionNameless ? '' : it.lease.name },
          value: Number(it.isLeader),
        })),
    ),
    metrics.gauge(
      { name: 'stowage_live_members', help: 'Replicas that this one sees alive.' },
      () => (members ? [{ value: members.list().length }] : []),
    ),
  ];
  return () => withdrawals.forEach((withdraw) => withdraw());
}

function checksOf({ informers, elections, isStarting, member, members }: Manager): Check[] {
  const watchCheck = (what: string, { synced, failure }: AnyInformer | LiveMembers): Check => ({
    name: `watch of ${what}`,
    isStarting: !synced,
    failure,
  });
  return [
    { name: 'controllers', isStarting, failure: undefined },
    ...informers.all().map((informer) => watchCheck(resourceName(informer.resource), informer)),
    ...(members ? [watchCheck('members', members)] : []),
    ...(member
      ? [{ name: 'member Lease', isStarting: !member.isPublished, failure: member.failure }]
      : []),
    ...elections.map(electionCheck),
  ];
}

function electionCheck({ lease, holder, failure }: LeaderElection): Check {
  return { name: `Lease ${keyOf(lease)}`, isStarting: holder === undefined, failure };
}
