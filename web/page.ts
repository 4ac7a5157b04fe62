import type { Update } from '../src/ui/protocol.js';
import { DetailPanel } from './detail.js';
import { byId, element } from './dom.js';
import { driverCards } from './drivers.js';
import { VolumeTable } from './volumes.js';

const chosenKey = (): string | undefined =>
  new URLSearchParams(location.hash.slice(1)).get('volume') ?? undefined;

function choose(volume: string | undefined): void {
  location.hash = volume === undefined ? '' : new URLSearchParams({ volume }).toString();
}

function close(): void {
  table.focus(chosenKey());
  choose(undefined);
}

function showChosen(): void {
  table.choose(chosenKey());
  panel.show(chosenKey());
}

function showConnection(text: string, tone: string): void {
  byId('connection').textContent = text;
  byId('connection').className = `badge ${tone}`;
}

function show(update: Update): void {
  const { server, replicas, drivers, growth, gaps } = update;
  const live = replicas.filter(({ isLive }) => isLive).length;
  byId('cluster').textContent = `${server} · ${live} live replica${live === 1 ? '' : 's'}`;
  byId('growth').replaceChildren(
    ...[...(growth?.problems ?? []), ...(growth?.warnings ?? [])].map(({ message }) =>
      element('li', '', `Growth: ${message}`),
    ),
  );
  byId('gaps').replaceChildren(
    ...gaps.map(({ what, why }) => element('li', '', `Could not read ${what}: ${why}`)),
  );
  byId('drivers').replaceChildren(...driverCards(drivers));
  table.update(update);
}

const table = new VolumeTable(choose);
const panel = new DetailPanel(close);
const search = byId('search') as HTMLInputElement;
const { dataset } = document.documentElement;

const events = new EventSource('events');
events.addEventListener('open', () => showConnection('Live', 'good'));
events.addEventListener('error', () => showConnection('Disconnected', 'bad'));
events.addEventListener('message', ({ data }) => show(JSON.parse(data as string) as Update));

search.addEventListener('input', () => table.search(search.value));
search.addEventListener('keydown', (event) => {
  if (event.key !== 'ArrowDown' && event.key !== 'Enter') return;
  event.preventDefault();
  table.focus();
});
document.addEventListener('keydown', (event) => {
  if (event.target === search) return;
  if (event.key === 'Escape' && chosenKey()) close();
  if (event.key === '/') {
    event.preventDefault();
    search.focus();
  }
});

dataset.theme = localStorage.getItem('theme') ?? '';
byId('theme').addEventListener('click', () => {
  const isDark = dataset.theme
    ? dataset.theme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem('theme', (dataset.theme = isDark ? 'light' : 'dark'));
});
window.addEventListener('hashchange', showChosen);
showChosen();
