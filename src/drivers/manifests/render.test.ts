import { describe, expect, it } from 'vitest';
import { sharedManifests } from '../../../test/support/drivers.js';
import { renderDriver, sourcesOf } from './render.js';

const render = (content, spec = {}, environment = {}) =>
  renderDriver({
    spec,
    sources: [{ name: 'node.yaml', content }],
    namespace: 'own',
    environment,
  }).map(({ object }) => object);

const daemonSet = (container) => `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node}
spec:
  template:
    spec:
      containers:
        - ${container}
`;
const container = (yaml, spec?, environment?) =>
  render(daemonSet(yaml), spec, environment)[0].spec.template.spec.containers[0];

describe('values', () => {
  it.each([
    [undefined, '2'],
    ['Normal', '2'],
    ['Debug', '4'],
    ['Trace', '6'],
    ['TraceAll', '8'],
  ])('log level %s is %s', (logLevel, text) => {
    expect(container('name: ${LOG_LEVEL}', { logLevel }).name).toBe(text);
  });

  it('defaults the namespace, and knows the election timings', () => {
    const yaml =
      'name: ${NAMESPACE} ${NODE_NAMESPACE} ${LEADER_ELECTION_LEASE_DURATION} ${LEADER_ELECTION_RENEW_DEADLINE} ${LEADER_ELECTION_RETRY_PERIOD}';
    expect(container(yaml).name).toBe('own own 137s 107s 26s');
    expect(container(yaml, { namespace: 'n' }).name).toMatch(/^n n /);
    expect(render(daemonSet(yaml), { namespace: 'n' })[0].metadata.namespace).toBe('n');
  });

  it('reads only image variables that are not empty, and lets values win', () => {
    const environment = { DRIVER_IMAGE: 'a', TOOLS_IMAGE: 'b', RESIZER_IMAGE: '', HOME: '/root' };
    const yaml =
      'name: ${DRIVER_IMAGE} ${TOOLS_IMAGE} ${RESIZER_IMAGE} ${HOME} ${constructor} $(X)';
    expect(container(yaml, { values: { TOOLS_IMAGE: 'c' } }, environment).name).toBe(
      'a c ${RESIZER_IMAGE} ${HOME} ${constructor} $(X)',
    );
  });
});

it('gets through a long key with many placeholders under it', () => {
  const field = { a: { ['k'.repeat(1_500_000)]: '${X}'.repeat(400_000) } };
  expect(JSON.stringify(container(JSON.stringify(field))) === JSON.stringify(field)).toBe(true);
});

it('cuts an endless name in an error', () => {
  const text = daemonSet('{}').replace('DaemonSet', 'K'.repeat(5000));
  expect(() => render(text)).toThrow(/^node.yaml, line 2: kind: K{399}… .{10,600}$/);
});

describe('conversion', () => {
  it.each([
    ['apps/v1 Deployment', 'spec.replicas', '3', 3],
    ['apps/v1 Deployment', 'spec.paused', 'false', false],
    ['apps/v1 Deployment', 'metadata.labels.replicas', '3', '3'],
    ['apps/v1 Deployment', 'spec.template.metadata.annotations.paused', 'true', 'true'],
    ['apps/v1 DaemonSet', 'spec.updateStrategy.rollingUpdate.maxUnavailable', '2', 2],
    ['apps/v1 DaemonSet', 'spec.updateStrategy.rollingUpdate.maxUnavailable', '10%', '10%'],
    ['storage.k8s.io/v1 CSIDriver', 'spec.nodeAllocatableUpdatePeriodSeconds', '10', 10],
    ['storage.k8s.io/v1 StorageClass', 'allowVolumeExpansion', 'true', true],
    ['storage.k8s.io/v1 StorageClass', 'parameters.allowVolumeExpansion', 'true', 'true'],
    ['monitoring.coreos.com/v1 ServiceMonitor', 'spec.endpoints.port', '80', '80'],
    ['monitoring.coreos.com/v1 ServiceMonitor', 'spec.endpoints.targetPort', '80', 80],
    ['monitoring.coreos.com/v1 PrometheusRule', 'spec.replicas', '3', '3'],
  ])('%s %s: %s', (type, path, X, expected) => {
    const [apiVersion, kind] = type.split(' ');
    const body = path.split('.').reduceRight((inner, key) => ({ [key]: inner }), '${X}');
    const object = { apiVersion, kind, ...body, metadata: { name: 'a', ...body.metadata } };
    expect(render(JSON.stringify(object), { values: { X } })[0]).toHaveProperty(path, expected);
  });

  it('converts only a whole value', () => {
    const yaml = 'ports: [{containerPort: "${P}", hostPort: "1${P}"}, {containerPort: "${NONE}"}]';
    expect(container(yaml, { values: { P: '80' } }).ports).toEqual([
      { containerPort: 80, hostPort: '180' },
      { containerPort: '${NONE}' },
    ]);
  });
});

describe('mistakes', () => {
  it.each([
    [
      'image: r/${X}:1',
      {},
      'node.yaml, line 8: spec.template.spec.containers[0].image: ${X} has no value; set spec.values.X',
    ],
    ['image: ${X}', { X: '' }, '${X} has no value'],
    ['image: ${X:-disk}', { X: 'a' }, /line 8: .*image: a placeholder is/],
    ['image: ${my-image}', {}, /line 8: .*image: a placeholder is/],
    ['image: ${X}', { X: 'disk:1\n' }, /line 8: .*image: has a space or a line break/],
    ['tty: ${X}', { X: 'maybe' }, /line 8: .*tty: the value of \$\{X\} must be true or false/],
    ['ports: [{hostPort: "${X}"}]', { X: '1.5' }, 'must be a whole number'],
    ['m: {a: 1, "${X}": 2}', { X: 'a' }, 'repeats another key'],
    [`name: ${'${X}'.repeat(4)}`, { X: 'x'.repeat(1e6) }, 'add more than 3 MiB'],
  ])('%s', (yaml, values, message) => {
    expect(() => container(yaml, { values })).toThrow(message);
  });

  it.each([
    ['DaemonSet', 'Daemonset', 'line 2: kind: must be spelled DaemonSet'],
    ['name: node', 'name: a/b', 'line 3: metadata.name: cannot be'],
    ['name: node', 'name: a, namespace: a/b', 'line 3: metadata.namespace: cannot be'],
  ])('refuses %s written as %s', (right, wrong, message) => {
    expect(() => render(daemonSet('a').replace(right, wrong))).toThrow(message);
  });

  it('names every mistake at once', () => {
    const others = ['Secret', 'Pod'].map(
      (kind) => `apiVersion: v1\nkind: ${kind}\nmetadata: {name: a}\n`,
    );
    expect(() =>
      render([...others, daemonSet('a').replace('apps/v1', 'v1')].join('---\n')),
    ).toThrow(/3 problems: .*line 2: kind: Secret .*line 6: kind: Pod .*line 9: apiVersion/);
  });

  it('refuses an object with no name, or defined twice', () => {
    expect(() => render('apiVersion: v1\nkind: Service')).toThrow('metadata.name: is required');
    expect(() => render(`${daemonSet('a')}---\n${daemonSet('b')}`)).toThrow(
      'line 10: DaemonSet node is already defined at node.yaml, line 1',
    );
  });
});

it("orders a ConfigMap's text and binary values by key", () => {
  expect(
    sourcesOf({ metadata: { name: 'm' }, data: { b: 'B' }, binaryData: { a: 'QQ==' } }),
  ).toEqual([
    { name: 'ConfigMap m, key a', content: Buffer.from('A') },
    { name: 'ConfigMap m, key b', content: 'B' },
  ]);
});

it.for(['smb', 'hostpath'])(
  "renders the %s driver's own manifests, twice the same",
  (name, context) => {
    const sources = sharedManifests(name, context);
    const input = {
      spec: { values: { TLS_MIN_VERSION: 'VersionTLS12', TLS_CIPHER_SUITES: 'a,b' } },
      sources,
      namespace: 'own',
      environment: new Proxy({}, { get: () => 'image:1' }),
    };
    expect(renderDriver(input).length).toBeGreaterThanOrEqual(sources.length);
    expect(JSON.stringify(renderDriver(input))).toBe(JSON.stringify(renderDriver(input)));
    expect(JSON.stringify(renderDriver(input))).not.toContain('${');
  },
);
