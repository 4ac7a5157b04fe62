import type { VolumeDetail } from '../src/ui/protocol.js';
import { chart } from './chart.js';
import { byId, element } from './dom.js';
import { formatBytes, formatTime } from './format.js';

const REFRESH_MS = 2000;

/** The panel of one volume. It keeps itself current while it is open. */
export class DetailPanel {
  readonly #panel = byId('detail');
  readonly #title = element('h3');
  readonly #chart = element('div');
  readonly #story = element('div');
  #key: string | undefined;
  #timer: number | undefined;
  #told = '';

  constructor(onClose: () => void) {
    const close = element('button', '', 'Close');
    close.addEventListener('click', onClose);
    this.#panel.append(element('div', 'heading', this.#title, close), this.#chart, this.#story);
  }

  show(key: string | undefined): void {
    this.#key = key;
    this.#panel.hidden = key === undefined;
    this.#title.textContent = key ?? '';
    this.#chart.replaceChildren();
    this.#tell('', []);
    window.clearTimeout(this.#timer);
    if (key !== undefined) void this.#refresh(key);
  }

  async #refresh(key: string): Promise<void> {
    const response = await fetch(`volume?${new URLSearchParams({ key }).toString()}`).catch(
      () => undefined,
    );
    const detail = response?.ok
      ? ((await response.json().catch(() => undefined)) as VolumeDetail | undefined)
      : undefined;
    if (key !== this.#key) return;
    if (detail) {
      this.#chart.replaceChildren(chart(detail.history));
      this.#tell(JSON.stringify([detail.explanation, detail.resizes]), story(detail));
    } else if (response?.status === 404) {
      this.#tell('gone', [element('p', '', 'This claim does not exist.')]);
    }
    window.clearTimeout(this.#timer);
    this.#timer = window.setTimeout(() => void this.#refresh(key), REFRESH_MS);
  }

  /** Only news is drawn, so that a command which is being selected stays selected. */
  #tell(identity: string, content: readonly Element[]): void {
    if (identity !== this.#told) this.#story.replaceChildren(...content);
    this.#told = identity;
  }
}

function story({ explanation: { summary, details, next }, resizes }: VolumeDetail): Element[] {
  const history = resizes
    .toReversed()
    .map(({ atMs, toBytes }) =>
      element('li', '', `To ${formatBytes(toBytes)} at ${formatTime(atMs)}`),
    );
  return [
    element('h4', '', summary),
    ...details.map((text) => element('p', '', text)),
    ...next.flatMap(({ why, command }) => [
      element('p', 'quiet', why),
      element('code', '', command),
    ]),
    element('h4', '', 'Resizes'),
    history.length > 0 ? element('ul', '', ...history) : element('p', 'quiet', 'None known.'),
  ];
}
