import { UserError } from '../base/errors.js';
import type { FeatureControllers, RunContext } from '../feature.js';
import type { ControllerFactory } from '../operator/term.js';
import { MoveController } from './controller.js';
import { MOVES_LEASE } from './election.js';
import { moveGauges } from './gauges.js';
import { orphanController } from './orphans/controller.js';

export function moveControllers({ flags, electionTiming }: RunContext): FeatureControllers {
  const { moverImage } = flags;
  if (!moverImage) {
    throw new UserError('moves needs the image of the pods that copy data; give --mover-image');
  }
  const controllers: ControllerFactory[] = [
    (runtime) => new MoveController(runtime, { moverImage }),
    orphanController,
  ];
  // Also without --leader-election: another operator may be running.
  const leaderElection = { ...electionTiming, ...MOVES_LEASE };
  return { groups: [{ controllers, leaderElection }, { controllers: [moveGauges] }] };
}
