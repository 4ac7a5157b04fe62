import type { JSX } from 'preact';
import type { RolloutView } from '../src/inspect/views.js';
import type { Tone } from './format.js';
import { Badge, Bar } from './parts/marks.js';
import { Steps } from './parts/steps.js';

/** Where a staged rollout stands, and what to run next. */
export function Rollout({ rollout }: { rollout: RolloutView }): JSX.Element {
  const { phase, isPaused, summary, progress, nodes, updatedNodes = 0, batch, next } = rollout;
  const { failure, blockage, warning, skippedNodes = 0 } = rollout;
  const tone = toneOf(rollout);
  return (
    <section class="stages">
      <div class="heading">
        <h4>Staged rollout</h4>
        <Badge tone={tone}>{isPaused ? `${phase}, paused` : phase}</Badge>
      </div>
      <p>{summary}</p>
      {progress && (
        <div class="progress">
          <span class="quiet">{progress}</span>
          <Bar percent={nodes ? (100 * updatedNodes) / nodes : 0} tone={tone} />
        </div>
      )}
      {batch.map(({ node, step }) => (
        <div key={node} class="heading">
          <span class="name">{node}</span>
          <Badge tone="busy">{step}</Badge>
        </div>
      ))}
      {failure && (
        <p class="remark bad">
          Failed{failure.node && ` on node ${failure.node}`}: {failure.cause}
        </p>
      )}
      {blockage && <p class="remark bad">{blockage}</p>}
      {warning && <p class="remark warn">{warning}</p>}
      {skippedNodes > 0 && (
        <p class="remark warn">Nodes left as they are until ready: {skippedNodes}</p>
      )}
      {next.length > 0 && <Steps steps={next} />}
    </section>
  );
}

function toneOf({ phase, isPaused, failure, blockage }: RolloutView): Tone {
  if (failure ?? blockage) return 'bad';
  if (isPaused) return 'warn';
  return phase === 'Complete' ? 'good' : 'busy';
}
