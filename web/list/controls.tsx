import type { JSX, TargetedKeyboardEvent, TargetedMouseEvent } from 'preact';
import { countText } from '../format.js';
import type { SteadyList } from './use-steady.js';

type Props = { readonly list: Omit<SteadyList<unknown>, 'ref'> };

/** It takes its room even while it is hidden, so that nothing moves when it appears. */
export function CatchUp({ list }: Props): JSX.Element {
  return (
    <button
      type="button"
      class={list.isBehind ? 'catch-up' : 'catch-up unseen'}
      title="Rows keep their places while you are at them"
      onClick={list.catchUp}
    >
      Update list
    </button>
  );
}

export function ShowMore({ list }: Props): JSX.Element | null {
  if (list.rest === 0) return null;
  return (
    <button type="button" class="more" onClick={list.showMore}>
      Show more <span class="quiet">({countText(list.rest)} left)</span>
    </button>
  );
}

/** For a list's `onKeyDown`: the up and down keys move between its rows' links. */
export function moveBetweenRows(event: TargetedKeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const links = [...event.currentTarget.querySelectorAll<HTMLElement>('.row-link')];
  const at = links.findIndex((link) => link === event.target);
  if (step === undefined || at < 0) return;
  event.preventDefault();
  links[at + step]?.focus();
}

/** For a row's `onClick`: a click anywhere in it follows its link, unless it ended a selection. */
export function followRowLink({ target, currentTarget }: TargetedMouseEvent<HTMLElement>): void {
  const isOwnClick = target instanceof Element && target.closest('a, button, summary');
  if (isOwnClick || getSelection()?.isCollapsed === false) return;
  const link = currentTarget.querySelector<HTMLElement>('.row-link');
  link?.focus({ preventScroll: true });
  link?.click();
}
