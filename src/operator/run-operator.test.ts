import { expect, test } from 'vitest';
import { recordingLogger } from '../../test/support/cluster.js';
import { whenAborted } from '../base/signals.js';
import { Client } from '../kube/client.js';
import { ControllerGroupRunner } from './controller-group-runner.js';
import { runOperator } from './run-operator.js';
import { WarmCaches } from './warm-caches.js';

const context = () => ({
  client: new Client({ server: 'https://127.0.0.1:1', namespace: 'own' }),
  log: recordingLogger().log,
});

test('two groups may not elect on one Lease', async () => {
  const group = { controllers: [], leaderElection: true };
  const signal = AbortSignal.abort();
  await expect(
    runOperator({ ...context(), ...group, name: 'demo', groups: [group], signal }),
  ).rejects.toThrow(/two groups of controllers elect on the Lease own\/demo/);
});

test('strict validation is refused where it would have no effect', async () => {
  const options = { name: 'demo', controllers: [], signal: AbortSignal.abort() };
  await expect(
    runOperator({ ...context(), ...options, fieldValidation: 'Strict' }),
  ).rejects.toThrow(/give fieldValidation to that client/);
});

test('a stop does not wait for a group whose set-up ignores it', async () => {
  const stop = new AbortController();
  const groups = [() => new Promise(() => stop.abort())];
  await expect(
    runOperator({ ...context(), name: 'demo', controllers: [], groups, signal: stop.signal }),
  ).resolves.toBeUndefined();
});

test('a cache that a later term asks for is in before its work, and stays warm after', async () => {
  const asked = [];
  const caches = new WarmCaches({ all: () => asked });
  const end = new AbortController();
  const warming = caches.run(end.signal);
  const syncedAtWork = [];
  let term;
  const build = () => {
    const cache = {
      run: (signal) => whenAborted(signal).then(() => void (cache.synced = false)),
      whenSynced: async () => void (cache.synced = true),
    };
    asked.push(cache);
    return {
      run: async () => {
        syncedAtWork.push(cache.synced);
        term.abort();
      },
    };
  };
  const runner = new ControllerGroupRunner(
    [build],
    undefined,
    { ...context(), drainTimeoutMs: 1000 },
    caches,
  );
  await caches.fill(end.signal);
  for (term of [new AbortController(), new AbortController()]) await runner.run(term.signal);
  expect(syncedAtWork).toEqual([true, true]);
  expect(asked.map(({ synced }) => synced)).toEqual([true, true]);
  end.abort();
  await warming;
  expect(asked.map(({ synced }) => synced)).toEqual([false, false]);
});
