import type { Feature } from '../feature.js';
import { volumeMoves } from './resources.js';

export const feature: Feature = {
  name: 'moves',
  resource: volumeMoves,
  isOptIn: true,
  kinds: async () => [(await import('./kind.js')).volumeMoveKind],
  rules: async () => (await import('./rbac.js')).moveRules,
  async controllers({ flags }) {
    const { MoveController } = await import('./controller.js');
    const { moverImage = '' } = flags;
    return { controllers: [(runtime) => new MoveController(runtime, { moverImage })] };
  },
};
