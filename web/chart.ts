import type { Point } from '../src/ui/protocol.js';
import { element } from './dom.js';
import { formatBytes, formatTime } from './format.js';

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [424, 180, 60, 10, 158];

function shape(tag: string, attributes: Record<string, string | number>, text = ''): SVGElement {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

/** Use as an area, under the file system's size as a dashed line. */
export function chart(points: readonly Point[]): Element {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last || first.atMs === last.atMs)
    return element('p', 'quiet', 'The chart starts with the second measurement.');
  const most = Math.max(1, ...points.map(({ sizeBytes }) => sizeBytes));
  const x = (atMs: number): number =>
    LEFT + ((WIDTH - LEFT) * (atMs - first.atMs)) / (last.atMs - first.atMs);
  const y = (bytes: number): number => BOTTOM - ((BOTTOM - TOP) * bytes) / most;
  const used = `M${points.map(({ atMs, usedBytes }) => `${x(atMs)},${y(usedBytes)}`).join('L')}`;
  const size = `M${LEFT},${y(first.sizeBytes)}${points.map(({ atMs, sizeBytes }) => `H${x(atMs)}V${y(sizeBytes)}`).join('')}`;
  const caption = `${formatBytes(last.usedBytes)} used of ${formatBytes(last.sizeBytes)}; the dashed line is its size`;

  const svg = shape('svg', {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    role: 'img',
    'aria-label': caption,
  });
  svg.append(
    ...[0, most / 2, most].flatMap((bytes) => [
      shape('path', { class: 'grid', d: `M${LEFT},${y(bytes)}H${WIDTH}` }),
      shape('text', { x: LEFT - 8, y: y(bytes) + 4, 'text-anchor': 'end' }, formatBytes(bytes)),
    ]),
    shape('path', { class: 'used', d: `${used}V${BOTTOM}H${LEFT}Z` }),
    shape('path', { class: 'used-line', d: used }),
    shape('path', { class: 'size-line', d: size }),
    shape('text', { x: LEFT, y: HEIGHT - 5 }, formatTime(first.atMs)),
    shape('text', { x: WIDTH, y: HEIGHT - 5, 'text-anchor': 'end' }, formatTime(last.atMs)),
  );
  return element('div', '', element('p', 'quiet', caption), svg);
}
