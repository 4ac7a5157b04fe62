import { UserError } from '../base/errors.js';
import type { Feature } from '../feature.js';
import { volumeMoves } from './resources.js';

export const feature: Feature = {
  name: 'moves',
  resource: volumeMoves,
  isOptIn: true,
  kinds: async () => [(await import('./kind.js')).volumeMoveKind],
  rules: async () => (await import('./rbac.js')).moveRules,
  async controllers({ flags }) {
    const { moverImage } = flags;
    if (!moverImage) {
      throw new UserError('moves needs the image of the pods that copy data; give --mover-image');
    }
    const { MoveController } = await import('./controller.js');
    return { controllers: [(runtime) => new MoveController(runtime, { moverImage })] };
  },
  installation: async (options) => (await import('./installation.js')).movesInstallation(options),
};
