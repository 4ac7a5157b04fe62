import type { DriverExplainer } from '../inspect/driver/explainer.js';
import { storageDrivers } from './resources.js';

export const storageDriverExplainer: DriverExplainer = {
  resource: storageDrivers,
  runsWith: '--controllers drivers',
};
