import type { DriverExplainer } from '../inspect/driver/explainer.js';
import { DRIVER_NAME } from './names.js';
import { ebsDrivers } from './resources.js';

export const ebsExplainer: DriverExplainer = {
  resource: ebsDrivers,
  runsWith: '--controllers ebs',
  driverName: DRIVER_NAME,
};
