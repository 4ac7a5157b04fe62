import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { counted, timeText } from './format.js';
import type { Model } from './live/model.js';
import { useNavigation } from './navigation.js';
import { verdictOf } from './overview/verdict.js';
import { Badge, Sign } from './parts/marks.js';
import { switchTheme } from './theme.js';

export function Header({ model }: { model: Model }): JSX.Element {
  const { about, head, concerns, outage } = model;
  const ref = useRef<HTMLElement>(null);
  // The panel begins where the header ends, and a notice may wrap.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      const height = `${ref.current?.offsetHeight ?? 0}px`;
      document.documentElement.style.setProperty('--header-height', height);
    });
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  const { go } = useNavigation();
  const showConcerns = (): void => {
    go({ open: undefined });
    // After the closing panel has put the page back.
    setTimeout(() => scrollTo(0, 0));
  };
  const isLive = head !== undefined && !outage;
  return (
    <header ref={ref}>
      <h1>
        <svg viewBox="0 0 20 20" aria-hidden="true">
          <path d="M1 11h8.2v7H1zM10.8 11H19v7h-8.2zM5.9 2.4h8.2v7H5.9z" />
        </svg>
        Stowage
      </h1>
      <span class="cluster quiet">{[about?.server, about?.scope].filter(Boolean).join(' · ')}</span>
      {about?.notice && <span id="notice">{about.notice}</span>}
      <span class="standing">
        {isLive && concerns.size > 0 && (
          <button type="button" class="to-top" onClick={showConcerns}>
            <Badge tone={verdictOf(model).tone}>
              {counted(concerns.size, 'needs', 'need')} action
            </Badge>
          </button>
        )}
        <span id="connection" class={isLive ? 'live' : ''}>
          {outage ? 'Not live' : isLive ? 'Live' : 'Connecting'}
        </span>
      </span>
      <button type="button" class="icon" aria-label="Switch theme" onClick={switchTheme}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <circle cx="8" cy="8" r="6.5" fill="none" stroke="currentColor" stroke-width="1.5" />
          <path d="M8 1.5a6.5 6.5 0 0 1 0 13z" fill="currentColor" />
        </svg>
      </button>
    </header>
  );
}

/** The one notice of an outage. It floats above all else, and so moves nothing. */
export function Outage({ model: { outage, dataAtMs } }: { model: Model }): JSX.Element | null {
  if (!outage) return null;
  return (
    <div id="outage" role="alert">
      <Sign tone="warn" />
      <p>
        <b>{dataAtMs ? `The last data is from ${timeText(dataAtMs)}.` : 'There is no data yet.'}</b>{' '}
        {outage}
      </p>
    </div>
  );
}
