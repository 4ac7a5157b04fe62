import type { Clock } from '../../base/clock.js';
import { truncate } from '../../base/text.js';
import type { Say } from '../../grow/narration.js';
import type { Display } from '../../move/job.js';

const LOG_INTERVAL_MS = 10_000;

type Screen = Pick<NodeJS.WriteStream, 'isTTY' | 'columns'> & { write(text: string): unknown };

/** A terminal has the figures redrawn below the other lines. A log gets them now and then. */
export function displayOn(screen: Screen, say: Say, clock: Clock): Display {
  return screen.isTTY && process.env.TERM !== 'dumb' ? redrawing(screen, say) : logging(say, clock);
}

function logging(say: Say, clock: Clock): Display {
  const saidAt = new Map<string, number>();
  return {
    say,
    show(claimName, line) {
      if (line === undefined) saidAt.delete(claimName);
      else if (clock.monotonic() - (saidAt.get(claimName) ?? -Infinity) >= LOG_INTERVAL_MS) {
        saidAt.set(claimName, clock.monotonic());
        say(line);
      }
    },
  };
}

function redrawing(screen: Screen, say: Say): Display {
  const lines = new Map<string, string>();
  const redraw = (change: () => void): void => {
    if (lines.size > 0) screen.write(`\r\x1b[${lines.size}A\x1b[J`);
    change();
    // A line that wrapped would take more rows than are erased.
    const width = (screen.columns || 80) - 1;
    for (const line of lines.values()) screen.write(`${truncate(line, width)}\n`);
  };
  return {
    say: (line, tone) => redraw(() => say(line, tone)),
    show(claimName, line) {
      if (line === lines.get(claimName)) return;
      redraw(() => (line === undefined ? lines.delete(claimName) : lines.set(claimName, line)));
    },
  };
}
