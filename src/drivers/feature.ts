import type { Feature } from '../feature.js';
import { storageDrivers } from './resources.js';

export const feature: Feature = {
  name: 'drivers',
  resource: storageDrivers,
  kinds: async () => [(await import('./storage-driver.js')).storageDriverKind],
  rules: async () => (await import('./rbac.js')).driversClusterRules,
  async controllers({ namespace, environment }) {
    const { StorageDriverController } = await import('./storage-driver-controller.js');
    const options = { namespace, environment };
    return { controllers: [(runtime) => new StorageDriverController(runtime, options)] };
  },
  preview: async () => (await import('./storage-driver-preview.js')).previewStorageDrivers,
  explainer: async () => (await import('./explanation.js')).storageDriverExplainer,
};
