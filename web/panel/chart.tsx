import type { JSX } from 'preact';
import type { Point } from '../../src/ui/protocol.js';
import { sizeText, timeText } from '../format.js';
import { stretchesOf } from './series.js';

/** Use as an area, under the file system's size as a dashed line. It needs two points. */
export function Chart({ points }: { points: readonly Point[] }): JSX.Element {
  const [startMs, endMs] = [points[0]?.atMs ?? 0, points.at(-1)?.atMs ?? 0];
  const most = Math.max(1, ...points.map(({ sizeBytes }) => sizeBytes));
  const x = ({ atMs }: Point): string =>
    ((100 * (atMs - startMs)) / (endMs - startMs || 1)).toFixed(2);
  const y = (bytes: number): string => (100 - (100 * bytes) / most).toFixed(2);
  const shapes = stretchesOf(points).flatMap(([first, ...rest]) => {
    if (!first) return [];
    const used = `M${[first, ...rest].map((it) => `${x(it)},${y(it.usedBytes)}`).join('L')}`;
    const steps = rest.map((it) => `H${x(it)}V${y(it.sizeBytes)}`).join('');
    return {
      used,
      area: `${used}V100H${x(first)}Z`,
      size: `M${x(first)},${y(first.sizeBytes)}${steps}`,
    };
  });
  const pathOf = (shape: 'used' | 'area' | 'size'): string =>
    shapes.map((it) => it[shape]).join('');
  const label = `Use and size from ${timeText(startMs)} to ${timeText(endMs)}`;
  // The labels are HTML, so that they keep their size at any width.
  return (
    <figure class="chart">
      <div class="chart-sizes">
        <span>{sizeText(most)}</span>
        <span>{sizeText(most / 2)}</span>
        <span>0</span>
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={label}>
        <path class="grid" d="M0,0H100M0,50H100M0,100H100" />
        <path class="area" d={pathOf('area')} />
        <path class="size-line" d={pathOf('size')} />
        <path class="used-line" d={pathOf('used')} />
      </svg>
      <figcaption>
        <span>{timeText(startMs)}</span>
        <span class="legend">size</span>
        <span>{timeText(endMs)}</span>
      </figcaption>
    </figure>
  );
}
