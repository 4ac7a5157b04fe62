import { expect, it } from 'vitest';
import { driverVersionOf, finishDocument, ignoredSettings } from './documents.js';
import { referencesOf, titleOfReference } from '../workloads/references.js';
import { planStorageDriver } from '../storage-driver-plan.js';

const namespace = 'n';
const workload = (kind, pod, annotations = {}) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name: 'a', annotations },
  spec: { template: { spec: { containers: [{ name: 'driver', image: 'd:1' }], ...pod } } },
});
const finishDriver = (inputs) => inputs.plan.documents.map((it) => finishDocument(it, inputs));
const planOf = (objects, spec = {}) =>
  planStorageDriver({
    spec,
    namespace,
    sources: objects.map((object) => ({ name: 'f', content: JSON.stringify(object) })),
  });

it('The same input is rendered twice: the same bytes', () => {
  const spec = { proxy: { httpProxy: 'http://p' }, rollOn: { secrets: ['s'], configMaps: ['c'] } };
  const plan = planOf([
    workload('DaemonSet', {}, { 'config.openshift.io/inject-proxy': 'driver' }),
  ]);
  const find = ({ name }) => ({ metadata: { name, uid: 'u' }, data: { a: 'Yg==' } });
  const untouched = JSON.stringify(plan);
  const render = () => JSON.stringify(finishDriver({ plan, spec, namespace, find }));
  expect(render()).toMatch(/HTTP_PROXY.*stowage.dev\/secret-s/);
  expect(render()).toBe(render());
  expect(JSON.stringify(plan)).toBe(untouched);
});

it('rolls only the controller service on its own Secrets', () => {
  const plan = {
    ...planOf([workload('DaemonSet'), workload('Deployment')]),
    rollControllerOn: ['s'],
  };
  const find = ({ name }) => ({ metadata: { name, uid: 'u' } });
  const hashes = finishDriver({ plan, spec: {}, namespace, find }).map(({ object }) =>
    Object.keys(object.spec.template.metadata?.annotations ?? {}),
  );
  expect(hashes).toEqual([[], ['stowage.dev/secret-s']]);
});

it('keeps the hash of a lost Secret, also on a workload in another namespace', () => {
  const elsewhere = { ...workload('DaemonSet'), metadata: { name: 'a', namespace: 'other' } };
  const inputs = { plan: planOf([elsewhere]), spec: { rollOn: { secrets: ['s'] } }, namespace };
  const find = ({ name }) => ({ metadata: { namespace, name, uid: 'u' } });
  const [{ object }] = finishDriver({ ...inputs, find });
  expect(object.spec.template.metadata.annotations).toBeDefined();
  expect(finishDriver({ ...inputs, liveOf: () => object })[0].object).toEqual(object);
});

it('names the settings that nothing uses', () => {
  const spec = {
    proxy: {},
    trustedCA: { configMap: 'ca' },
    rollOn: {},
    logLevel: 'Debug',
    storageClassState: 'Removed',
    values: { USED: 'a', SPARE: 'b' },
  };
  const plan = planOf(
    [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: '${USED}' } }],
    spec,
  );
  expect(ignoredSettings({ plan, spec, namespace }).join(' ')).toBe(
    'logLevel proxy rollOn storageClassState trustedCA values.SPARE',
  );
});

it.each([
  ['a comment', '# ${X} at ${LOG_LEVEL}', ['values.X', 'logLevel']],
  ['a comment after a value', 'data: {a: b} # ${X} at ${LOG_LEVEL}', ['values.X', 'logLevel']],
  ['a comment of a script', 'data:\n  run.sh: |\n    # ${X} at ${LOG_LEVEL}', []],
  ['a key, and an escaped value', 'data: {"${X}": "\\x24{LOG_LEVEL}"}', []],
])('counts a value as used only where it is filled in: %s', (_, text, ignored) => {
  const content = `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n${text}`;
  const spec = { logLevel: 'Debug', values: { X: 'x' } };
  const plan = planStorageDriver({ spec, namespace, sources: [{ name: 'f', content }] });
  expect(plan.ignored).toEqual(ignored);
});

it.each([
  [['r.example:5000/disk:v1.2'], 'v1.2'],
  [['r.example:5000/disk'], 'latest'],
  [['disk:v1@sha256:0123456789abcdef'], 'v1'],
  [['disk@sha256:0123456789abcdef'], 'sha256:0123456789ab'],
  [['r/csi-node-driver-registrar:v2', 'r/disk:v3'], 'v3'],
])('takes the version from %j', (images, version) => {
  const containers = images.map((image, at) => ({ name: `c${at}`, image }));
  expect(driverVersionOf(planOf([workload('DaemonSet', { containers })]))).toBe(version);
});

it('finds what pods need, and not what is optional', () => {
  const env = [{ valueFrom: { secretKeyRef: { name: 'key' } } }, { valueFrom: null }];
  const envFrom = [
    { configMapRef: { name: 'all' } },
    { secretRef: { name: 'no', optional: true } },
  ];
  const volumes = [
    { secret: { secretName: 'mounted' } },
    { configMap: { name: 'no', optional: true }, secret: null },
    { projected: { sources: [{ configMap: { name: 'projected' } }] } },
  ];
  const pod = { serviceAccountName: 'sa', volumes, initContainers: [{ env, envFrom }] };
  const [{ object }] = planOf([workload('Deployment', pod)]).documents;
  expect(referencesOf(object).map(titleOfReference)).toEqual([
    'ServiceAccount n/sa',
    'Secret n/mounted',
    'ConfigMap n/projected',
    'Secret n/key',
    'ConfigMap n/all',
  ]);
});
