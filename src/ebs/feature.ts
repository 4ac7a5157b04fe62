import type { Feature } from '../feature.js';
import { ebsDrivers } from './resources.js';

export const feature: Feature = {
  name: 'ebs',
  resource: ebsDrivers,
  kinds: async () => [(await import('./ebs-driver.js')).ebsDriverKind],
  rules: async () => (await import('./rbac.js')).ebsClusterRules,
  async controllers({ namespace }) {
    const { EbsOperator } = await import('./operator.js');
    return { controllers: [(runtime) => new EbsOperator(runtime, { namespace })] };
  },
  preview: async () => (await import('./preview.js')).previewEbsDrivers,
  explainer: async () => (await import('./explanation.js')).ebsExplainer,
};
