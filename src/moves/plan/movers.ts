import { pods, type Pod } from '../../kube/resources.js';
import type { MoverResult, MoverTask } from '../../mover/contract.js';
import { whyNoRoom } from '../check/fit.js';
import { admitsNoRoot } from '../check/mover-settings.js';
import type { Finding } from '../kind.js';
import { moverPodOf } from '../mover-pod.js';
import { isAnchor, moverStateOf } from '../mover-state.js';
import { moverNameOf } from '../names.js';
import { isHeld, phaseOfMove } from '../phases.js';
import { hasLasted, type Situation } from './facts.js';
import { abandon, act, deleteMovers, namesOf, setBack, wait } from './steps.js';
import type { MovePlan, StatusChange } from './steps.js';

/** Provisioning, attaching and pulling an image may all fall into this time. */
const START_DEADLINE_MS = 15 * 60_000;
/** The workload is down meanwhile. */
const HELD_START_DEADLINE_MS = 5 * 60_000;
/** After this the anchor may be what takes up the mover's room, in a quota or on the node. */
const HANDOVER_MS = 5000;
const SLOW_START_MS = 2 * 60_000;

type Task = Exclude<MoverTask, 'anchor'>;

const ACTIVITIES: Readonly<Record<Task, readonly [reason: string, message: string]>> = {
  survey: ['Surveying', 'The data and the new volume are being measured.'],
  copy: ['CopyingLive', 'The data is being copied while the workload runs.'],
  finish: ['CopyingRest', 'The workload is held off, and the rest of the data is being copied.'],
  recopy: ['CopyingAgain', 'The workload is held off, and what differs is being copied again.'],
  verify: ['Comparing', 'The workload is held off, and the copy is being compared byte for byte.'],
};

export interface MoverRun {
  readonly task: Task;
  /** Default: true. */
  readonly mountsSource?: boolean;
  /** Given the mover's figures, once they show that the data fits. */
  readonly whenDone: (figures: StatusChange) => MovePlan;
  readonly whenDiffers?: (message: string) => MovePlan;
}

/** Sees one task through. It starts no mover while an earlier one is there. */
export function planMover(situation: Situation, run: MoverRun): MovePlan {
  const { move, movers, status, moverImage: image } = situation;
  const { task, mountsSource = true } = run;
  const name = moverNameOf(move, task);
  const pod = movers.find(({ metadata }) => metadata.name === name);
  // The last copy takes the volumes over from the anchor. The comparison must mount them afresh.
  const anchors = task === 'finish' ? movers.filter(isAnchor) : [];
  const isTakenOver =
    (pod && moverStateOf(pod).outcome !== 'Starting') || hasLasted(situation, HANDOVER_MS);
  const handover = isTakenOver ? act(...deleteMovers(anchors)) : undefined;
  if (handover) return handover;
  const earlier = movers.filter((it) => it !== pod && !anchors.includes(it));
  if (!pod && earlier.length > 0) {
    const cause = `The mover ${namesOf(earlier)} has not stopped`;
    return act(...deleteMovers(earlier)) ?? planStart(situation, cause);
  }
  if (!pod) {
    const settings = status.mover ?? { canCopyLive: false };
    const obstacle = whyNoMover(situation);
    if (obstacle) return abandon(situation, obstacle);
    const object = moverPodOf(move, { task, image, settings, mountsSource });
    return { type: 'act', steps: [{ type: 'create', resource: pods, object }] };
  }

  const retry = (cause: string): MovePlan =>
    setBack(situation, phaseOfMove(move), {
      reason: 'MoverFailed',
      message: `The mover ${name} has failed: ${cause}`,
    });
  // There was none when this one began, so a former leader has started it since.
  if (earlier.length > 0) return retry(`it ran beside ${namesOf(earlier)}`);
  const state = moverStateOf(pod);
  if (pod.metadata.deletionTimestamp) return retry('it was deleted');
  switch (state.outcome) {
    case 'Starting': {
      const cause = state.cause ? `: ${state.cause.replace(/\.$/, '')}` : '';
      return planStart(situation, `The mover ${name} has not started${cause}`, pod);
    }
    case 'Running':
      if (status.hungRun === (status.run ?? 0)) return retry('its log has been silent for minutes');
      return wait(...ACTIVITIES[task], { mover: pod });
    case 'Done':
      return planDone(situation, run, state);
    case 'Refused':
      return abandon(situation, { reason: state.reason, message: state.message });
    case 'Differs':
      return (run.whenDiffers ?? retry)(state.message);
    default:
      return retry(state.message);
  }
}

/** Admission would let it pass if the cluster exempts Stowage's account. */
export function whyNoMover(situation: Situation): Finding | undefined {
  if (!admitsNoRoot(situation) || situation.status.mover?.user?.runAsUser) return undefined;
  const message = "The namespace's Pod Security level admits no mover that runs as root.";
  return { reason: 'MoverRefused', message };
}

function planStart(situation: Situation, cause: string, pod?: Pod): MovePlan {
  const start = pod?.metadata.creationTimestamp;
  const deadlineMs = isHeld(situation.move) ? HELD_START_DEADLINE_MS : START_DEADLINE_MS;
  const message = `${cause}.`;
  if (hasLasted(situation, deadlineMs, start)) {
    return abandon(situation, { reason: 'MoverNotStarted', message });
  }
  return wait('MoverStarting', message, { isStalled: hasLasted(situation, SLOW_START_MS, start) });
}

/** The data may have grown since the survey, so each mover's figures are judged anew. */
function planDone(
  situation: Situation,
  { whenDone }: MoverRun,
  { source, target }: Extract<MoverResult, { outcome: 'Done' }>,
): MovePlan {
  const { fileSystem = target, limits, target: volume } = situation.status;
  const data = source ?? situation.status.data;
  const noRoom = data && limits && volume && whyNoRoom({ data, fileSystem, limits, ...volume });
  const figures = { data, fileSystem };
  return noRoom ? abandon(situation, noRoom, figures) : whenDone(figures);
}
