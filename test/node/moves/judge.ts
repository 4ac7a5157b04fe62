// What must hold after any move, whatever has happened to it.
import { expect } from 'vitest';
import { namespaces, persistentVolumeClaims, persistentVolumes, pods } from '../../../src/index.js';
import { volumeMoves } from '../../../src/moves/resources.js';
import { CLAIM, POD, until } from './workload.js';

const SUMS = 'find . -type f ! -name ledger -exec cksum {} + | sort';

/** Runs a script in the volume, and notes what the files must hold from now on. */
export async function write(ledger, script) {
  ledger.sums = await ledger.onNode(`${script}\n${SUMS}`);
}

/** The workload has started `starts` times, and each time found all that it had acknowledged. */
export async function expectWhole(ledger, { starts, isRolledBack = false }) {
  const { namespace, runs } = ledger;
  await ledger.untilRun(starts);
  await ledger.untilReady();
  expect(runs, namespace).toHaveLength(starts);
  if (starts > 1) expect(runs[1].found, namespace).toBeGreaterThanOrEqual(runs[0].acknowledged);
  // The old volume is as it was at the cutover, and so nothing wrote to it after the last copy.
  if (isRolledBack) expect(runs[2].found, namespace).toBe(runs[1].found);
  const { acknowledged } = runs.at(-1);
  const lines = (await ledger.onNode('cat ledger')).trim().split('\n').map(Number);
  expect(lines.length, namespace).toBeGreaterThanOrEqual(acknowledged);
  expect(lines, namespace).toEqual(lines.map((_, index) => index + 1));
  expect(await ledger.onNode(SUMS), namespace).toBe(ledger.sums);
}

/** Only the workload's own pod, claim and volume are left, as if there had been no move. */
export function expectTidy({ client }, { namespace }) {
  const marksOf = ({ metadata }) =>
    Object.keys({ ...metadata.labels, ...metadata.annotations }).filter(
      (key) => key.includes('stowage.dev/') && key !== 'stowage.dev/moved-from',
    );
  const list = async (resource) => (await client.list(resource, { namespace })).items;
  return until(async () => {
    const { items } = await client.list(persistentVolumes);
    const volumes = items.filter(({ spec }) => spec.claimRef.namespace === namespace);
    const claims = await list(persistentVolumeClaims);
    const space = await client.get(namespaces, { name: namespace });
    expect({
      namespace,
      pods: (await list(pods)).map(({ metadata }) => metadata.name),
      claims: claims.map(({ metadata }) => metadata.name),
      policies: volumes.map(({ spec }) => spec.persistentVolumeReclaimPolicy),
      marks: [space, ...claims, ...volumes].flatMap(marksOf),
      finalizers: (await list(volumeMoves)).flatMap(({ metadata }) => metadata.finalizers ?? []),
    }).toEqual({
      ...{ namespace, pods: [POD], claims: [CLAIM] },
      ...{ policies: ['Delete'], marks: [], finalizers: [] },
    });
  });
}
