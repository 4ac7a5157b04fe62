import { z } from 'zod';
import { defineCustomKind, objectName, withRules, type CustomObject } from '../kube/crd.js';
import { storageDrivers as resource } from './resources.js';
import { commonSpecFields, driverColumns, driverStatus, type DriverStatus } from './family/spec.js';

const values = withRules(z.record(z.string(), z.string()).meta({ maxProperties: 256 }), {
  cel: "self.all(name, name.matches('^[A-Za-z_][A-Za-z0-9_]*$'))",
  holds: (given) => Object.keys(given).every((name) => /^[A-Za-z_]\w*$/.test(name)),
  message: 'a name is letters, digits and "_", such as DRIVER_IMAGE, without ${ }',
});

const spec = z.strictObject({
  manifests: z
    .strictObject({
      configMap: objectName().describe(
        "A ConfigMap in Stowage's own namespace. Each of its values is YAML or JSON documents. One from stowage import may continue in others.",
      ),
    })
    .describe("Where the driver's manifests are."),
  ...commonSpecFields,
  namespace: commonSpecFields.namespace.describe(
    "Fills ${NAMESPACE} and ${NODE_NAMESPACE}, and holds the objects that name no namespace. Default: Stowage's own.",
  ),
  values: values
    .optional()
    .describe("Values for any placeholder, by name. They win over Stowage's environment."),
});

export type StorageDriverSpec = z.output<typeof spec>;
export type StorageDriverStatus = DriverStatus;
/** A CSI driver that Stowage installs from its manifests. It is named after the driver. */
export type StorageDriver = CustomObject<StorageDriverSpec, StorageDriverStatus>;

export const storageDriverKind = defineCustomKind({
  ...resource,
  description: 'A CSI driver that Stowage installs from its manifests. Name it after the driver.',
  categories: ['stowage'],
  // CSI's own limit, which also lets the name be a label's value.
  name: objectName(63),
  spec,
  status: driverStatus,
  columns: driverColumns,
});

export const {
  resource: storageDrivers,
  crd: storageDriverCrd,
  parse: parseStorageDriver,
} = storageDriverKind;
