import type { KubeObject, ObjectRef } from '../../kube/object.js';
import type { Resource } from '../../kube/resource.js';
import { configMaps } from '../../kube/resources.js';
import type { DriverFacts } from '../render/context.js';
import { operatorConfigs } from '../resources.js';
import type { Driver } from '../schema/driver.js';
import { configRefOf, type CephSettings } from '../settings.js';

export type Answer<T> = T | Promise<T>;

export interface InputReader {
  readonly settings: CephSettings;
  /** An object that users write. A preview takes it from its files first. */
  input<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Answer<T | undefined>;
}

/** Reads the defaults and the image sets that a Driver is rendered with. */
export async function readRenderFacts(
  reader: InputReader,
  driver: Driver,
): Promise<{ facts: DriverFacts; missingImageSets: ObjectRef[] }> {
  const { operatorNamespace, serviceAccountPrefix } = reader.settings;
  const config = await reader.input(operatorConfigs, configRefOf(reader.settings));
  const defaults = config?.spec?.driverSpecDefaults;
  const missingImageSets: ObjectRef[] = [];
  const imageSet = async (namespace?: string, name?: string): Promise<DriverFacts['images']> => {
    if (!name) return undefined;
    const found = await reader.input(configMaps, { namespace, name });
    if (!found) missingImageSets.push({ namespace, name });
    return found?.data;
  };
  const defaultImages = await imageSet(operatorNamespace, defaults?.imageSet?.name);
  const images = await imageSet(driver.metadata.namespace, driver.spec?.imageSet?.name);
  const facts = { driver, defaults, defaultImages, images, serviceAccountPrefix };
  return { facts, missingImageSets };
}
