import type { Update } from '../src/ui/protocol.js';
import type { VolumeView } from '../src/inspect/views.js';
import { badge, bar, byId, element, type Tone } from './dom.js';
import { formatBytes, formatSpan } from './format.js';

/** Only so many rows are in the page, however many claims there are. */
const PAGE_ROWS = 100;

const TONES: Record<VolumeView['state'], Tone> = {
  Ok: 'good',
  Pending: '',
  Resizing: 'busy',
  Stuck: 'bad',
  Blocked: 'warn',
};

const keyOf = ({ namespace, name }: VolumeView): string => `${namespace}/${name}`;
const shareOf = ({ usedBytes, sizeBytes }: VolumeView): number =>
  sizeBytes ? (usedBytes ?? 0) / sizeBytes : -1;

/** The table of volumes, the soonest to fill first. */
export class VolumeTable {
  readonly #body = byId('volumes');
  readonly #volumes = new Map<string, VolumeView>();
  #words: string[] = [];
  #rows = PAGE_ROWS;
  #chosen: string | undefined;

  constructor(onChoose: (key: string) => void) {
    this.#body.addEventListener('click', ({ target }) => {
      const key = target instanceof Element ? target.closest('tr')?.dataset.key : undefined;
      if (key) onChoose(key);
    });
    this.#body.addEventListener('keydown', (event) => {
      const row = event.target instanceof Element ? event.target.closest('tr') : undefined;
      if (event.key !== 'ArrowDown' && event.key !== 'ArrowUp') return;
      event.preventDefault();
      (event.key === 'ArrowDown' ? row?.nextElementSibling : row?.previousElementSibling)
        ?.querySelector('button')
        ?.focus();
    });
    byId('more').addEventListener('click', () => {
      this.#rows += PAGE_ROWS;
      this.#draw();
    });
  }

  update({ isWhole, changed, removed }: Update): void {
    if (isWhole) this.#volumes.clear();
    for (const key of removed) this.#volumes.delete(key);
    for (const volume of changed) this.#volumes.set(keyOf(volume), volume);
    if (isWhole || changed.length + removed.length > 0) this.#draw();
  }

  search(text: string): void {
    this.#words = text.toLowerCase().split(/\s+/).filter(Boolean);
    this.#rows = PAGE_ROWS;
    this.#draw();
  }

  choose(key: string | undefined): void {
    this.#chosen = key;
    this.#draw();
  }

  /** The row with this key, or the first. */
  focus(key?: string): void {
    const row = [...this.#body.querySelectorAll('tr')].find(
      ({ dataset }) => key === undefined || dataset.key === key,
    );
    row?.querySelector('button')?.focus({ preventScroll: key !== undefined });
  }

  #draw(): void {
    const found = [...this.#volumes.values()]
      .filter((volume) => this.#matches(volume))
      .sort(bySoonestFull);
    const focused = this.#body.querySelector<HTMLElement>('tr:focus-within')?.dataset.key;
    this.#body.replaceChildren(...found.slice(0, this.#rows).map((volume) => this.#row(volume)));
    if (focused) this.focus(focused);
    const total = this.#volumes.size.toLocaleString('en');
    byId('count').textContent =
      this.#words.length > 0 ? `${found.length.toLocaleString('en')} of ${total}` : total;
    byId('more').hidden = found.length <= this.#rows;
  }

  #matches(volume: VolumeView): boolean {
    const text = [keyOf(volume), volume.storageClass, volume.policy, volume.state, volume.reason]
      .join(' ')
      .toLowerCase();
    return this.#words.every((word) => text.includes(word));
  }

  #row(volume: VolumeView): HTMLElement {
    const { namespace, name, capacityBytes, secondsToFull, state } = volume;
    const share = shareOf(volume);
    const tone = share >= 0.9 ? 'bad' : share >= 0.8 ? 'warn' : 'busy';
    const fill =
      share < 0
        ? element('span', 'quiet', 'no data')
        : element(
            'div',
            'meter',
            bar(share, tone),
            element('span', '', `${Math.round(100 * share)}%`),
          );
    const button = element('button', '', element('span', 'quiet', `${namespace}/`), name);
    button.setAttribute('aria-current', String(keyOf(volume) === this.#chosen));
    const row = element(
      'tr',
      '',
      element('td', '', button),
      element('td', '', fill),
      element('td', 'number', capacityBytes ? formatBytes(capacityBytes) : '–'),
      element('td', 'number', secondsToFull === undefined ? '–' : formatSpan(secondsToFull)),
      element('td', '', badge(state === 'Ok' ? 'OK' : state, TONES[state])),
    );
    row.dataset.key = keyOf(volume);
    return row;
  }
}

function bySoonestFull(a: VolumeView, b: VolumeView): number {
  const never = Number.MAX_SAFE_INTEGER;
  return (
    (a.secondsToFull ?? never) - (b.secondsToFull ?? never) ||
    shareOf(b) - shareOf(a) ||
    (keyOf(a) < keyOf(b) ? -1 : 1)
  );
}
