import { expect } from 'vitest';
import { leases, parseQuantity } from '../../src/index.js';
import { etcdOf } from './etcd.js';
import { resourceOf } from './stage.js';

export const isDriver = ({ kind }) =>
  ['StorageDriver', 'EBSCSIDriver', 'Driver', 'TapeDriver'].includes(kind);

export const nameOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

/** Moves every time in the recording on, as if the release had stopped just now. A budget expires. */
function storedJustNow(release) {
  const [first, ...lines] = release.lines('stored.jsonl');
  const shiftMs = Math.floor((Date.now() - Date.parse(JSON.parse(first).stoppedAt)) / 1000) * 1000;
  const shift = (time) => new Date(Date.parse(`${time}Z`) + shiftMs).toISOString().slice(0, 19);
  return lines.map((line) => JSON.parse(line.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/g, shift)));
}

/**
 * Puts back what a release stored, and starts the stage's build on it. Resolves once that build
 * holds every Lease and has made a whole pass over every driver and claim.
 *
 * @returns The programs, and the objects as the API server gave them before the programs started.
 */
export async function takeOver(cluster, stage, release) {
  const { client } = stage;
  const entries = storedJustNow(release);
  await etcdOf(cluster.controlPlane).restore(entries);
  const read = (object) => client.find(resourceOf(object), object.metadata);
  const stored = await Promise.all(entries.map(({ object }) => read(object)));
  expect(stored.map((it) => it?.metadata.uid)).toEqual(entries.map((it) => it.object.metadata.uid));
  const ofKind = (kind) => stored.filter((it) => it.kind === kind);
  for (const { spec } of ofKind('PersistentVolume')) {
    stage.driver.createVolume(spec.csi.volumeHandle, parseQuantity(spec.capacity.storage));
  }

  // Spelling out a default changes only the generation, which the status reports after a pass.
  const drivers = stored.filter(isDriver);
  for (const driver of drivers) {
    const spec =
      driver.kind === 'Driver' ? { attachRequired: true } : { managementState: 'Managed' };
    Object.assign(driver, await client.patch(resourceOf(driver), driver.metadata, { spec }));
  }
  await stage.startNode();
  await stage.fill('spent');
  const operators = stage.startOperators();

  const stillHeld = async () => {
    const holders = ofKind('Lease').map(({ spec }) => spec.holderIdentity);
    const { items } = await client.list(leases, { namespace: 'stowage' });
    return items.filter(({ spec }) => holders.includes(spec.holderIdentity)).map(nameOf);
  };
  await expect.poll(stillHeld, { message: "the release's Leases", interval: 200 }).toEqual([]);
  const isBehind = ({ metadata, status }) =>
    (status.observedGeneration ?? status.conditions[0].observedGeneration) !== metadata.generation;
  const behind = async () => (await Promise.all(drivers.map(read))).filter(isBehind).map(nameOf);
  await expect.poll(behind, { message: 'drivers without a pass', interval: 200 }).toEqual([]);

  // `spent` was full first, so it has been judged by the time that these have grown.
  for (const [name, size] of [
    ['half', '15Gi'],
    ['fresh', '12Gi'],
  ]) {
    await stage.fill(name);
    const capacity = async () => (await stage.claim(name)).status.capacity.storage;
    await expect.poll(capacity, { message: `the size of ${name}` }).toBe(size);
  }
  return { operators, stored, read };
}
