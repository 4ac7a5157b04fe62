import { randomBytes } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { plain, sharedManifests, storage, workload } from '../../test/support/drivers.js';
import { driverVersionOf } from '../drivers/family/documents.js';
import { importedSources, indexOf } from '../drivers/manifests/imported.js';
import { planStorageDriver } from '../drivers/storage-driver-plan.js';
import { importDriver } from './import-driver.js';

const node = (pod = {}, name = 'node') =>
  workload('DaemonSet', name, { containers: [{ name: 'driver', image: 'disk:1' }], ...pod });
const secret = (password = 'hunter2') => plain('Secret', 'login', { stringData: { password } });
const job = { ...plain('Job', 'job'), apiVersion: 'batch/v1' };
const role = { ...plain('ClusterRole', 'a:b'), apiVersion: 'rbac.authorization.k8s.io/v1' };
const hook = (object, events, policy = undefined) => ({
  ...object,
  metadata: {
    ...object.metadata,
    annotations: { 'helm.sh/hook': events, 'helm.sh/hook-delete-policy': policy },
  },
});

function run(input, options = {}) {
  const content = Array.isArray(input) ? input.map((it) => stringify(it)).join('---\n') : input;
  const { objects, notes } = importDriver({
    name: 'disk',
    sources: [{ name: 'chart.yaml', content }],
    namespace: 'stowage',
    driverNamespace: 'kube-system',
    ...options,
  });
  const configMaps = objects.filter(({ kind }) => kind === 'ConfigMap');
  const { spec } = objects.at(-1);
  const sources = importedSources(configMaps);
  const environment = new Proxy({}, { get: () => 'image:1' });
  const plan = planStorageDriver(
    { spec, sources, namespace: 'stowage', environment },
    indexOf(configMaps[0]),
  );
  const kept = plan.documents.map(({ object }) => object);
  const kinds = objects.map(({ kind }) => kind);
  return { objects, kinds, notes: notes.join('\n'), configMaps, spec, plan, kept };
}

it('names the ConfigMap after its content, whatever the order and the comments', () => {
  const nameOf = (input) => run(input).spec.manifests.configMap;
  const name = nameOf([node(), role]);
  expect(name).toMatch(/^disk-[\da-f]{10}$/);
  expect(nameOf(`# Source\n${JSON.stringify(role)}\n---\n${stringify(node())}`)).toBe(name);
  expect(nameOf([node({ hostNetwork: true }), role])).not.toBe(name);
  expect(run([node()]).configMaps).toMatchObject([
    { immutable: true, metadata: { namespace: 'stowage' } },
  ]);
});

it.each([
  ['lines', 'a line with <, > and "quotes"\n'.repeat(30_000)],
  ['one line', randomBytes(600_000).toString('base64')],
  ['astral characters', `a${'😀'.repeat(200_000)}`],
])('spreads a large object of %s over ConfigMaps that kubectl can annotate', (_, text) => {
  const { configMaps, kept } = run([plain('ConfigMap', 'big', { data: { text } }), node()]);
  expect(configMaps.length).toBeGreaterThan(3);
  for (const configMap of configMaps) {
    const json = JSON.stringify(configMap).replace(/[<>&]/g, '\\u0000');
    expect(Buffer.byteLength(json)).toBeLessThan(256 * 1024);
    expect(json).not.toMatch(/\\ud[89a-f]/);
  }
  expect(kept[0].data.text === text).toBe(true);
});

it('prints a Secret by itself, and keeps all trace of its content out of the rest', () => {
  const { objects, kinds } = run([node(), secret()]);
  expect(kinds).toEqual(['Secret', 'ConfigMap', 'StorageDriver']);
  expect(objects[0].metadata).toEqual({ name: 'login', namespace: 'kube-system' });
  expect(run([node(), secret('other')]).objects.slice(1)).toEqual(objects.slice(1));
});

describe('a new namespace', () => {
  const driverNamespace = 'disk';
  it('is mentioned if a Secret needs it', () => {
    const { kinds, notes } = run([node(), secret()], { driverNamespace });
    expect(kinds).not.toContain('Namespace');
    expect(notes).toMatch(/Secret disk\/login needs its namespace.*--create-namespace/);
  });
  it.each([
    ['when asked for', [], { createNamespace: true }],
    ['if the manifests have it', [plain('Namespace', 'disk')], {}],
  ])('is printed first %s', (_, more, options) => {
    const { kinds, notes } = run([node(), secret(), ...more], { driverNamespace, ...options });
    expect([kinds, notes]).toEqual([['Namespace', 'Secret', 'ConfigMap', 'StorageDriver'], '']);
  });
});

describe('hooks', () => {
  const csiDriver = storage('CSIDriver', 'disk', {});
  it.each([
    [
      'a test and its role',
      [hook(plain('Pod', 'p'), 'test'), hook(role, 'test-success')],
      [],
      /2 objects of Helm’s tests/,
    ],
    ['a test’s Secret', [hook(secret(), 'test')], [], /1 object of/],
    [
      'an uninstaller',
      [hook(job, 'pre-delete')],
      [],
      /Job job is a Helm hook \(pre-delete\); it is left out/,
    ],
    [
      'an installer and its role',
      [hook(job, 'pre-install'), hook(role, 'pre-install')],
      [],
      /ClusterRole a:b .* left out/,
    ],
    [
      'the driver’s own role, beside an uninstaller',
      [hook(job, 'pre-delete'), hook(role, 'pre-install')],
      ['ClusterRole'],
      /ClusterRole a:b .* is kept/,
    ],
    ['what Helm deletes again', [hook(csiDriver, 'pre-install', 'hook-succeeded')], [], /left out/],
    [
      'what Helm leaves in place',
      [hook(csiDriver, 'pre-install, pre-upgrade')],
      ['CSIDriver'],
      /is kept/,
    ],
  ])('%s', (_, hooks, expected, note) => {
    const { kinds, kept, notes } = run([node(), ...hooks]);
    expect(kinds).toEqual(['ConfigMap', 'StorageDriver']);
    expect(kept.map(({ kind }) => kind)).toEqual([...expected, 'DaemonSet']);
    expect(notes).toMatch(note);
  });
});

it.each([
  ['pre-install', true],
  ['pre-install,pre-upgrade', false],
])('warns that a Secret of the hook %s would be overwritten: %s', (events, isWarned) => {
  const { notes } = run([node(), hook(secret(), events)]);
  expect(notes.includes('Helm writes Secret login only once')).toBe(isWarned);
});

it.each([
  ['default', /ServiceAccount kube-system\/node gets no rights.* in default/],
  ['kube-system', /^$/],
])('checks that a binding in %s reaches its account', (namespace, note) => {
  const subjects = [{ kind: 'ServiceAccount', name: 'node', namespace }];
  const binding = { ...role, kind: 'ClusterRoleBinding', subjects };
  expect(run([node(), plain('ServiceAccount', 'node'), binding]).notes).toMatch(note);
});

describe('${...}', () => {
  const args = ['${NAMESPACE}', '${LOG_LEVEL}', '$${A:-b}'];
  const containerOf = ({ kept }) => kept[0].spec.template.spec.containers[0];
  it('stays text in a chart', () => {
    const result = run([node({ containers: [{ name: 'c', image: 'disk:1', args }] })]);
    expect(containerOf(result).args).toEqual(args);
  });
  const fromHelm = (...objects) =>
    objects.map((it) => `---\n# Source: disk/templates/a.yaml\n${stringify(it)}`).join('');
  it.each([
    ['as Helm prints it', (text) => text],
    [
      'as PowerShell saves it',
      (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
    ],
  ])('stays text in a chart that has it in an image, %s', (_, save) => {
    const container = { name: 'c', image: '${REGISTRY}/disk:1', args };
    const result = run(save(fromHelm(node({ containers: [container] }), secret('a${NAMESPACE}'))));
    expect(containerOf(result)).toEqual(container);
    expect(result.objects[0].stringData.password).toBe('a${NAMESPACE}');
    expect(result.notes).toMatch('${REGISTRY} stays text in a name, a namespace or an image');
  });
  it('is filled where only an argument has it, if a value is given', () => {
    const template = node({ containers: [{ name: 'c', image: 'disk:1', args: ['${ZONE}'] }] });
    const values = { ZONE: 'a' };
    expect(containerOf(run([template], { values })).args).toEqual(['a']);
    expect(() => run(fromHelm(template), { values })).toThrow('set it in the chart');
    expect(() => run([node()], { values })).toThrow('have no placeholders');
    expect(() => run('a: [', { values })).toThrow('line 1');
  });
  it('is filled in manifests whose images are placeholders', () => {
    const template = node({ containers: [{ name: 'c', image: '${IMAGE}', args }] });
    const result = run([template], { values: { IMAGE: 'disk:2' } });
    expect(containerOf(result)).toMatchObject({
      image: 'disk:2',
      args: ['kube-system', '2', args[2]],
    });
  });
});

it.each([
  ['A=1 B=2 A=3', 'B=2 A=3'],
  ['A=1 B=$(A) A=3', 'A=1 B=$(A) A=3'],
])('reduces the variables %s to %s', (written, expected) => {
  const envOf = (text) => text.split(' ').map((pair) => ({ name: pair[0], value: pair.slice(2) }));
  const { kept } = run([
    node({ containers: [{ name: 'c', image: 'disk:1', env: envOf(written) }] }),
  ]);
  expect(kept[0].spec.template.spec.containers[0].env).toEqual(envOf(expected));
});

it('names all problems at once, each with its line', () => {
  const input = [
    job,
    { ...node(), kind: 'Deamonset' },
    { ...role, apiVersion: 'v1' },
    node(),
    node(),
  ];
  expect(() => run(input)).toThrow(
    /^4 problems: .*line 1: Job job .*--pass-through Job.*line 7: .*"DaemonSet".*apiVersion: must be.*already defined/,
  );
});

it('prints another kind as it is, when asked', () => {
  const { kinds, notes } = run([node(), job], { passThrough: ['job'] });
  expect(kinds).toEqual(['Job', 'ConfigMap', 'StorageDriver']);
  expect(notes).toMatch('Job job is printed as it is');
});

it.each([[''], ['---\n# Source: a\n'], [[secret()]], [[hook(job, 'test')]]])(
  'refuses what a failed helm leaves: %j',
  (input) => expect(() => run(input)).toThrow('holds no objects'),
);

it('reads past what helm prints about a pulled chart', () => {
  const pulled = 'Pulled: example.com/disk:1\nDigest: sha256:00\n---\n';
  expect(run(pulled + stringify(node())).spec).toEqual(run([node()]).spec);
});

it('says when the manifests mean another driver or namespace', () => {
  const elsewhere = { ...node(), metadata: { name: 'node', namespace: 'default' } };
  expect(run([elsewhere, storage('CSIDriver', 'other', {})]).notes).toMatch(
    /call their driver other, and not disk\n.*helm template -n kube-system/,
  );
});

it.each([
  { nodeSelector: { 'kubernetes.io/os': 'windows' } },
  { os: { name: 'windows' } },
  { securityContext: { windowsOptions: { hostProcess: true } } },
])('takes the version from the Linux driver, beside one with %j', (pod) => {
  const windows = node({ ...pod, containers: [{ name: 'driver', image: 'disk:1-windows' }] }, 'a');
  expect(driverVersionOf(run([windows, node()]).plan)).toBe('1');
});

it.for(['ebs-chart', 'ebs-chart-customised', 'hostpath', 'openebs-lvm', 'smb', 'topolvm'])(
  'takes the published manifests of %s',
  (name, context) => {
    const { kept } = run('', { sources: sharedManifests(name, context) });
    expect(kept.map(({ kind }) => kind)).toContain('CSIDriver');
    expect(JSON.stringify(kept)).not.toContain('helm.sh/hook');
  },
);

describe('a chart for which Helm was given no namespace', () => {
  const inDefault = (it) => ({ ...it, metadata: { ...it.metadata, namespace: 'default' } });
  const binding = {
    ...plain('ClusterRoleBinding', 'node'),
    apiVersion: 'rbac.authorization.k8s.io/v1',
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'a:b' },
    subjects: [{ kind: 'ServiceAccount', name: 'node', namespace: 'default' }],
  };
  function namespacesAfter(container, options = {}) {
    const plugin = node({ containers: [{ name: 'driver', image: 'disk:1', ...container }] });
    const all = [
      role,
      binding,
      ...[plain('ServiceAccount', 'node'), plugin, secret()].map(inDefault),
    ];
    const text = all.map((it) => `---\n# Source: disk/all.yaml\n${stringify(it)}`).join('');
    const { kept, objects, notes } = run(text, options);
    const places = [objects[0], ...kept].flatMap((it) => [it.metadata, ...(it.subjects ?? [])]);
    return { namespaces: [...new Set(places.flatMap((it) => it.namespace ?? []))], notes };
  }

  it('goes to the namespace that import was given', () => {
    expect(
      namespacesAfter({ args: ['--profile=default', '--leader-election-namespace=default'] }),
    ).toEqual({
      namespaces: ['kube-system'],
      notes: expect.stringContaining('moved from default to kube-system'),
    });
  });

  it.for([
    [{ args: ['--watch-namespace=default'] }, {}],
    [{ args: ['--namespace', 'default'] }, {}],
    [{ args: ['--server=https://api.default.svc'] }, {}],
    [{ args: ['--secret=default/login'] }, {}],
    [{ env: [{ name: 'POD_NAMESPACE', value: 'default' }] }, {}],
    [{}, { adopt: true }],
  ])('stays whole where it is, with %j and %j', ([container, options]) => {
    expect(namespacesAfter(container, options)).toEqual({
      namespaces: ['default'],
      notes: expect.stringContaining('give helm template -n kube-system'),
    });
  });
});
