// A policy's claims as text, for `diff` and `explain`. Each list is cut short.
import { indexBy } from '../../base/groups.js';
import { aligned, counted, printable, truncate } from '../../base/text.js';
import { readableBytes } from '../../claims/readable-size.js';
import type { GrowthDiff, GrowthRow, PlanSummary, PolicyDiff } from '../../inspect/policy/views.js';
import type { ClaimRef, PlanChange, PolicyView, Ruler } from '../../inspect/policy/views.js';
import type { Remark } from '../../inspect/views.js';
import { keyOf } from '../../kube/object.js';
import { parseQuantity } from '../../kube/quantity.js';
import { paint } from '../laptop.js';

const ROWS_SHOWN = 10;
const GROUPS_SHOWN = 8;
const NAMES_SHOWN = 4;
const LONGEST_CELL = 600;

type Planned = PolicyView['unmeasured'][number];

export function growthDiffLines({ policies, others, warnings, gaps }: GrowthDiff): string[] {
  const rows = others.map((it) => [keyOf(it), rulerText(it.follows), changeText(it)]);
  const blocks = [
    ...policies.map((policy) => [
      paint('bold', `GrowthPolicy ${printable(policy.name)} (${policy.change.toLowerCase()})`),
      ...indented([
        ...policy.warnings.map(warningLine),
        ...moveLines(policy),
        ...policyLines(policy, gaps.length > 0),
      ]),
    ]),
    section(`The plan changes for ${counted(others.length, 'other claim')}:`, table(rows)),
    policies.length + others.length === 0
      ? ['The ClaimOwners change no plan that could be seen.']
      : [],
    warnings.map(warningLine),
  ];
  return blocks
    .filter(({ length }) => length > 0)
    .flatMap((lines) => ['', ...lines])
    .slice(1);
}

/** The lines that `diff` ends with. */
export function growthSummary({ policies, others }: GrowthDiff): string[] {
  const lines = policies.map((policy) => {
    const { takesOver, givesUp, binds, releases, grows, recommends, blocked, unmeasured, total } =
      policy;
    const parts = [
      takesOver.length && `take over ${claims(takesOver)}`,
      givesUp.length && `give up ${claims(givesUp)}`,
      binds.length && `bind ${claims(binds)}`,
      releases.length && `release ${claims(releases)}`,
      grows.length && `grow ${claims(grows)} by ${size(total.added)}`,
      recommends.length && `recommend ${size(total.recommended)} for ${claims(recommends)}`,
      blocked.length && `block ${claims(blocked)}`,
      unmeasured.length && `${claims(unmeasured)} without a measurement`,
    ].filter((part) => typeof part === 'string');
    return parts.length > 0 ? `GrowthPolicy ${policy.name}: ${parts.join('; ')}` : [];
  });
  return [
    ...lines.flat(),
    ...(others.length > 0 ? [`change the plan of ${counted(others.length, 'other claim')}`] : []),
  ];
}

function moveLines({ takesOver, givesUp, binds, releases, replaces }: PolicyDiff): string[] {
  const byRuler = <T extends ClaimRef>(list: readonly T[], labelOf: (it: T) => string): string[] =>
    bounded(groupsOf(list, labelOf), ([label, group]) => [
      `${group.length} ${label}: ${namesOf(group)}`,
    ]);
  const under = ({ follows }: { follows: Ruler }): string => `under ${rulerText(follows)}`;
  return [
    ...section(
      `Would take over ${claims(takesOver)}:`,
      byRuler(takesOver, ({ from }) => `from ${rulerText(from)}`),
    ),
    ...section(
      `Would give up ${claims(givesUp)}:`,
      byRuler(givesUp, ({ to }) => `to ${rulerText(to)}`),
    ),
    ...section(`Would newly bind ${claims(binds)} as a ceiling:`, byRuler(binds, under)),
    ...section(`Would no longer bind ${claims(releases)}:`, byRuler(releases, under)),
    ...section(
      `Would change what is due for ${claims(replaces)}:`,
      table(replaces.map((it) => [keyOf(it), changeText(it)])),
    ),
  ];
}

export function policyLines(policy: PolicyView, hasGaps: boolean): string[] {
  const { grows, recommends, owners, blocked, unmeasured, passedOver, unchecked, total } = policy;
  const written = owners.filter(({ isRecommendation }) => !isRecommendation);
  const ownerTable = (rows: typeof owners): string[] =>
    table(
      rows.map((it) => [
        `${it.kind} ${keyOf(it)}`,
        it.field,
        `${it.from ?? '(not read)'} -> ${it.to}`,
      ]),
    );
  const rights = [...new Set(written.map(({ owner }) => owner))].join(', ');
  return [
    ...(policy.mode === 'Recommend'
      ? ['Its mode is Recommend, so it writes nothing on claims or their owners.']
      : []),
    ...section(`Would grow ${claims(grows)} now, by ${size(total.added)}:`, growthTable(grows)),
    ...section(
      `Would write ${counted(written.length, 'field')} of owners, given the right (--owners of stowage install) for ${rights}:`,
      ownerTable(written),
    ),
    ...section(
      `Would recommend ${size(total.recommended)} more for ${claims(recommends)}:`,
      growthTable(recommends),
    ),
    ...section(
      'Following that takes these sizes in their owners:',
      ownerTable(owners.filter((it) => it.isRecommendation)),
    ),
    ...(unchecked.length > 0
      ? [
          `A claim may get less, or nothing, since this command could not check ${unchecked.join(', or ')}.`,
        ]
      : []),
    ...(grows.length + recommends.length === 0 ? [nothingGrows(policy, hasGaps)] : []),
    ...section(`Would block ${claims(blocked)}:`, reasonLines(blocked)),
    ...section(
      `No measurement of ${claims(unmeasured)}, which may need to grow:`,
      reasonLines(unmeasured),
    ),
    ...section(`Passes over ${claims(passedOver)} for now:`, reasonLines(passedOver)),
    countLine(policy),
    ...bounded(policy.outranked, (it) => [
      `It also selects ${counted(it.claims, 'claim')} of the GrowthPolicy ${printable(it.policy)}, which goes first.`,
    ]),
    ...totalLines(policy),
  ];
}

function nothingGrows({ unmeasured }: PolicyView, hasGaps: boolean): string {
  if (hasGaps) return 'Whether anything would grow is unknown, since not all could be read.';
  return unmeasured.length > 0 ? 'No measured claim would grow now.' : 'Nothing would grow now.';
}

function countLine({ matched, withEnoughRoom, isCeiling, seesAllClaims }: PolicyView): string {
  const scope = isCeiling ? ', among all that it caps' : '';
  return `Claims that follow it: ${seesAllClaims ? '' : 'at least '}${matched}. With enough room${scope}: ${withEnoughRoom}.`;
}

function totalLines({
  total: { requested, added, recommended, limit },
  seesAllClaims,
}: PolicyView): string[] {
  if (requested === undefined)
    return ['The total is unknown, since a claim’s size cannot be read.'];
  const now = parseQuantity(requested);
  const [grown, followed] = [
    now + parseQuantity(added),
    now + parseQuantity(added) + parseQuantity(recommended),
  ];
  const parts = [
    `${seesAllClaims ? '' : 'at least '}${readableBytes(now)} now`,
    grown > now && `${readableBytes(grown)} after this growth`,
    followed > grown && `${readableBytes(followed)} if the recommendations are followed`,
    limit && `${now > parseQuantity(limit) ? 'already above its' : 'of a'} totalLimit of ${limit}`,
  ];
  return [`Total requested: ${parts.filter(Boolean).join(', ')}.`];
}

function growthTable(rows: readonly GrowthRow[]): string[] {
  return table(
    rows.map((it) => [
      keyOf(it),
      `${it.from} -> ${it.to}`,
      [
        it.message,
        it.isRaisedByOwner && 'raised by its operator',
        it.follows && `under ${rulerText(it.follows)}`,
      ]
        .filter(Boolean)
        .join('; '),
    ]),
  );
}

/** Claims with the same words share them. Every reason is counted, even if its words do not fit. */
function reasonLines(rows: readonly (Planned & { readonly isRecorded?: boolean })[]): string[] {
  return groupsOf(rows, ({ reason }) => reason).flatMap(([reason, ofReason]) => {
    const groups = groupsOf(
      ofReason,
      (it) => `${it.message}${it.isRecorded ? ' (As the operator recorded it.)' : ''}`,
    );
    const rest = groups.slice(3).flatMap(([, group]) => group);
    return [
      ...groups
        .slice(0, 3)
        .flatMap(([message, group]) => [
          `${printable(reason)}: ${namesOf(group)}`,
          `  ${paint('dim', truncate(printable(message), LONGEST_CELL))}`,
        ]),
      ...(rest.length > 0 ? [`${printable(reason)}, in other words: ${namesOf(rest)}`] : []),
    ];
  });
}

function groupsOf<T>(list: readonly T[], keyOfItem: (it: T) => string): [string, T[]][] {
  return [...indexBy(list, (it) => [keyOfItem(it)])];
}

function namesOf(refs: readonly ClaimRef[]): string {
  const names = refs
    .slice(0, NAMES_SHOWN)
    .map((it) => printable(keyOf(it)))
    .join(', ');
  return refs.length > NAMES_SHOWN ? `${names} ${more(refs.length - NAMES_SHOWN)}` : names;
}

function table(rows: readonly (readonly string[])[]): string[] {
  const shown = rows
    .slice(0, ROWS_SHOWN)
    .map((cells) => cells.map((it) => truncate(printable(it), LONGEST_CELL)));
  const lines = aligned(shown);
  return rows.length > ROWS_SHOWN ? [...lines, more(rows.length - ROWS_SHOWN)] : lines;
}

function bounded<T>(items: readonly T[], linesOf: (it: T) => string[]): string[] {
  const lines = items.slice(0, GROUPS_SHOWN).flatMap(linesOf);
  return items.length > GROUPS_SHOWN ? [...lines, more(items.length - GROUPS_SHOWN)] : lines;
}

function more(count: number): string {
  return `and ${count} more (-o json lists all)`;
}

function section(heading: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? [printable(heading), ...indented(lines)] : [];
}

function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function warningLine({ reason, message }: Remark): string {
  return paint('yellow', printable(`Warning (${reason}): ${message}`));
}

function rulerText(ruler: Ruler): string {
  if (ruler.kind === 'GrowthPolicy') return `the GrowthPolicy ${printable(ruler.name)}`;
  return ruler.kind === 'Annotations' ? 'annotations' : 'no policy';
}

function changeText({ before, after }: PlanChange): string {
  return `${planText(before)} -> ${planText(after)}`;
}

function planText({ action, reason, to = '' }: PlanSummary): string {
  if (action === 'grow') return `grows to ${to}`;
  if (action === 'recommend') return `recommended ${to}`;
  return action === 'block' ? `blocked (${reason})` : `stays (${reason})`;
}

function claims({ length }: readonly unknown[]): string {
  return counted(length, 'claim');
}

function size(quantity: string): string {
  return readableBytes(parseQuantity(quantity));
}
