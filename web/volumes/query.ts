import { worstFirst } from '../../src/inspect/chain/trouble.js';
import type { VolumeView } from '../../src/inspect/views.js';
import type { Address } from '../address.js';
import type { Keyed } from '../list/steady.js';
import { isInState, standingOf } from './standing.js';

/** A volume that fills within this time goes before fuller ones that do not. */
const SOON_S = 7 * 86_400;

type Order = (a: VolumeView, b: VolumeView) => number;
type Figure = (volume: VolumeView) => number | string | undefined;

const collator = new Intl.Collator('en', { numeric: true });

function shareOf({ usedBytes = 0, sizeBytes }: VolumeView): number | undefined {
  return sizeBytes ? usedBytes / sizeBytes : undefined;
}

/** A volume that is full has no trend, and no time left. */
export function secondsLeft(volume: VolumeView): number | undefined {
  return (shareOf(volume) ?? 0) >= 1 ? 0 : volume.secondsToFull;
}

const FIGURES = new Map<string, Figure>([
  ['claim', ({ namespace, name }) => `${namespace} ${name}`],
  ['class', ({ storageClass }) => storageClass],
  ['used', shareOf],
  ['capacity', ({ capacityBytes }) => capacityBytes || undefined],
  ['full', secondsLeft],
]);

const soon = (volume: VolumeView): number => Math.min(secondsLeft(volume) ?? SOON_S, SOON_S);

const byUrgency: Order = (a, b) =>
  worstFirst(a, b) || soon(a) - soon(b) || (shareOf(b) ?? -1) - (shareOf(a) ?? -1);

/** The column that `sort` names, or the default, which is the worst first. */
export function sortOf(sort: string): { column: string; isDescending: boolean } {
  const column = sort.replace(/^-/, '');
  const isKnown = FIGURES.has(column) || column === 'state';
  return { column: isKnown ? column : 'state', isDescending: isKnown && sort.startsWith('-') };
}

/** A volume without the figure comes last, in either direction. */
function orderOf(sort: string): Order {
  const { column, isDescending } = sortOf(sort);
  const sign = isDescending ? -1 : 1;
  const figureOf = FIGURES.get(column);
  if (!figureOf) return (a, b) => sign * byUrgency(a, b);
  return (a, b) => {
    const [x, y] = [figureOf(a), figureOf(b)];
    if (x === undefined || y === undefined)
      return Number(y !== undefined) - Number(x !== undefined);
    return sign * (typeof x === 'number' ? x - Number(y) : collator.compare(x, String(y)));
  };
}

/** The volumes that the address asks for, in its order. */
export function volumesFor(
  volumes: ReadonlyMap<string, VolumeView>,
  address: Omit<Address, 'tab' | 'open'>,
): Keyed<VolumeView>[] {
  const { search, namespace, class: className, policy, state, sort } = address;
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (key: string, it: VolumeView): boolean => {
    const text = [key, it.storageClass, it.policy, it.reason, it.state, standingOf(it).text]
      .join(' ')
      .toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const order = orderOf(sort);
  return [...volumes]
    .filter(
      ([key, it]) =>
        (!namespace || it.namespace === namespace) &&
        (!className || it.storageClass === className) &&
        (!policy || it.policy === policy) &&
        (!state || isInState(it, state)) &&
        (words.length === 0 || hasWords(key, it)),
    )
    .sort(([aKey, a], [bKey, b]) => order(a, b) || (aKey < bKey ? -1 : 1));
}
