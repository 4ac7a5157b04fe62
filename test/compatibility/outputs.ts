import { expect } from 'vitest';
import { addressOf, scenarioFile } from './stage.js';

/** Fields whose words scripts compare, so that the word counts and not only its type. */
const WORDS = ['apiVersion', 'health', 'kind', 'outcome', 'phase', 'reason', 'state'];

/** Each path in a JSON value with its type. The items of a list share one path. */
function shapeOf(value, path, key = '') {
  if (Array.isArray(value)) {
    return [`${path} is a list`, ...value.flatMap((it) => shapeOf(it, `${path}[]`))];
  }
  if (value === null) return [`${path} is null`];
  if (WORDS.includes(key) && typeof value === 'string') return [`${path} is "${value}"`];
  if (typeof value !== 'object') return [`${path} is a ${typeof value}`];
  // What lies deeper in a Kubernetes object is Kubernetes' own shape.
  const fields = value.metadata ? { apiVersion: value.apiVersion, kind: value.kind } : value;
  return Object.entries(fields).flatMap(([name, it]) => shapeOf(it, `${path}.${name}`, name));
}

const USAGE_FLAGS = ['--usage-source=kubelet', '--kubelet-insecure-tls'];

async function commandFacts({ run }) {
  const facts = async (command, ...more) => {
    const words = `stowage ${command} -o json`.split(' ');
    const { code, stdout, stderr } = await run([...words, ...more]).exited;
    expect(stdout, `${command}: ${stderr}`).toMatch(/^[[{]/);
    return [`${command} exits with ${code}`, ...shapeOf(JSON.parse(stdout), `${command}: `)];
  };
  const reads = [
    'status -A',
    'explain pvc/spent',
    'explain storagedriver/disk.example.com',
    'explain ebscsidriver/cluster',
    'explain driver/rbd.csi.ceph.com',
  ].map((command) => facts(command, ...USAGE_FLAGS));
  return [
    ...(await Promise.all([
      ...reads,
      // The API server does not relay to the simulated node, so this answer has a gap.
      facts('status --usage-source=proxy'),
      facts('render', '-f', scenarioFile('objects.yaml')),
      facts('grow pvc/fresh 20Gi --dry-run'),
    ])),
    await facts('grow pvc/fresh 20Gi'),
  ].flat();
}

async function routeFacts(name, base, paths) {
  const facts = paths.map(async (path) => {
    const response = await fetch(base + path);
    await response.body.cancel();
    const [type] = response.headers.get('content-type').split(';');
    return `${name} answers ${path} with ${response.status} ${type}`;
  });
  return Promise.all(facts);
}

/** Each metric's type and labels. Which of Node's own there are depends on its version. */
async function metricFacts(name, address) {
  const text = await (await fetch(`http://${address}/metrics`)).text();
  const types = [...text.matchAll(/^# TYPE (\w+) (\w+)/gm)].map(([, it, type]) => `${it} ${type}`);
  const labels = [...text.matchAll(/^(\w+)\{(.*)\}/gm)].flatMap(([, metric, all]) =>
    [...all.matchAll(/(\w+)="(.*?)"/g)].map(([, label]) => `${metric} label ${label}`),
  );
  return [...types, ...labels]
    .filter(
      (fact) => !/^(nodejs|process)_/.test(fact) || /^process_(cpu|resident|start)/.test(fact),
    )
    .map((fact) => `${name} has the metric ${fact}`);
}

async function serverFacts(name, program, metricsMessage = undefined) {
  const address = await addressOf(program);
  const metricsAddress = await addressOf(program, metricsMessage);
  await expect.poll(async () => (await fetch(`http://${address}/readyz`)).status).toBe(200);
  return [
    await routeFacts(name, `http://${address}`, [
      '/healthz',
      '/healthz/leader-election',
      '/readyz',
    ]),
    await routeFacts(name, `http://${metricsAddress}`, ['/metrics']),
    await metricFacts(name, metricsAddress),
  ].flat();
}

/** It stands by, as `stowage run` holds the Lease. */
async function cephFacts({ run }) {
  const ceph = run([
    ...['stowage-ceph', '--leader-elect', '--zap-encoder=json', '--metrics-secure=false'],
    ...['--health-probe-bind-address=127.0.0.1:0', '--metrics-bind-address=127.0.0.1:0'],
  ]);
  const facts = await serverFacts('stowage-ceph', ceph, 'serving metrics');
  await ceph.stop();
  return facts;
}

async function firstEvent(url) {
  let text = '';
  for await (const chunk of (await fetch(url)).body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    const [, data] = /^data: (.*)\n\n/m.exec(text) ?? [];
    if (data) return JSON.parse(data);
  }
}

async function pageFacts({ run }) {
  const ui = run(['stowage', 'ui', ...USAGE_FLAGS]);
  await expect.poll(() => ui.stdout || ui.stderr).toMatch(/http:\S+\/\n/);
  const [, base] = /(http:\S+)\/\n/.exec(ui.stdout);
  const volume = '/volume?key=default/spent';
  const detail = async () => (await fetch(base + volume)).json();
  const update = () => firstEvent(`${base}/events`);
  await expect.poll(detail).toHaveProperty('history.0');
  await expect.poll(update).toHaveProperty('changed.0.usedBytes');
  const facts = [
    await routeFacts('ui', base, ['/', '/page.js', '/page.css', '/events', volume]),
    shapeOf(await update(), 'ui /events: '),
    shapeOf(await detail(), 'ui /volume: '),
  ];
  await ui.stop();
  return facts.flat();
}

/** The routes, metrics and JSON of every program, in the state that `takeOver` leaves. */
export async function outputFacts(stage, { stowage, resizer }) {
  const facts = await Promise.all([
    serverFacts('stowage run', stowage),
    serverFacts('stowage-resizer', resizer),
    cephFacts(stage),
    pageFacts(stage),
  ]);
  return [...new Set([...facts.flat(), ...(await commandFacts(stage))])].sort();
}
