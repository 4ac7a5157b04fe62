import { expect, it } from 'vitest';
import { lossesOf } from './compare.js';
import { describeLoss } from './loss.js';

const losses = (kind, live, desired, tolerated = []) =>
  lossesOf(live, { desired: { kind, ...desired }, exclusive: Object.keys(live), tolerated }).map(
    describeLoss,
  );
const pod = (spec) => ({ spec: { template: { spec } } });
const container = (fields) => pod({ containers: [{ name: 'c', image: 'a:1', ...fields }] });
const secretRef = (name, rest = {}) => ({
  valueFrom: { secretKeyRef: { name, key: 'k', ...rest } },
});

it.each([
  [
    'defaults',
    { imagePullPolicy: 'IfNotPresent', terminationMessagePolicy: 'File', resources: {} },
    {},
  ],
  ['an addition', {}, { args: ['--a'], env: [{ name: 'A', value: '1' }] }],
  [
    'the order and spelling of flags',
    { args: ['-a', '--b', '2'] },
    { args: ['--b=2', '--a=true'] },
  ],
  ['a longer list of pairs', { args: ['--tags=b=2,a=1'] }, { args: ['--tags=a=1,b=2,c=3'] }],
  [
    'a variable that carries an argument',
    { args: ['--a=$(A)'], env: [{ name: 'A', value: '1' }] },
    { args: ['--a=1'] },
  ],
  [
    'an overridden variable',
    {
      env: [
        { name: 'A', value: '1' },
        { name: 'A', value: '2' },
      ],
    },
    { env: [{ name: 'A', value: '2' }] },
  ],
  [
    'a key that becomes required',
    { env: [{ name: 'A', ...secretRef('s', { optional: true }) }] },
    { env: [{ name: 'A', ...secretRef('s') }] },
  ],
  [
    'respelled quantities',
    { resources: { limits: { cpu: '500m', memory: '1Gi' } } },
    { resources: { limits: { cpu: 0.5, memory: '1024Mi' } } },
  ],
  ['a newer tag', { image: 'a:v1.9' }, { image: 'a:v1.10' }],
  [
    'a last slash',
    { volumeMounts: [{ name: 'v', mountPath: '/a/' }] },
    { volumeMounts: [{ name: 'v', mountPath: '/a' }] },
  ],
  ['a manifest of the wrong shape', { args: ['--a=1'] }, { args: ['--a=$(A)'], env: 'A' }],
])('%s: no loss', (_, live, desired) => {
  expect(losses('DaemonSet', container(live), container(desired))).toEqual([]);
});

it.each([
  [{ args: ['--fs=xfs'] }, { args: ['--fs=ext4'] }, 'args[--fs] changes from xfs to ext4'],
  [{ args: ['--tags=a=1,b=2'] }, { args: ['--tags=a=1'] }, 'args[--tags b] (2) is dropped'],
  [{ args: ['node'] }, { args: [] }, 'args[0] is dropped'],
  [{ image: 'mirror/a:1' }, {}, 'image changes from mirror/a:1 to a:1'],
  [{ image: 'a:2' }, {}, 'image changes from a:2 to a:1'],
  [{ imagePullPolicy: 'Always' }, {}, 'imagePullPolicy (Always) is dropped'],
  [{ securityContext: { privileged: false } }, {}, 'securityContext.privileged (false) is dropped'],
  [
    { imagePullPolicy: 'IfNotPresent' },
    { imagePullPolicy: 'Never' },
    'imagePullPolicy changes from IfNotPresent to Never',
  ],
  [{ futureField: { depth: 2 } }, {}, 'futureField.depth (2) is dropped'],
  // Each of these may hold a secret.
  [{ env: [{ name: 'A', value: 'x' }] }, { env: [{ name: 'A', value: 'y' }] }, 'env[A] changes'],
  [
    { env: [{ name: 'A', ...secretRef('s') }] },
    { env: [{ name: 'A', ...secretRef('t') }] },
    'env[A] changes',
  ],
  [{ args: ['--password', 'x'] }, {}, 'args[--password] is dropped'],
  [{ args: ['--url=https://u:x@host'] }, {}, 'args[--url] is dropped'],
  [{ args: ['--a=$(A)'], env: [{ name: 'A', value: 'x' }] }, {}, 'args[--a] is dropped'],
  [{ command: ['login', 'x'] }, { command: ['login', 'y'] }, 'command changes'],
])('%j is lost to %j', (live, desired, expected) => {
  expect(losses('DaemonSet', container(live), container(desired))).toEqual([
    `containers[c].${expected}`,
  ]);
});

it.each([
  [
    { tolerations: [{ operator: 'Exists' }] },
    { tolerations: [{ key: 'a', operator: 'Exists' }] },
    ['tolerations[0] is dropped'],
  ],
  [
    { tolerations: [{ key: 'a', operator: 'Equal' }] },
    { tolerations: [{ key: 'b' }, { key: 'a' }] },
    [],
  ],
  [
    { nodeSelector: { type: 'ClusterIP', env: '' } },
    { nodeSelector: null },
    ['nodeSelector[type] (ClusterIP) is dropped', 'nodeSelector[env] is dropped'],
  ],
  [{ volumes: [{ name: 'v', emptyDir: {} }] }, {}, ['volumes[v] is dropped']],
  [{ serviceAccount: 'a', serviceAccountName: 'a' }, { serviceAccount: 'a' }, []],
])('the pod %j, as %j', (live, desired, expected) => {
  expect(losses('Deployment', pod(live), pod(desired))).toEqual(expected);
});

it('leaves out what others may set, and what installers stamp on pods', () => {
  const metadata = { labels: { 'helm.sh/chart': 'a-1' }, annotations: { 'checksum/config': 'a' } };
  const live = { spec: { replicas: 3, template: { metadata } } };
  expect(losses('Deployment', live, { spec: {} }, [['spec', 'replicas']])).toEqual([]);
  expect(losses('Deployment', live, { spec: {} })).toEqual(['replicas (3) is dropped']);
});

it.each([
  ['CSIDriver', 'fsGroupPolicy', 'ReadWriteOnceWithFSType', 'File'],
  ['CSIDriver', 'attachRequired', true, false],
  ['StorageClass', 'volumeBindingMode', 'Immediate', 'WaitForFirstConsumer'],
  ['PodDisruptionBudget', 'maxUnavailable', 1, '50%'],
])("a %s's default %s is lost only to another value", (kind, name, from, to) => {
  const lostTo = (value) => losses(kind, { spec: { [name]: from } }, { spec: { [name]: value } });
  expect([lostTo(undefined), lostTo(from)]).toEqual([[], []]);
  expect(lostTo(to)).toEqual([`${name} changes from ${from} to ${to}`]);
});

it('names a variable that is dropped while an argument still refers to it', () => {
  const args = ['--a=$(A)'];
  const live = container({ args, env: [{ name: 'A', value: 'x' }] });
  expect(losses('DaemonSet', live, container({ args }))).toContain(
    'containers[c].env[A] is dropped',
  );
});

it('compares rights, however they are grouped', () => {
  const rule = (resources, verbs, rest = {}) => ({ apiGroups: [''], resources, verbs, ...rest });
  const live = { rules: [rule(['pods', 'nodes', 'secrets'], ['get', 'list'])] };
  const rules = [
    rule(['pods'], ['*']),
    rule(['*'], ['list']),
    rule(['nodes'], ['get']),
    rule(['secrets'], ['get'], { resourceNames: ['a'] }),
  ];
  expect(losses('ClusterRole', live, { rules })).toEqual(['rules[get secrets] is dropped']);
});

it("names a ConfigMap's keys without their content, and skips a kind whose defaults are unknown", () => {
  expect(losses('ConfigMap', { data: { a: 'x' } }, { data: { a: 'y' } })).toEqual([
    'data[a] changes',
  ]);
  expect(losses('Certificate', { spec: { duration: '1h' } }, { spec: {} })).toEqual([]);
});
