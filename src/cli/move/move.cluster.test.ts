import { expect, test } from 'vitest';
import { useMoveCluster } from '../../../test/support/moves.js';
import { startStowage } from '../../../test/support/programs.js';

const stage = useMoveCluster();
const { cluster } = stage;
const wordsOf = (namespace, line, kubeconfig = cluster.controlPlane.kubeconfig) => [
  'move',
  ...line.split(' '),
  ...['-n', namespace, '--kubeconfig', kubeconfig],
];
const start = (...words) => startStowage(wordsOf(...words));
const move = (...words) => start(...words).exited;

test('a claim is moved', async () => {
  const { namespace, disk } = await stage.createDatabase();
  const result = await move(namespace, 'pvc/data-db-0 --class fast --size 2Gi --yes');
  expect(result.code).toBe(0);
  expect((await disk()).words).toEqual(['a', 'b']);
});
