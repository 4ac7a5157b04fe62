import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { usageFaultReasons, writeFaultReasons } from '../../src/growth/health/replica-health.js';
import { blockReasons } from '../../src/growth/plan/blockage.js';
import {
  ALERTS,
  alerts,
  dashboard,
  panelQueries,
  pathOf,
  read,
  ruleFile,
  run,
  temporaryJson,
} from './files.js';

const driver = (type) => `stowage_driver_condition{kind="Driver",name="a/b",type="${type}"}`;
const resize = (state) => `stowage_resize_oldest_seconds{driver="d",state="${state}"}`;
const modify = (state) => `stowage_modify_oldest_seconds{driver="d",state="${state}"}`;
const blocked = (reason) => `stowage_growth_blocked_claims{reason="${reason}"}`;
const fault = (reason, source = 'kubelet') =>
  `stowage_growth_fault{reason="${reason}",source="${source}"}`;
const leader = (name, pod, job = 'stowage-metrics') =>
  `leader_election_master_status{job="${job}",name="${name}",pod="${pod}"}`;
const up = (pod) => `up{job="stowage-metrics",pod="${pod}"}`;
const wakes = (result) => `stowage_kubelet_wakes_total{result="${result}"}`;
const stale = 'stowage_watch_stale_seconds{resource="nodes"}';
const growth = 'stowage_growth_oldest_resize_seconds';
const holdAge = (pod) => `stowage_move_oldest_hold_seconds{pod="${pod}"}`;
const holds = (pod) => `stowage_move_holds{pod="${pod}"}`;
const orphans = (pod) => `stowage_move_orphaned_holds{pod="${pod}"}`;
const moves = (phase) => `stowage_moves{phase="${phase}"}`;
const HOLD = 'StowageMoveHoldLasting';
const total = (requested) => ({
  'stowage_growth_requested_bytes{policy="db"}': `${requested}x20`,
  'stowage_growth_requested_bytes{policy="unbounded"}': '900x20',
  'stowage_growth_total_limit_bytes{policy="db"}': '100x20',
});

const alertOfReason = {
  AtLimit: 'StowageVolumeAtLimit',
  BackendFull: 'StowageBackendFull',
  BudgetSpent: 'StowageVolumeOutOfBudget',
  CapacityUnknown: 'StowageBackendRoomUnknown',
  GroupBlocked: 'StowageGroupBlocked',
  HeadroomUnknown: 'StowageBackendRoomUnknown',
  LowHeadroom: 'StowageBackendFull',
  OwnerGrowsItself: 'StowageOwnerNotGrowing',
  OwnerReverted: 'StowageOwnerMustGrow',
  OwnerUnwritable: 'StowageOwnerMustGrow',
  OwnerWouldBreak: 'StowageOwnerMustGrow',
  TotalReached: 'StowageTotalReached',
};

// One sample a minute. Each case gives all that fires in the twentieth.
const cases = [
  ['a degraded driver', { [driver('Degraded')]: '1x20' }, 'StowageDriverDegraded'],
  ['a healthy driver', { [driver('Degraded')]: '0x20', [driver('Available')]: '1x20' }],
  ['a driver only just degraded', { [driver('Degraded')]: '0x15 1x4' }],
  ...['waiting', 'in-progress', 'error', 'infeasible', 'node-error', 'node-infeasible'].map(
    (state) => [`an old resize: ${state}`, { [resize(state)]: '3600+60x20' }, 'StowageResizeStuck'],
  ),
  ['waiting for a pod', { [resize('node-pending')]: '9000x20', [resize('in-use')]: '9000x20' }],
  ['young resizes', { [resize('in-progress')]: '0+60x20', [growth]: '0+60x20' }],
  ['an old change of class', { [modify('infeasible')]: '3600+60x20' }, 'StowageModifyStuck'],
  ['a young change of class', { [modify('in-progress')]: '0+60x20', [modify('error')]: '0x20' }],
  ['old growth', { [growth]: '3600+60x20' }, 'StowageGrowthResizeStuck'],
  ...blockReasons.map((reason) => [
    `blocked: ${reason}`,
    Object.fromEntries(blockReasons.map((it) => [blocked(it), it === reason ? '1x20' : '0x20'])),
    alertOfReason[reason] ?? 'StowageGrowthBlocked',
  ]),
  ['an owner that grows a volume in time', { [blocked('OwnerGrowsItself')]: '0x9 1x10' }],
  ['a total that is near', total(90), 'StowageTotalNearlyReached'],
  ['a total that is far', total(89)],
  [
    'a missing class',
    { 'stowage_growth_flawed_policy{policy="db",reason="ClassNotFound"}': '1x20' },
    'StowagePolicyFlawed',
  ],
  ...usageFaultReasons.map((reason) => [reason, { [fault(reason)]: '1x20' }, 'StowageNoUsage']),
  ...writeFaultReasons.map((it) => [it, { [fault(it)]: '1x20' }, 'StowageCannotWriteClaims']),
  ['faults that passed', { [fault('NoUsage')]: '1x18 0x2', [fault('Forbidden')]: '1x18 0x2' }],
  ['a blockage that passed', { [blocked('UsageInDoubt')]: '0x10 1x3 0x7' }],
  ['at the limit with room', { 'stowage_growth_claims{state="atLimit"}': '1x20' }],
  [
    'one Lease of two unheld',
    { [leader('x', 'a')]: '1x20', [leader('y', 'a')]: '0x20' },
    'StowageNoLeader',
  ],
  ['a standby', { [leader('x', 'a')]: '1x20', [leader('x', 'b')]: '0x20' }],
  ['a handover', { [leader('x', 'a')]: '1x17 0x2', [leader('x', 'b')]: '0x20' }],
  ['the Lease of another job', { [leader('x', 'a', 'other')]: '0x20' }],
  ['failing scrapes', { [up('a')]: '0x20' }, 'StowageDown'],
  ['no target', { [up('a')]: '1 stale' }, 'StowageDown'],
  ['one replica down', { [up('b')]: '0x20' }],
  ['a wake that failed', { [wakes('failed')]: '0x15 1x4' }, 'StowageKubeletWakeFailing'],
  ['wakes that work again', { [wakes('failed')]: '0 1x19', [wakes('woken')]: '0+1x20' }],
  ['no guard on pods', { stowage_kubelet_wake_unguarded: '1x20' }, 'StowageKubeletWakeUnguarded'],
  ['a hold that lasts', { [holdAge('a')]: '0+60x20', [holds('a')]: '1x20' }, HOLD],
  ['one short hold after another', { [holdAge('a')]: '0+60x9 0+60x10', [holds('a')]: '1x20' }],
  [
    'a hold that outlasts a replica, and a gap before the next',
    {
      [holdAge('a')]: '0+60x16 stale',
      [holds('a')]: '1x16 stale',
      [holdAge('b')]: '_x19 1140 1200',
      [holds('b')]: '_x19 1 1',
    },
    HOLD,
  ],
  ['a hold without a move', { [orphans('a')]: '1x17 stale', [orphans('b')]: '_x18 1x2' }, HOLD],
  ['a hold without a move that ended', { [orphans('a')]: '0x10 1 0x9' }],
  ['a young hold when the last replica died', { [holds('a')]: '0x9 1 stale' }, HOLD],
  [
    'a hold that ended before the last replica died',
    { [holds('a')]: '1x5 stale', [holds('b')]: '1x7 0 stale' },
  ],
  ['a stalled move', { stowage_moves_stalled: '1x20' }, 'StowageMoveStalled'],
  ['a failed move', { stowage_moves_failed: '1x20' }, 'StowageMoveFailed'],
  ['a move without a status', { [moves('None')]: '1x20' }, 'StowageMoveNotStarted'],
  ['a move that began', { [moves('None')]: '0x9 1 0x10', [moves('Copying')]: '0x10 1x10' }],
  ['a watch down', { [stale]: '0+60x20' }, 'StowageWatchStale'],
  ['a watch that came back', { [stale]: '0x16 30 90 0 0' }],
];

test('each alert fires when it should, and only then', (context) => {
  const tests = cases.map(([name, series, alert]) => ({
    name,
    interval: '1m',
    input_series: Object.entries({ [up('a')]: '1x20', ...series }).map(([series, values]) => ({
      series,
      values,
    })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '20m',
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  }));
  run(context, 'promtool', [
    'test',
    'rules',
    temporaryJson({ rule_files: [pathOf(ALERTS)], tests }),
  ]);
});

test('dead growth fires within a minute, with its cure, and one failed reading does not', (context) => {
  const why = 'Volumes do not grow, because';
  const more = 'Run stowage status for the exact error.';
  const untrusted = {
    exp_labels: { severity: 'critical', reason: 'KubeletUntrusted', source: 'kubelet' },
    exp_annotations: {
      summary: `${why} the source kubelet gives no figures: KubeletUntrusted.`,
      description: `The kubelets' certificates are self-signed, or signed by another CA. Use --usage-source=agent, which needs no certificate, or give --kubelet-ca. ${more}`,
    },
  };
  const webhook = {
    exp_labels: { severity: 'critical', reason: 'WebhookFailing' },
    exp_annotations: {
      summary: `${why} their claims cannot be written: WebhookFailing.`,
      description: `A webhook on claims fails closed. Mend its server, or set its failurePolicy to Ignore. ${more}`,
    },
  };
  const tests = [
    {
      interval: '15s',
      input_series: [
        { series: fault('KubeletUntrusted'), values: '0 1x3' },
        { series: fault('WebhookFailing'), values: '0 1x3' },
        { series: fault('NoUsage'), values: '0 1 1 0 0' },
      ],
      alert_rule_test: [
        { eval_time: '45s', alertname: 'StowageNoUsage', exp_alerts: [untrusted] },
        { eval_time: '45s', alertname: 'StowageCannotWriteClaims', exp_alerts: [webhook] },
      ],
    },
  ];
  const file = { rule_files: [pathOf(ALERTS)], evaluation_interval: '15s', tests };
  run(context, 'promtool', ['test', 'rules', temporaryJson(file)]);
});

test.each(alerts)('$alert has a case, a summary, a cure and docs', ({ alert, annotations }) => {
  expect(cases.map((it) => it[2])).toContain(alert);
  expect(Object.keys(annotations)).toEqual(['summary', 'description']);
  expect(read('docs/monitoring.md')).toContain(`\`${alert}\``);
});

test('the dashboard’s queries parse', (context) => {
  const rules = panelQueries.map((expr, index) => ({ record: `panel:${index}`, expr }));
  const file = temporaryJson({ groups: [{ name: 'dashboard', rules }] });
  expect(run(context, 'promtool', ['check', 'rules', file])).toContain(`${rules.length} rules`);
});

test('the docs name exactly the stowage_ metrics of the source', () => {
  const source = readdirSync(pathOf('src'), { recursive: true, encoding: 'utf8' })
    .filter((path) => /(?<!\.test)\.ts$/.test(path))
    .map((path) => read(`src/${path}`))
    .join('\n');
  const metrics = new Set(source.match(/(?<!LABEL = ')(?<=')stowage_\w+(?=')/g));
  expect(metrics).toContain('stowage_driver_condition');
  expect(new Set(read('docs/monitoring.md').match(/(?<=`)stowage_\w+(?=`)/g))).toEqual(metrics);
});

test('the chart makes each part only when asked, with the extra labels', (context) => {
  const render = (monitoring) => {
    const values = temporaryJson({ image: { repository: 'example.com/stowage' }, monitoring });
    const args = ['template', 'stowage', pathOf('deploy/chart'), '-n', 'ops', '-f', values];
    return parseAllDocuments(run(context, 'helm', args))
      .map((it) => it.toJS())
      .filter(Boolean);
  };
  const plain = render({});
  const added = (part) =>
    render({ [part]: true, labels: { release: 'true' } }).filter(
      ({ kind, metadata }) =>
        !plain.some((it) => it.kind === kind && it.metadata.name === metadata.name),
    );
  const metadata = { namespace: 'ops', labels: { release: 'true' } };

  expect(added('alerts')).toMatchObject([{ kind: 'PrometheusRule', metadata, spec: ruleFile }]);

  const maps = added('dashboard');
  expect(maps).toMatchObject([{ kind: 'ConfigMap', metadata }]);
  expect(maps[0].metadata.labels.grafana_dashboard).toBe('1');
  expect(JSON.parse(maps[0].data['stowage.json'])).toEqual(dashboard);

  const scraping = added('serviceMonitor');
  expect(scraping).toMatchObject([
    { kind: 'Service', metadata: { ...metadata, name: 'stowage-metrics' } },
    { kind: 'ServiceMonitor', metadata },
  ]);
  const [service, monitor] = scraping;
  const pod = plain.find(({ kind }) => kind === 'Deployment').spec.template;
  expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  expect(pod.metadata.labels).toMatchObject(service.spec.selector);
  expect(monitor.spec.endpoints[0].port).toBe(service.spec.ports[0].name);
  expect(service.spec.ports[0].targetPort).toBe(pod.spec.containers[0].ports[0].name);
});
