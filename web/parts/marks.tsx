import type { ComponentChildren, JSX } from 'preact';
import type { Tone } from '../format.js';

export function Badge(props: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${props.tone}`}>{props.children}</span>;
}

/** For the eye only: the same figure stands beside it as text. */
export function Bar({ percent, tone }: { percent: number; tone: Tone }): JSX.Element {
  return (
    <span class={`bar ${tone}`} aria-hidden="true">
      <span style={{ width: `${Math.max(0, Math.min(100, percent))}%` }} />
    </span>
  );
}

const SIGNS: Record<Tone, string> = {
  good: 'M4.5 8.3l2.4 2.4 4.6-5',
  bad: 'M5.3 5.3l5.4 5.4m0-5.4l-5.4 5.4',
  warn: 'M8 4.3v4.4m0 2.7v.1',
  busy: 'M8 4.5V8l2.3 1.6',
  plain: 'M6 6.2a2 2 0 1 1 3 1.7c-.7.4-1 .7-1 1.3m0 2.3v.1',
};

/** A shape for each tone, for those who cannot tell the colours apart. */
export function Sign({ tone, label }: { tone: Tone; label?: string }): JSX.Element {
  const meaning = label ? ({ role: 'img', 'aria-label': label } as const) : { 'aria-hidden': true };
  return (
    <svg class={`sign ${tone}`} viewBox="0 0 16 16" {...meaning}>
      {label && <title>{label}</title>}
      <circle cx="8" cy="8" r="8" />
      <path d={SIGNS[tone]} />
    </svg>
  );
}
