import { expect, test } from 'vitest';
import { fromKubectlArgs } from './kubectl-plugin.js';

test.each([
  ['explain pod/a -n shop', 'explain pod/a -n shop'],
  ['-n shop explain pod/a', 'explain pod/a -n shop'],
  ['-nshop status', 'status -nshop'],
  ['status -n=shop -o=json', 'status -ojson -nshop'],
  ['--context=a rollout --kubeconfig b status c', 'rollout status c --context=a --kubeconfig b'],
  ['-n ops install -- -n x', 'install -n ops -- -n x'],
  ['status -n', 'status -n'],
  ['install -n -- x', 'install -n -- x'],
  ['render --nodes 1', 'render --nodes 1'],
])('%s is read as %s', (given, expected) => {
  expect(fromKubectlArgs(given.split(' ')).join(' ')).toBe(expected);
});
