// What the user is busy with, so that updates can leave it alone.

const AIMING_MS = 1500;
/** The release may never be heard, as when a menu opens. */
const LONGEST_PRESS_MS = 10_000;

let pressedAt = -Infinity;
let movedAt = -Infinity;
let waiting: (() => void)[] = [];

function release(): void {
  pressedAt = -Infinity;
  const due = waiting;
  waiting = [];
  // After the click that follows the release.
  setTimeout(() => due.forEach((update) => update()));
}

addEventListener('pointerdown', ({ button, target }) => {
  if (button === 0 && !(target instanceof HTMLSelectElement)) pressedAt = performance.now();
});
addEventListener('pointermove', () => (movedAt = performance.now()));
for (const type of ['pointerup', 'pointercancel', 'blur']) addEventListener(type, release);

/** Runs `update` now or, if something is being pressed, once it is released. */
export function afterPress(update: () => void): void {
  if (performance.now() - pressedAt < LONGEST_PRESS_MS) waiting.push(update);
  else {
    waiting = [];
    update();
  }
}

/** Whether the pointer is on its way to something, which must then stay where it is. */
export function isAiming(): boolean {
  return performance.now() - movedAt < AIMING_MS;
}

export function hasSelection(element: Element | null): boolean {
  const selection = getSelection();
  if (!element || !selection || selection.isCollapsed) return false;
  return selection.containsNode(element, true);
}

/** Whether the user points at it, has the keyboard in it, or has scrolled to it. */
export function isAttended(element: Element | null): boolean {
  if (!element) return false;
  const { top, bottom } = element.getBoundingClientRect();
  const isScrolledTo = scrollY > 0 && top < innerHeight && bottom > 0;
  return isScrolledTo || element.matches(':hover, :has(:focus-visible)');
}
