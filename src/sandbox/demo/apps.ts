import type { GrowthPolicy } from '../../growth/policy/policy.js';

// Who runs what in the demo's cluster.

export type ClassName = 'standard' | 'fast-ssd' | 'retained' | 'premium-ssd';

export interface App {
  readonly kind: 'StatefulSet' | 'Deployment' | 'CronJob' | 'Pod';
  readonly namespace: string;
  readonly name: string;
  readonly image: string;
  readonly className: ClassName;
  readonly size: string;
  /** How full each replica's volume is at first, in percent. It has one entry for each replica. */
  readonly percentUsed: readonly number[];
  /** What each replica writes. */
  readonly bytesPerHour?: string;
}

type Row = [App['kind'], string, string, ClassName, string, number[], string?];

function inNamespace(namespace: string, rows: Row[]): App[] {
  return rows.map(([kind, name, image, className, size, percentUsed, bytesPerHour]) => {
    return { kind, namespace, name, image, className, size, percentUsed, bytesPerHour };
  });
}

export const apps: readonly App[] = [
  ...inNamespace('shop', [
    ['StatefulSet', 'postgres', 'postgres:17', 'fast-ssd', '200Gi', [71, 69, 69], '600Mi'],
    ['StatefulSet', 'redis', 'redis:7.4', 'fast-ssd', '8Gi', [42, 38, 40]],
    ['StatefulSet', 'rabbitmq', 'rabbitmq:4.0', 'standard', '20Gi', [44, 39, 47]],
    ['Deployment', 'uploads', 'uploads:2.14', 'standard', '50Gi', [100]],
    ['CronJob', 'db-backup', 'postgres:17', 'retained', '250Gi', [0]],
  ]),
  ...inNamespace('payments', [
    ['StatefulSet', 'ledger', 'mysql:8.4', 'fast-ssd', '100Gi', [64, 63, 63], '150Mi'],
    ['StatefulSet', 'vault', 'vault:1.18', 'retained', '10Gi', [41, 41, 40]],
    ['Deployment', 'audit-log', 'audit-log:1.9', 'retained', '500Gi', [77], '200Mi'],
  ]),
  ...inNamespace('streaming', [
    ['StatefulSet', 'kafka', 'kafka:3.9', 'standard', '300Gi', [83, 79.5, 74, 58, 55], '8Gi'],
    ['StatefulSet', 'zookeeper', 'zookeeper:3.9', 'standard', '10Gi', [37, 36, 37]],
  ]),
  ...inNamespace('monitoring', [
    ['StatefulSet', 'prometheus', 'prometheus:v3.1', 'fast-ssd', '100Gi', [82, 78], '4Gi'],
    ['StatefulSet', 'alertmanager', 'alertmanager:v0.28', 'standard', '2Gi', [12, 11, 12]],
    ['StatefulSet', 'loki', 'loki:3.3', 'standard', '150Gi', [91], '500Mi'],
    ['Deployment', 'grafana', 'grafana:11.4', 'standard', '10Gi', [35]],
  ]),
  ...inNamespace('search', [
    ['StatefulSet', 'opensearch', 'opensearch:2.18', 'fast-ssd', '250Gi', [67, 70, 61], '1Gi'],
  ]),
  ...inNamespace('analytics', [
    ['StatefulSet', 'clickhouse', 'clickhouse:24.12', 'fast-ssd', '500Gi', [58, 61], '2Gi'],
    ['Deployment', 'warehouse', 'warehouse:5.2', 'fast-ssd', '1Ti', [3]],
    ['Deployment', 'notebooks', 'jupyterlab:4.3', 'premium-ssd', '30Gi', [0]],
    ['Pod', 'import', 'csv-import:1.3', 'standard', '80Gi', [46]],
    ['CronJob', 'old-reports', 'reports:0.9', 'retained', '400Gi', [0]],
  ]),
  ...inNamespace('ci', [
    ['StatefulSet', 'gitea', 'gitea:1.23', 'retained', '50Gi', [57], '40Mi'],
    ['StatefulSet', 'buildkit', 'buildkit:v0.19', 'standard', '40Gi', [79, 52, 66], '3Gi'],
    ['Deployment', 'registry', 'registry:2.8', 'standard', '200Gi', [68], '900Mi'],
  ]),
];

/** The names of an app's claims, one for each replica. */
export function claimNamesOf({ kind, name, percentUsed }: App): string[] {
  return percentUsed.map((_, at) =>
    kind === 'StatefulSet' ? `data-${name}-${at}` : `${name}-data`,
  );
}

function policy(name: string, appNames: string[], spec: GrowthPolicy['spec']): GrowthPolicy {
  const matchExpressions = [{ key: 'app', operator: 'In' as const, values: appNames }];
  return { metadata: { name }, spec: { selector: { matchExpressions }, ...spec } };
}

export const policies: readonly GrowthPolicy[] = [
  policy('databases', ['postgres', 'ledger', 'clickhouse'], { limit: '1Ti', increase: '25%' }),
  policy('kafka', ['kafka'], { limit: '600Gi', totalLimit: '2Ti' }),
  policy('metrics', ['prometheus'], { limit: '300Gi' }),
  policy('logs', ['loki'], { limit: '150Gi' }),
  policy('builds', ['buildkit', 'registry'], { limit: '400Gi', increase: '10Gi' }),
];
