import type { JSX } from 'preact';
import type { VolumeView } from '../../src/inspect/views.js';
import { CLAIM } from '../address.js';
import { fillTone, percentFull, quantityText, spanText } from '../format.js';
import { followRowLink } from '../list/controls.js';
import type { Row } from '../list/steady.js';
import { SubjectLink } from '../parts/link.js';
import { Badge, Bar } from '../parts/marks.js';
import { secondsLeft } from './query.js';
import { standingOf, whyNoFigures } from './standing.js';

export function VolumeRow({ row }: { row: Row<VolumeView> }): JSX.Element {
  const { value: volume, isGone } = row;
  const { namespace, name, storageClass, capacityBytes, sizeBytes } = volume;
  const { text, tone } = isGone
    ? ({ text: 'Deleted', tone: 'plain' } as const)
    : standingOf(volume);
  const percent = percentFull(volume);
  const left = fullInText(volume);
  return (
    <tr class={isGone ? 'gone' : ''} onClick={followRowLink}>
      <td class="col-claim">
        <SubjectLink class="row-link" subject={{ kind: CLAIM, namespace, name }} />
      </td>
      <td class="col-class quiet">{storageClass}</td>
      <td class="col-used">
        {sizeBytes === undefined ? (
          <span class="quiet">{whyNoFigures(volume)[0]}</span>
        ) : (
          <span class="meter">
            <Bar percent={percent} tone={fillTone(percent)} />
            <span>{percent}%</span>
          </span>
        )}
      </td>
      <td class="col-capacity">{capacityBytes > 0 && quantityText(capacityBytes)}</td>
      <td class={left === 'now' ? 'col-full now' : 'col-full'}>{left}</td>
      <td class="col-state">
        <Badge tone={tone}>{text}</Badge>
      </td>
    </tr>
  );
}

export function fullInText(volume: VolumeView): string | undefined {
  const seconds = secondsLeft(volume);
  if (seconds === undefined) return undefined;
  return seconds === 0 ? 'now' : spanText(seconds);
}
