import type { JSX } from 'preact';
import { formatQuantity } from '../../src/kube/quantity.js';
import type { Resize } from '../../src/ui/protocol.js';
import { quantityText, timeText, type Tone } from '../format.js';
import { Badge } from '../parts/marks.js';

const OUTCOMES: Record<Resize['outcome'], [text: string, tone: Tone]> = {
  Done: ['Done', 'plain'],
  Open: ['Not done yet', 'busy'],
  Refused: ['Refused', 'bad'],
  Dropped: ['Refused or withdrawn', 'warn'],
};

export function Resizes({ resizes }: { resizes: readonly Resize[] }): JSX.Element | null {
  if (resizes.length === 0) return null;
  /** Exact, if rounding would make two sizes look alike. */
  const targetText = (bytes: number): string =>
    resizes.some(
      ({ toBytes }) => toBytes !== bytes && quantityText(toBytes) === quantityText(bytes),
    )
      ? formatQuantity(BigInt(bytes))
      : quantityText(bytes);
  return (
    <section>
      <h3>Resizes</h3>
      <ul id="resizes">
        {resizes.toReversed().map(({ atMs, isUndated, toBytes, isAutomatic, outcome }) => (
          <li key={`${atMs} ${toBytes}`} class="heading">
            <span>
              <b>To {targetText(toBytes)}</b>{' '}
              <span class="quiet">
                {isAutomatic ? 'by growth' : 'by hand'}, {isUndated && 'after '}
                {timeText(atMs)}
              </span>
            </span>
            <Badge tone={OUTCOMES[outcome][1]}>{OUTCOMES[outcome][0]}</Badge>
          </li>
        ))}
      </ul>
    </section>
  );
}
