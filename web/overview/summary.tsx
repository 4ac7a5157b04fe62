import type { ComponentChildren, JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { Head } from '../../src/ui/protocol.js';
import { NO_FILTERS, type Address } from '../address.js';
import { counted, countText, fillTone, percentFull, sizeText } from '../format.js';
import { useKeptWhileSelected } from '../list/use-steady.js';
import type { Model } from '../live/model.js';
import { Link } from '../parts/link.js';
import { Bar } from '../parts/marks.js';
import { showTabs } from '../tabs.js';

const UNKNOWN = 'Unknown';

export function Summary(props: { model: Model; head: Head }): JSX.Element {
  const ref = useRef<HTMLElement>(null);
  const { model, head } = useKeptWhileSelected(props, ref);
  const { totals, gapsOf, uncheckedWaste } = head;
  const { volumes, waste } = model;
  const isUnread = volumes.size === 0 && gapsOf.claims.length > 0;
  const isWastePartial = uncheckedWaste.length > 0;
  const percent = percentFull(totals);
  return (
    <section ref={ref} class="summary" aria-label="Summary">
      <Tile
        title="Capacity"
        figure={isUnread ? UNKNOWN : sizeText(totals.capacityBytes)}
        to={{ tab: 'volumes', ...NO_FILTERS, sort: '-capacity' }}
      >
        {isUnread ? 'claims could not be read' : `in ${counted(volumes.size, 'claim')}`}
      </Tile>
      <Tile
        title="Used"
        figure={totals.measured > 0 ? sizeText(totals.usedBytes) : UNKNOWN}
        to={{ tab: 'volumes', ...NO_FILTERS, sort: '-used' }}
        aside={totals.measured > 0 && <Bar percent={percent} tone={fillTone(percent)} />}
      >
        {totals.measured > 0
          ? `${percent}% of ${sizeText(totals.sizeBytes)} measured`
          : 'no volume is measured'}
      </Tile>
      <Tile
        title="Waste"
        figure={waste.size > 0 ? sizeText(totals.wasteBytes) : isWastePartial ? UNKNOWN : 'None'}
        to={{ tab: 'waste' }}
      >
        {counted(waste.size, 'finding')}
        {isWastePartial && ', at least'}
      </Tile>
      <DriversTile head={head} />
    </section>
  );
}

function DriversTile({ head: { drivers, gapsOf } }: { head: Head }): JSX.Element {
  const troubled = drivers.filter(({ needsAction }) => needsAction).length;
  const moving = drivers.filter(({ health }) => health === 'Progressing').length;
  const available = drivers.filter(({ health }) => health === 'Available').length;
  const isPartial = gapsOf.drivers.length > 0;
  const note = [
    troubled > 0 && `${counted(troubled, 'needs', 'need')} action`,
    moving > 0 && `${moving} rolling out`,
    isPartial && 'not all could be read',
    available > 0 && `${available} available`,
  ].find(Boolean);
  const figure = isPartial && drivers.length === 0 ? UNKNOWN : countText(drivers.length);
  return (
    <Tile title="Drivers" figure={figure} to={{ tab: 'drivers' }}>
      {note ?? (drivers.length > 0 ? 'none known to be available' : 'none found')}
    </Tile>
  );
}

interface TileProps {
  readonly title: string;
  readonly figure: string;
  readonly to: Partial<Address>;
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
}

function Tile({ title, figure, to, aside, children }: TileProps): JSX.Element {
  return (
    <Link class="tile card" to={to} onFollow={showTabs}>
      <span class="tile-title">
        {title}
        {aside}
      </span>
      <b>{figure}</b>
      <span class="quiet">{children}</span>
    </Link>
  );
}
