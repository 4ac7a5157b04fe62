import type { JSX } from 'preact';
import type { VolumeView } from '../../src/inspect/views.js';
import type { SubjectDetail } from '../../src/ui/protocol.js';
import { percentFull, quantityText, sizeText } from '../format.js';
import { fullInText } from '../volumes/row.js';
import { whyNoFigures } from '../volumes/standing.js';
import { Chart } from './chart.js';
import { joined } from './series.js';

interface Props {
  readonly volume: VolumeView;
  readonly record: SubjectDetail['volume'];
}

/** The figures are the row's own, so the two never differ. */
export function Usage({ volume, record }: Props): JSX.Element {
  const { usedBytes, sizeBytes, capacityBytes, requestBytes, limitBytes, inodes } = volume;
  const { history = [], past } = record ?? {};
  const points = joined(past?.state === 'Found' ? (past.value ?? []) : [], history);
  const isMeasured = usedBytes !== undefined && sizeBytes !== undefined;
  const figures = Object.entries({
    Used: isMeasured && `${percentFull(volume)}%`,
    Inodes: inodes && `${percentFull({ usedBytes: volume.inodesUsed, sizeBytes: inodes })}%`,
    Capacity: capacityBytes && quantityText(capacityBytes),
    Request: requestBytes > capacityBytes && quantityText(requestBytes),
    Limit: limitBytes && sizeText(limitBytes),
    'Full in': fullInText(volume),
  }).filter(([, figure]) => figure);
  return (
    <section id="usage">
      <h3>Usage</h3>
      <dl class="figures">
        {figures.map(([title, figure]) => (
          <div key={title}>
            <dt>{title}</dt>
            <dd>{figure}</dd>
          </div>
        ))}
      </dl>
      {isMeasured ? (
        <p class="quiet">
          {sizeText(usedBytes)} used of a file system of {sizeText(sizeBytes)}.
        </p>
      ) : (
        <p>
          {whyNoFigures(volume)[1]}
          {points.length > 1 && ' The chart ends at its last measurement.'}
        </p>
      )}
      {points.length > 1 && <Chart points={points} />}
      {(isMeasured || points.length > 1) && (
        <p class="quiet small">{sourceText(record, points.length)}</p>
      )}
    </section>
  );
}

function sourceText(record: Props['record'], points: number): string {
  const { past } = record ?? {};
  const since =
    points > 1 ? 'Since stowage ui started.' : 'The chart starts with the second measurement.';
  if (!past) return `${since} With --prometheus-url it goes back a week.`;
  if (past.state === 'Loading') return 'Loading the earlier history…';
  if (past.state === 'Failed') return `The earlier history could not be read: ${past.why}`;
  return past.value?.length
    ? 'The history goes back a week, or to the claim’s creation.'
    : `${since} Prometheus has no earlier history of this claim.`;
}
