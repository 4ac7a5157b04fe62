import { aligned, counted, printable } from '../../base/text.js';
import { sizeText } from '../../inspect/figures.js';
import { WASTE_REASONS } from '../../inspect/waste/views.js';
import type { WasteReport, WasteTotal, WasteView } from '../../inspect/waste/views.js';
import { headed, nextLines } from '../explain/text.js';
import { paint } from '../laptop.js';

const WORDS: Readonly<Record<string, string>> = {
  PersistentVolumeClaim: 'pvc',
  PersistentVolume: 'pv',
};

/**
 * Each finding, and then the totals, which are what stays on a terminal.
 *
 * @param scope Such as `in shop`.
 */
export function* textOf(report: WasteReport, scope: string): Generator<string> {
  for (const finding of report.findings) yield `${findingLines(finding).join('\n')}\n\n`;
  const { warnings, unchecked, gaps } = report;
  const blocks = [
    totalLines(report, printable(scope)),
    headed('Prices:', warnings.map(printable)),
    headed(
      'Not checked:',
      unchecked.map(({ message }) => paint('yellow', message)),
    ),
    headed(
      'Could not read:',
      gaps.map(({ what, why }) => `${printable(what)}: ${paint('dim', printable(why))}`),
    ),
  ];
  yield blocks.flatMap((lines) => (lines.length > 0 ? `${lines.join('\n')}\n` : [])).join('\n');
}

function findingLines(finding: WasteView): string[] {
  const { kind, namespace, name, reason, bytes, storageClass, costPerMonth } = finding;
  const title = `${WORDS[kind] ?? kind.toLowerCase()}/${name}${namespace ? ` in ${namespace}` : ''}`;
  const figures = [
    paint('yellow', reason),
    bytes > 0 && `${sizeText(bytes)}${storageClass ? ` of ${printable(storageClass)}` : ''}`,
    bytes > 0 && costPerMonth !== undefined && `${costPerMonth.toFixed(2)} a month`,
  ];
  const body = [
    ...[finding.summary, ...finding.evidence].map(printable),
    ...nextLines(finding.next),
  ];
  return [
    `${paint('bold', printable(title))}: ${figures.filter(Boolean).join(', ')}`,
    ...body.map((line) => `  ${line}`),
  ];
}

function totalLines({ total, totalsByReason, unchecked }: WasteReport, scope: string): string[] {
  if (total.findings === 0) {
    return unchecked.length > 0
      ? [`The search ${scope} is incomplete. What could be checked shows no waste.`]
      : [`No waste was found ${scope}.`];
  }
  const cellsOf = ({ findings, bytes, costPerMonth, unpricedBytes }: WasteTotal): string[] => [
    counted(findings, 'finding'),
    sizeText(bytes),
    costPerMonth === undefined ? '' : `${costPerMonth.toFixed(2)} a month`,
    unpricedBytes ? `and ${sizeText(unpricedBytes)} without a price` : '',
  ];
  const rows = WASTE_REASONS.flatMap((reason) => {
    const ofReason = totalsByReason[reason];
    return ofReason ? [[reason, ...cellsOf(ofReason)]] : [];
  });
  const heading = `Waste ${scope}${unchecked.length > 0 ? ', as far as it could be checked' : ''}:`;
  return headed(heading, aligned([...rows, ['Total', ...cellsOf(total)]]));
}
