import type { Feature } from '../feature.js';
import { admissionPolicies } from '../kube/admission.js';
import { volumeMoves } from './resources.js';

export const feature: Feature = {
  name: 'moves',
  resource: volumeMoves,
  isOptIn: true,
  prerequisite: { resource: admissionPolicies, since: '1.30' },
  kinds: async () => [(await import('./kind.js')).volumeMoveKind],
  rules: async () => (await import('./rbac.js')).moveRules,
  controllers: async (context) => (await import('./controllers.js')).moveControllers(context),
  installation: async (options) => (await import('./installation.js')).movesInstallation(options),
};
