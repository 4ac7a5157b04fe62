import { groupBy } from '../../base/groups.js';
import { shellWord } from '../../base/text.js';
import { wordFor } from '../../inspect/chain/subjects.js';
import { concernsOf } from '../../inspect/concerns.js';
import { percentFull, quantityText, sizeText } from '../../inspect/figures.js';
import { batchText, phaseText, warningsIn } from '../../inspect/rollout/view.js';
import type { DriverView, Overview, TroubleView, VolumeView } from '../../inspect/views.js';
import { keyOf } from '../../kube/object.js';
import { programWords } from '../invocation.js';
import { moveRows } from './moves.js';
import type { Row, Section } from './text.js';

const HINTS_SHOWN = 5;
/** One cause, such as an operator that is down, may give thousands of claims the same reason. */
const SHOWN_OF_A_REASON = 20;

export interface Scope {
  /** Of the claims. `undefined` is all. */
  readonly namespace: string | undefined;
  /** How many of the fullest volumes to show. */
  readonly top: number;
  /** Added to suggested commands, so that they reach the same cluster. */
  readonly clusterWords?: readonly string[];
}

export function needsAction(overview: Overview): boolean {
  return concernsOf(overview).length > 0;
}

function isHeldUp({ state }: VolumeView): boolean {
  return state === 'Stuck' || state === 'Blocked';
}

/** What `stowage status` shows, in order. Pure. */
export function sectionsOf(
  overview: Overview,
  { namespace, top, clusterWords = [] }: Scope,
): Section[] {
  const { drivers, replicas, growth, volumes, moves = [], troubles, gaps } = overview;
  const where = namespace === undefined ? '' : ` in ${namespace}`;
  const none = gaps.length > 0 ? 'None seen.' : 'None.';
  const resizing = volumes
    .filter((volume) => volume.requestBytes > volume.capacityBytes && volume.phase === 'Bound')
    .sort(byUrgency);
  const fullest = volumes
    .filter(({ sizeBytes }) => sizeBytes)
    .sort((a, b) => fillOf(b) - fillOf(a) || byName(a, b));
  const hints = [
    ...drivers.filter((driver) => driver.needsAction).map(({ kind, ...ref }) => hint(kind, ref)),
    ...troubles.slice(0, HINTS_SHOWN).map((it) => hint(wordFor(it.kind), it)),
  ];
  return [
    {
      title: `Needs action${where}`,
      header: ['OBJECT', 'REASON', 'SUMMARY'],
      rows: groupBy(troubles, ({ kind, reason }) => `${kind} ${reason}`).flatMap(troubleRows),
    },
    {
      title: 'Drivers',
      header: ['NAME', 'HEALTH', 'VERSION', 'PODS', 'MESSAGE'],
      rows: drivers.map(driverRow),
      empty: none,
    },
    {
      title: 'Staged rollouts',
      header: ['NAME', 'PHASE', 'PROGRESS', 'BATCH', 'WARNING'],
      rows: drivers.flatMap(stageRow),
    },
    {
      title: 'Rollouts',
      header: ['WORKLOAD', 'UPDATED', 'AVAILABLE'],
      rows: drivers
        .flatMap(({ workloads }) => workloads)
        .filter(({ desired, updated, available }) => Math.min(updated, available) < desired)
        .map(({ kind, desired, updated, available, ...ref }) => ({
          cells: [`${kind} ${keyOf(ref)}`, `${updated}/${desired}`, `${available}/${desired}`],
        })),
    },
    {
      title: 'Replicas',
      header: ['IDENTITY', 'NAMESPACE', 'STATE', 'LEADS'],
      rows: replicas.map(({ identity, namespace, isLive, leads }) => ({
        cells: [identity, namespace, isLive ? 'Live' : 'Silent', leads.join(', ') || '-'],
        colour: isLive ? undefined : 'red',
      })),
      empty: none,
    },
    {
      title: 'Growth',
      rows: [
        ...(growth?.problems ?? []).map(({ reason, message }): Row => {
          return { cells: [reason, message], colour: 'red', isWhole: true };
        }),
        ...(growth?.warnings ?? []).map(({ reason, message }): Row => {
          return { cells: [reason, message], colour: 'yellow', isWhole: true };
        }),
        ...(growth?.notes ?? []).map(({ reason, message }) => ({ cells: [reason, message] })),
      ],
    },
    {
      title: `Resizes${where}`,
      header: ['CLAIM', 'STATE', 'CAPACITY', 'REQUEST', 'SINCE', 'REASON'],
      rows: resizing.map(resizeRow),
      empty: none,
    },
    {
      title: `Moves${where}`,
      header: ['MOVE', 'CLAIM', 'FROM', 'TO', 'PHASE', 'PROGRESS', 'HELD SINCE', 'KEPT UNTIL'],
      rows: moveRows(moves),
    },
    {
      title: `Changes of VolumeAttributesClass${where}`,
      header: ['CLAIM', 'STATE', 'FROM', 'TO', 'SINCE'],
      rows: volumes
        .filter((it) => it.attributesClassChange)
        .sort(byUrgency)
        .flatMap(classChangeRow),
    },
    {
      title: `Fullest volumes${where}`,
      header: ['CLAIM', 'FULL', 'USED', 'SIZE', 'LIMIT', 'POLICY'],
      rows: fullest.slice(0, top).map(usageRow),
      empty: volumes.length > 0 ? 'No claim has usage data.' : none,
    },
    {
      title: 'Could not read',
      rows: gaps.map(({ what, why }) => ({ cells: [what, why], colour: 'yellow' })),
    },
    {
      title: 'To learn why',
      rows: hints
        .slice(0, HINTS_SHOWN)
        .map((words) => ({ cells: [[...words, ...clusterWords].map(shellWord).join(' ')] })),
    },
  ];
}

function troubleRows(alike: readonly [TroubleView, ...TroubleView[]]): Row[] {
  const [{ kind, reason }] = alike;
  const rows = alike.slice(0, SHOWN_OF_A_REASON).map(troubleRow);
  const rest = `${alike.length - rows.length} more have this reason, and -o json lists them.`;
  const more: Row = { cells: [`${wordFor(kind)} …`, reason, rest], colour: 'dim' };
  return alike.length > rows.length ? [...rows, more] : rows;
}

function troubleRow(trouble: TroubleView): Row {
  const { kind, reason, severity, summary } = trouble;
  const colour = severity === 'Critical' ? 'red' : 'yellow';
  return { cells: [`${wordFor(kind)} ${keyOf(trouble)}`, reason, summary], colour };
}

function driverRow(driver: DriverView): Row {
  const { kind, health, version, workloads, message } = driver;
  const sum = (count: 'available' | 'desired'): number =>
    workloads.reduce((total, workload) => total + workload[count], 0);
  const pods = workloads.length > 0 ? `${sum('available')}/${sum('desired')}` : '-';
  const calm = health === 'Progressing' ? 'yellow' : undefined;
  return {
    cells: [`${kind} ${keyOf(driver)}`, health, version ?? '-', pods, message],
    colour: driver.needsAction ? 'red' : calm,
  };
}

/** None for a rollout that is over and has left nothing to say. */
function stageRow({ kind, rollout, needsAction, ...ref }: DriverView): Row[] {
  if (!rollout) return [];
  const warnings = warningsIn(rollout).join('; ');
  if (rollout.phase === 'Complete' && !rollout.isPaused && !warnings) return [];
  const stage = [phaseText(rollout), rollout.progress ?? '-', batchText(rollout) || '-'];
  const colour = needsAction ? 'red' : 'yellow';
  return [{ cells: [`${kind} ${keyOf(ref)}`, ...stage, warnings], colour }];
}

function resizeRow(volume: VolumeView): Row {
  const { state, capacityBytes, requestBytes, resizingSince = '-', reason } = volume;
  return {
    cells: [
      keyOf(volume),
      state,
      ...[capacityBytes, requestBytes].map(quantityText),
      resizingSince,
      reason,
    ],
    colour: isHeldUp(volume) ? 'red' : undefined,
  };
}

function classChangeRow(volume: VolumeView): Row[] {
  if (!volume.attributesClassChange) return [];
  const { phase, from = '-', to, since = '-' } = volume.attributesClassChange;
  const colour = isHeldUp(volume) ? 'red' : undefined;
  return [{ cells: [keyOf(volume), phase, from, to, since], colour }];
}

function usageRow(volume: VolumeView): Row {
  const { usedBytes, sizeBytes, limitBytes, policy = '-' } = volume;
  const percent = percentFull(volume);
  return {
    cells: [
      keyOf(volume),
      `${percent}%`,
      size(usedBytes),
      size(sizeBytes),
      size(limitBytes),
      policy,
    ],
    colour: percent >= 90 ? 'yellow' : undefined,
  };
}

function hint(kind: string, { name, namespace }: Pick<DriverView, 'name' | 'namespace'>): string[] {
  return [
    ...programWords(),
    'explain',
    `${kind.toLowerCase()}/${name}`,
    ...(namespace ? ['-n', namespace] : []),
  ];
}

function fillOf({ usedBytes = 0, sizeBytes = 1 }: VolumeView): number {
  return (100 * usedBytes) / sizeBytes;
}

function byUrgency(a: VolumeView, b: VolumeView): number {
  return Number(isHeldUp(b)) - Number(isHeldUp(a)) || byName(a, b);
}

function byName(a: VolumeView, b: VolumeView): number {
  return keyOf(a) < keyOf(b) ? -1 : 1;
}

function size(bytes: number | undefined): string {
  return bytes === undefined ? '-' : sizeText(bytes);
}
