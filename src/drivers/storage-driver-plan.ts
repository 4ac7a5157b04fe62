import { decodeText } from '../base/decode-text.js';
import type { DriverPlan } from './family/family.js';
import { renderSources, type ManifestSource, type RenderInput } from './manifests/render.js';

/**
 * A `StorageDriver`'s documents, and those of its settings that no placeholder asks for. Pure.
 *
 * @throws DocumentError naming the source, line and field of the first mistake.
 */
export function planStorageDriver(input: RenderInput): DriverPlan {
  const { spec, sources, environment } = input;
  const { documents, emptySources } = renderSources(input);
  const used = new Set(sources.flatMap(placeholdersIn));
  const ignored = Object.keys(spec.values ?? {})
    .filter((name) => !used.has(name))
    .map((name) => `values.${name}`);
  if (spec.logLevel && (!used.has('LOG_LEVEL') || spec.values?.LOG_LEVEL !== undefined)) {
    ignored.push('logLevel');
  }
  const driverImage = spec.values?.DRIVER_IMAGE ?? environment?.DRIVER_IMAGE;
  return { documents, emptySources, ignored, driverImage };
}

function placeholdersIn({ content }: ManifestSource): string[] {
  const text = typeof content === 'string' ? content : decodeText(content);
  return [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name = '']) => name);
}
