import { appendFileSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { diskEvents } from './check/disks.js';
import { storiesOf } from './check/history.js';
import { raisesIn } from './check/moments.js';
import { mebibytes } from './check/rest.js';
import { isBad, isStagedPlugin, isVolumeUser, versionOf } from './check/rollouts.js';

const MOST_SHOWN = 5;

/** Prints what the run did, so that a pass with nothing behind it would show, and the verdict. */
export function printReport({ verdict, record, tally }) {
  const { changes, calls, requests, footprints, exits } = record;
  const count = (items, test) => items.filter(test).length;
  const grown = [];
  for (const { object, claims, moment } of raisesIn(changes)) {
    const specs = moment.policiesOf(claims[0]).map(({ spec }) => spec);
    if (specs.length > 0) grown.push({ isClaim: object === claims[0], specs });
  }
  const under = (field) => count(grown, (it) => it.isClaim && it.specs.some((spec) => spec[field]));
  const newHolders = [...storiesOf(changes, 'Lease').values()].map((story) => {
    const holders = story.map(({ object }) => object.spec.holderIdentity).filter(Boolean);
    return count(holders, (holder, index) => index > 0 && holder !== holders[index - 1]);
  });
  const moves = [...storiesOf(changes, 'VolumeMove').values()].map((story) => story.at(-1).object);
  const onDisks = (type) => [...diskEvents(record, type)].length;
  console.table({
    faults: tally.faults ?? 0,
    'resizes finished under faults': tally.resizes ?? 0,
    'requests raised by a policy': under('limit'),
    'of them under a total': under('totalLimit'),
    'of them under a ceiling': under('ceiling'),
    'of them in a group': under('groupBy'),
    'owners raised': count(grown, ({ isClaim }) => !isClaim),
    'reports by the agents': count(changes, ({ object }) => object.kind === 'UsageReport'),
    'pods woken': count(
      requests,
      (it) => it.verb === 'patch' && it.resource === 'pods' && it.code === 200,
    ),
    'staged plugins replaced': count(changes, (it) => it.isDeleted && isStagedPlugin(it.object)),
    'of them bad': count(
      changes,
      (it) => it.isDeleted && isStagedPlugin(it.object) && isBad(versionOf(it.object)),
    ),
    'pods evicted': count(changes, (it) => it.isDeleted && isVolumeUser(it.object)),
    moves: moves.length,
    'of them cut over': onDisks('cutover'),
    'of them rolled back': onDisks('rollback'),
    'of them refused or given up': count(moves, ({ status }) => status?.failure),
    'old volumes deleted': onDisks('deletion'),
    'writes acknowledged': onDisks('write'),
    'requests refused by the quota': tally.refusedByQuota,
    'calls to the driver': calls.length,
    'of them failed': count(calls, ({ error }) => error),
    'of them quoting a Secret': count(calls, ({ quotedSecret }) => quotedSecret),
    'versions of ceph-csi-config': count(
      changes,
      (it) => it.object.metadata.name === 'ceph-csi-config',
    ),
    'changes of leader': newHolders.reduce((sum, it) => sum + it, 0),
    'processes ended': exits.length,
    'requests by Stowage': requests.length,
    'of them conflicts': count(requests, ({ code }) => code === 409),
    'of them deletions': count(requests, ({ verb }) => verb === 'delete'),
    'changes in the history': changes.length,
  });
  if (footprints.after) {
    const rows = footprints.after.map(({ replica, faults, liveBytes, sockets }, index) => {
      const before = footprints.before[index];
      const memory = `${mebibytes(before.liveBytes)} → ${mebibytes(liveBytes)}`;
      const open = `${before.sockets - before.idleSockets} → ${sockets}`;
      return [replica, { 'faults lived through': faults, 'live MiB': memory, sockets: open }];
    });
    console.table(Object.fromEntries(rows));
  }
  for (const [rule, breaches] of Object.entries(verdict)) {
    console.log(breaches.length === 0 ? `ok      ${rule}` : `FAILED  ${rule} (${breaches.length})`);
    for (const breach of breaches.slice(0, MOST_SHOWN)) console.log(`          ${breach}`);
  }
}

/** Writes all that the checker read to a new folder in `parent`, and returns its path. */
export function saveRecord({ changes, calls, requests, journal, outputs }, parent) {
  const folder = mkdtempSync(join(parent, 'stowage-chaos-record-'));
  const save = (file, lines) => {
    for (const line of lines) appendFileSync(join(folder, file), `${line}\n`);
  };
  for (const { source, lines } of outputs) save(source, lines);
  for (const [name, items] of Object.entries({ changes, calls, requests, journal })) {
    save(
      `${name}.jsonl`,
      items.map((item) => JSON.stringify(item)),
    );
  }
  return folder;
}
