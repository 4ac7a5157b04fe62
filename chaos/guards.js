import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Lines of the product that the checker must miss when they are gone. A guard may be in several files. */
export const guards = {
  'claim-version': {
    file: 'src/expansion/patches.ts',
    text: 'resourceVersion: metadata.resourceVersion, ',
    becomes: '',
  },
  'growth-limit': [
    {
      file: 'src/growth/plan/plan.ts',
      text: 'smaller(wantedBytes, rules.limitBytes)',
      becomes: 'wantedBytes',
    },
    {
      file: 'src/growth/plan/demand.ts',
      text: 'smaller(wantedBytes, larger(limitBytes, requestOf(facts.claim).bytes))',
      becomes: 'wantedBytes',
    },
  ],
  'growth-budget': {
    file: 'src/growth/plan/obstacles.ts',
    text: '!budget || nowMs >= freeAtMs',
    becomes: 'true',
  },
  total: {
    file: 'src/growth/caps/rooms.ts',
    text: 'totalLimitBytes - charges.totalOf(name)',
    becomes: 'totalLimitBytes',
  },
  reservation: {
    file: 'src/growth/caps/reserver.ts',
    text: 'this.#reservationsFor(cluster, grant);',
    becomes: 'new Map();',
  },
  ceiling: {
    file: 'src/growth/policy/match.ts',
    text: 'filter(({ spec }) => spec.ceiling)',
    becomes: 'filter(() => false)',
  },
  group: {
    file: 'src/growth/plan/groups.ts',
    text: 'namesakesOf(cluster, claim, policy?.spec.groupBy)',
    becomes: '[]',
  },
  'scale-down': {
    file: 'src/growth/plan/presence.ts',
    text: 'if (isLeftByScaleDown(claim, sets))',
    becomes: 'if (false)',
  },
  'owner-only': {
    file: 'src/growth/plan/grant.ts',
    text: "isAtRest && set?.writes !== 'Owner'",
    becomes: 'isAtRest',
  },
  'move-verification': {
    file: 'src/moves/plan/cutover.ts',
    text: "data ? 'Verifying' : 'Finishing'",
    becomes: "data ? 'Switching' : 'Finishing'",
  },
  'move-keep': {
    file: 'src/moves/plan/keep.ts',
    text: 'if (nowMs < untilMs)',
    becomes: 'if (false)',
  },
  'foreign-entries': {
    file: 'src/ceph/profiles/config-file.ts',
    text: '!changes.has(clusterID)) return text;',
    becomes: '!changes.has(clusterID)) return undefined;',
  },
  ownership: {
    file: 'src/drivers/sync/ownership.ts',
    text: 'claimed !== undefined && claimed !== keyOf(object)',
    becomes: 'false',
  },
  canary: {
    file: 'src/drivers/rollout/plan-node.ts',
    text: 'entry.wasHealthy && isForward(record.phase)',
    becomes: 'false',
  },
  drain: {
    file: 'src/drivers/rollout/plan-node.ts',
    text: 'left.length === 0 || areStuck',
    becomes: 'true',
  },
  'hidden-secrets': {
    file: 'src/expansion/csi-secrets.ts',
    text: "hidden.replaceAll(value, '[secret]')",
    becomes: 'hidden',
  },
  'needless-writes': {
    file: 'src/growth/blockage-recorder.ts',
    text: 'if (isRecorded(claim, blockage)) {',
    becomes: 'if (!blockage && isRecorded(claim, blockage)) {',
  },
  'resize-trial': {
    file: 'src/growth/plan/last-resize.ts',
    text: 'const isRecent = mayStillShow(facts, record, nowMs);',
    becomes: "return 'Kept'; const isRecent = false;",
  },
  'wake-once': {
    file: 'src/wake/plan.ts',
    text: 'entries.every((it) => recorded.includes(it)) ? undefined : entries.join()',
    becomes: 'entries.join()',
  },
  'rounded-volume': {
    file: 'src/growth/plan/plan.ts',
    text: 'volumeBytesOf(usage, stated)',
    becomes: 'capacityOf(claim).bytes',
  },
};

export const editsOf = (name) => [guards[name]].flat();

export function sourceAfter({ file, text, becomes }) {
  const parts = readFileSync(join(ROOT, file), 'utf8').split(text);
  if (parts.length !== 2) throw new Error(`${file} must hold this exactly once: ${text}`);
  return parts.join(becomes);
}

/** Bundles the programs from a copy of the source that lacks one guard, and returns their folder. */
export function bundleWithout(name, folder) {
  for (const part of ['src', 'web', 'tsconfig.json', 'package.json']) {
    cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  for (const edit of editsOf(name)) writeFileSync(join(folder, edit.file), sourceAfter(edit));
  execFileSync(process.execPath, [join(ROOT, 'scripts/bundle.js'), 'bin'], { cwd: folder });
  return join(folder, 'bin');
}
