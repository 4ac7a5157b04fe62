import { aligned, counted } from '../../base/text.js';
import { readableBytes } from '../../claims/readable-size.js';
import type { Say } from '../../grow/narration.js';
import { ASSUMPTIONS, type Downtime } from '../../move/downtime.js';
import { changesSomething, type Job } from '../../move/job.js';
import type { Plan } from '../../move/plan.js';
import { findingLines, roughly, volumeText } from '../../move/words.js';
import { findingText } from '../../moves/check/finding.js';
import { keptClaimNameOf } from '../../moves/names.js';
import { isCutOver, phaseOfMove } from '../../moves/phases.js';
import { DEFAULT_KEEP_OLD_FOR } from '../../moves/plan/keep.js';
import { findCondition } from '../../runtime/conditions.js';

type Row = readonly [label: string, text: string];

const FATES: Readonly<Record<string, string>> = {
  Delete: 'deleted',
  Retain: 'released, since its reclaim policy is Retain',
};

export function tellPlan({ jobs, remarks, parallel }: Plan, say: Say, nowMs: number): void {
  for (const job of jobs) {
    const [title, ...rows] = blockOf(job, nowMs);
    say(`pvc/${job.claimName}: ${title}`);
    for (const line of aligned(rows)) say(`  ${line}`);
  }
  const count = jobs.filter(changesSomething).length;
  if (count > 1) {
    const pace =
      parallel > 1 ? `up to ${parallel} at once, but never two of one workload` : 'one at a time';
    say(`These ${count} go ${pace}. After a failure, no more are started.`);
  }
  if (jobs.some(({ downtime }) => downtime?.passes)) say(ASSUMPTIONS);
  for (const { kind, text } of remarks) say(text, kind === 'note' ? undefined : 'warning');
  const warned = jobs.map(({ claimName, warnings = [] }) => ({ claimName, findings: warnings }));
  for (const line of findingLines(warned)) say(line, 'warning');
}

/** `undefined` if the command only follows what is under way. */
export function questionOf({ jobs }: Plan): string | undefined {
  const changes = jobs.filter(changesSomething);
  const [first] = changes;
  if (!first) return undefined;
  const what = changes.length > 1 ? counted(changes.length, 'claim') : `pvc/${first.claimName}`;
  if (first.action === 'Create') return `Move ${what}?`;
  if (first.action === 'Cutover') return `Cut ${what} over now?`;
  return changes.some(({ move }) => isCutOver(move))
    ? `Roll ${what} back, and lose the writes since the cutover?`
    : `Abandon the move of ${what}?`;
}

function blockOf(job: Job, nowMs: number): [title: string, ...rows: Row[]] {
  const { action, move, terms = move.status } = job;
  const [from, to] = [volumeText(terms?.source), volumeText(terms?.target)];
  const { name } = move.metadata;
  switch (action) {
    case 'Settle':
      return [`already on ${move.status?.isRollback ? from : to}`];
    case 'Follow':
      return [`follow volumemove/${name} (${phaseOfMove(move)})`];
    case 'Create':
    case 'Cutover':
      return [
        `${action === 'Create' ? 'move' : 'cut over'} from ${from} to ${to}`,
        ...moveRows(job),
      ];
    case 'Rollback':
      return isCutOver(move)
        ? [`roll back from ${to} to ${from}`, ...rollbackRows(job, nowMs)]
        : [
            `abandon volumemove/${name}, which has not cut over`,
            ['Lost:', 'only the copy; the claim stays on its volume, with all its data'],
          ];
  }
}

function moveRows(job: Job): Row[] {
  const { action, move, dataBytes, replaces, reclaimPolicy = '' } = job;
  const fate = FATES[reclaimPolicy] ?? 'deleted, unless its reclaim policy is Retain';
  const { cutover, keepOldFor = DEFAULT_KEEP_OLD_FOR } = move.spec;
  const rows: Row[] = [
    [
      'Data:',
      dataBytes === undefined ? 'unknown until the move measures it' : readableBytes(dataBytes),
    ],
    ...outageRows(job),
    ['Old volume:', `kept for ${keepOldFor} after the cutover, and then ${fate}`],
  ];
  if (action === 'Create' && cutover === 'Manual') rows.push(['Cutover:', 'only with --cutover']);
  if (action === 'Cutover' && phaseOfMove(move) !== 'AwaitingCutover') {
    rows.push(['Cutover:', 'as soon as the live copy has ended']);
  }
  if (replaces) {
    rows.push(['Replaces:', `volumemove/${replaces.metadata.name} (${phaseOfMove(replaces)})`]);
  }
  return rows;
}

function rollbackRows(job: Job, nowMs: number): Row[] {
  const { status, spec } = job.move;
  const { conditions, rollbackFailure } = status ?? {};
  // Not `releasedAt`, which a rollback that has failed sets anew.
  const cutOverAt = findCondition(conditions, 'CutOver')?.lastTransitionTime ?? '';
  const kept = keptClaimNameOf({ ...job.move, status: { isRollback: true } });
  const age = roughly(nowMs - Date.parse(cutOverAt));
  const rows: Row[] = [
    ['Lost:', `all that was written since the cutover at ${cutOverAt}, ${age} ago`],
    [
      'New volume:',
      `keeps those writes as pvc/${kept} for ${spec.keepOldFor ?? DEFAULT_KEEP_OLD_FOR}; nothing is copied back`,
    ],
    ...outageRows(job),
  ];
  if (rollbackFailure) rows.push(['Last try:', findingText(rollbackFailure)]);
  return rows;
}

function outageRows({ pods, downtime }: Job): Row[] {
  if (pods.length === 0) {
    return [['Evicts:', 'nothing, since no pod uses it; a new pod waits during the cutover']];
  }
  return [
    ['Evicts:', pods.map(({ metadata }) => `pod/${metadata.name}`).join(', ')],
    ['Downtime:', downtime ? downtimeText(downtime) : 'unknown'],
  ];
}

function downtimeText({ totalMs, passes, isUpperBound }: Downtime): string {
  const cause = passes > 1 ? ', since nothing can be copied while the workload runs' : '';
  return isUpperBound
    ? `about ${roughly(totalMs)} for a full volume (its usage is unknown)${cause}`
    : `about ${roughly(totalMs)}${cause}`;
}
