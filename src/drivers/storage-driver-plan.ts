import type { DriverPlan } from './family/family.js';
import { renderSources, type RenderInput } from './manifests/render.js';

/**
 * A `StorageDriver`'s documents, and those of its settings that no placeholder asks for. Pure.
 *
 * @throws DocumentError naming the source, line and field of the first mistake.
 */
export function planStorageDriver(input: RenderInput): DriverPlan {
  const { spec, environment } = input;
  const { documents, emptySources, usedNames } = renderSources(input);
  const ignored = Object.keys(spec.values ?? {})
    .filter((name) => !usedNames.has(name))
    .map((name) => `values.${name}`);
  if (spec.logLevel && (!usedNames.has('LOG_LEVEL') || spec.values?.LOG_LEVEL !== undefined)) {
    ignored.push('logLevel');
  }
  const driverImage = spec.values?.DRIVER_IMAGE ?? environment?.DRIVER_IMAGE;
  return { documents, emptySources, ignored, driverImage };
}
