import { groupBy } from '../../base/groups.js';
import { merged } from '../../base/merged.js';
import { nearest } from '../../base/text.js';
import { classNameOf } from '../../claims/claim.js';
import { GIBIBYTE } from '../../growth/policy/amount.js';
import type { SeenKinds } from '../chain/snapshot.js';
import type { Gap } from '../collection.js';
import type { Waste } from './find.js';
import type { WasteReport, WasteTotal, WasteView } from './views.js';

/** For one GiB and one month, by class. */
export type Prices = ReadonlyMap<string, number>;

/** Stands for the class of a volume that has none. No class can have this name. */
export const NO_CLASS = '-';

export function reportOf(
  waste: Waste,
  prices: Prices,
  seen: SeenKinds,
  gaps: readonly Gap[],
): WasteReport {
  const costOf = (finding: WasteView): number | undefined => {
    const price = finding.bytes === 0 ? 0 : prices.get(classOf(finding));
    return price === undefined ? undefined : (price * finding.bytes) / Number(GIBIBYTE);
  };
  const totalOf = (findings: readonly WasteView[]): WasteTotal => ({
    findings: findings.length,
    bytes: sumOf(findings, ({ bytes }) => bytes),
    ...(prices.size > 0 && {
      costPerMonth: rounded(sumOf(findings, (it) => costOf(it) ?? 0)),
      unpricedBytes: sumOf(findings, (it) => (costOf(it) === undefined ? it.bytes : 0)),
    }),
  });
  const withCost = (finding: WasteView): WasteView => {
    const cost = costOf(finding);
    return cost === undefined ? finding : merged(finding, { costPerMonth: rounded(cost) });
  };
  const { findings, unchecked } = waste;
  const byReason = groupBy(findings, ({ reason }) => reason);
  const unpriced = new Set(findings.filter((it) => costOf(it) === undefined).map(classOf));
  return {
    findings: prices.size > 0 ? findings.map(withCost) : findings,
    total: totalOf(findings),
    totalsByReason: Object.fromEntries(byReason.map((it) => [it[0].reason, totalOf(it)])),
    unchecked,
    warnings: prices.size > 0 ? [...strayPrices(prices, seen), ...[...unpriced].map(noPrice)] : [],
    gaps,
  };
}

export function classOf({ storageClass = '' }: WasteView): string {
  return storageClass || NO_CLASS;
}

function noPrice(name: string): string {
  const which = name === NO_CLASS ? 'Volumes without a class have' : `The class ${name} has`;
  return `${which} no price, so the cost is incomplete; give --price ${name}=PER_GIB_MONTH.`;
}

/** A volume may name a class that no longer exists, or never did. */
function strayPrices(prices: Prices, { classes, volumes, claims }: SeenKinds): string[] {
  if (!classes.covers()) return [];
  const known = new Set([
    ...classes.list().map(({ metadata }) => metadata.name),
    ...volumes.list().flatMap(({ spec }) => spec?.storageClassName ?? []),
    ...claims.list().flatMap((claim) => classNameOf(claim) ?? []),
  ]);
  return [...prices.keys()]
    .filter((name) => name !== NO_CLASS && !known.has(name))
    .map((name) => {
      const near = nearest(name, known);
      return `--price names ${name}, but there is no such class${near ? `; did you mean ${near}?` : '.'}`;
    });
}

function sumOf(findings: readonly WasteView[], figureOf: (finding: WasteView) => number): number {
  return findings.reduce((sum, it) => sum + figureOf(it), 0);
}

/** Finer than cents, so that many small findings still add up. */
function rounded(cost: number): number {
  return Number(cost.toFixed(4));
}
