import type { DriverPlan } from './family/family.js';
import { unfilledArguments } from './manifests/concerns.js';
import type { ImportIndex } from './manifests/imported.js';
import { renderSources, type RenderInput } from './manifests/render.js';

/**
 * A `StorageDriver`'s documents, and those of its settings that no placeholder asks for. Pure.
 *
 * @param index Of manifests that were imported.
 * @throws DocumentError naming the source, line and field of each mistake.
 */
export function planStorageDriver(input: RenderInput, index?: ImportIndex): DriverPlan {
  const { spec, environment } = input;
  const isLiteral = index !== undefined && !index.placeholders;
  const { documents, emptySources, usedNames } = renderSources({ ...input, isLiteral });
  const ignored = Object.keys(spec.values ?? {})
    .filter((name) => !usedNames.has(name))
    .map((name) => `values.${name}`);
  if (spec.logLevel && (!usedNames.has('LOG_LEVEL') || spec.values?.LOG_LEVEL !== undefined)) {
    ignored.push('logLevel');
  }
  return {
    documents,
    emptySources,
    ignored,
    driverImage: spec.values?.DRIVER_IMAGE ?? environment?.DRIVER_IMAGE,
    // Whoever wrote the manifests by hand has had no guard so far, and can ask for it.
    adoption: { isGuarded: index !== undefined },
    rollUsersOn: index?.secrets,
    concerns: unfilledArguments(documents, isLiteral),
  };
}
