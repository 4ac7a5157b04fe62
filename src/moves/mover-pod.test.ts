import { expect, test } from 'vitest';
import type { MoverTask } from '../mover/contract.js';
import type { MoverSettings } from './kind.js';
import { moverPodOf } from './mover-pod.js';

const move = { metadata: { namespace: 'shop', name: 'move' }, spec: { claimName: 'data' } };
const specOf = (task: MoverTask, more: Partial<MoverSettings>) => {
  const settings = { canCopyLive: true, ...more };
  return moverPodOf(move, { task, image: 'mover', settings, mountsSource: true }).spec;
};
const user = { runAsUser: 999, fsGroup: 2000 };

test.for([
  { task: 'finish', settings: {}, mounts: ['source'], entries: ['source'] },
  { task: 'finish', settings: { user }, mounts: ['source'], entries: ['source'] },
  { task: 'verify', settings: {}, mounts: ['target', 'source'], entries: ['source'] },
  {
    task: 'verify',
    settings: { user },
    mounts: ['target', 'source'],
    entries: ['target', 'source'],
  },
] as const)('what is read-only in $task with $settings', ({ task, settings, mounts, entries }) => {
  const { containers = [], volumes = [] } = specOf(task, settings) ?? {};
  const readOnlyMounts = containers[0]?.volumeMounts?.filter((it) => it.readOnly);
  const readOnlyEntries = volumes.filter((it) => it.persistentVolumeClaim?.readOnly);
  expect(readOnlyMounts?.map(({ name }) => name)).toEqual(mounts);
  expect(readOnlyEntries.map(({ name }) => name)).toEqual(entries);
});

test('only another user than root has an fsGroup, which kubelet applies once', () => {
  expect(specOf('copy', {})?.securityContext).not.toHaveProperty('fsGroup');
  expect(specOf('copy', { user })?.securityContext).toMatchObject({
    ...user,
    fsGroupChangePolicy: 'OnRootMismatch',
  });
});

test('it takes what lets the workload run where it does', () => {
  const shared = { tolerations: [{ operator: 'Exists' }], imagePullSecrets: [{ name: 'pull' }] };
  const seLinuxOptions = { level: 's0:c1,c2' };
  expect(specOf('copy', { ...shared, seLinuxOptions })).toMatchObject({
    ...shared,
    securityContext: { seLinuxOptions },
  });
});
