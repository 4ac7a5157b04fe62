import type { JSX } from 'preact';
import { endText, percentDone, phaseText, progressText } from '../../src/inspect/move/figures.js';
import type { MoveView } from '../../src/inspect/views.js';
import { CLAIM } from '../address.js';
import { severityTone, spanText, timeText, type Tone } from '../format.js';
import { SubjectLink } from './link.js';
import { Badge, Bar } from './marks.js';

/** Where one move stands. */
export function Move({ move }: { move: MoveView }): JSX.Element {
  const { namespace, name, claim, from, to, message, progress, heldSince, keepUntil } = move;
  const tone = toneOf(move);
  const route = [endText(from) && `from ${endText(from)}`, endText(to) && `to ${endText(to)}`];
  const notes = [
    message,
    heldSince && `Held since ${timeText(Date.parse(heldSince))}.`,
    keepUntil && `Kept until ${timeText(Date.parse(keepUntil))}.`,
  ];
  return (
    <div class="move">
      <div class="heading">
        <span>
          <SubjectLink subject={{ kind: CLAIM, namespace, name: claim }} />{' '}
          <span class="quiet">{route.filter(Boolean).join(' ')}</span>
        </span>
        <SubjectLink subject={{ kind: 'VolumeMove', namespace, name }} class="move-phase">
          <Badge tone={tone}>{phaseText(move)}</Badge>
        </SubjectLink>
      </div>
      <p class="quiet small">{notes.filter(Boolean).join(' ')}</p>
      {progress && (
        <div class="progress small">
          <span>{progressText(progress)}</span>
          {!move.needsAction && <span class="quiet">{timeLeftText(progress)}</span>}
          <Bar percent={percentDone(progress)} tone={tone} />
        </div>
      )}
    </div>
  );
}

function timeLeftText(progress: NonNullable<MoveView['progress']>): string {
  const seconds = (progress.totalBytes - progress.bytes) / progress.bytesPerSecond;
  return seconds > 0 && seconds < Infinity ? `${spanText(seconds)} left in this phase` : '';
}

function toneOf({ needsAction, severity, isOver, phase }: MoveView): Tone {
  if (needsAction) return severityTone(severity);
  if (phase === 'Keeping' || phase === 'Completed') return 'good';
  return isOver ? 'plain' : 'busy';
}
