import { expect, test } from 'vitest';
import { gateOf, saveObjects } from './gate.js';

const metadata = { name: 'x' };
const template = (image, annotations = {}) => ({
  metadata: { annotations },
  spec: { containers: [{ image }] },
});
const versions = {
  DaemonSet: (it) => ({ spec: { template: template(it) } }),
  Deployment: (it) => ({ spec: { template: template(it) } }),
  ConfigMap: (it) => ({ data: { it } }),
  Role: (it) => ({ rules: [{ resources: [it] }] }),
  RoleBinding: (it) => ({ roleRef: { name: 'x' }, subjects: [{ name: it }] }),
  StorageClass: (it) => ({ parameters: { it } }),
};
const object = (kind, version) => ({ kind, metadata, ...versions[kind](version) });

/** The versions that are written, for each kind above. */
function written(phase, { isLive = true, isSaved = true } = {}) {
  return Object.keys(versions).map((kind) => {
    const old = object(kind, 'old');
    const gate = gateOf(phase, saveObjects(isSaved ? [old] : []));
    const admitted = gate.admit(object(kind, 'new'), isLive ? old : undefined);
    return admitted
      ? JSON.stringify(admitted)
          .match(/\b(old|new)\b/g)
          .join('+')
      : 'held';
  });
}

test.for([
  ['Pending', {}, 'held held held held held held'],
  ['Canary', {}, 'new held new new+old new+old held'],
  ['Controller', {}, 'new new new new+old new+old new'],
  ['Batches', {}, 'new new new new+old new+old new'],
  ['Complete', {}, 'new new new new new new'],
  ['RollingBack', {}, 'old old old old old held'],
  ['RolledBack', {}, 'old old old old old held'],
  ['Halted', {}, 'held held held held held held'],
  ['Pending', { isLive: false }, 'old old old old old new'],
  ['Canary', { isLive: false }, 'new old new new+old new+old new'],
  ['RolledBack', { isLive: false, isSaved: false }, 'held held new new new new'],
])('%s, with %j, admits: %s', ([phase, options, expected]) => {
  expect(written(phase, options).join(' ')).toBe(expected);
});

test('a rollback neither scales the controller nor takes over the mark of kubectl rollout restart', () => {
  const restarted = template('old', { 'kubectl.kubernetes.io/restartedAt': 'noon' });
  const live = { kind: 'Deployment', metadata, spec: { replicas: 5, template: restarted } };
  const { spec } = gateOf('RolledBack', saveObjects([live])).admit(
    object('Deployment', 'new'),
    live,
  );
  expect(spec.replicas).toBeUndefined();
  expect(spec.template.metadata.annotations ?? {}).toEqual({});
});

test('a new default class waits for the end', () => {
  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  const storageClass = { kind: 'StorageClass', metadata: { name: 'x', annotations } };
  expect(['Batches', 'Complete'].map((it) => gateOf(it, {}).admit(storageClass))).toEqual([
    undefined,
    storageClass,
  ]);
});
