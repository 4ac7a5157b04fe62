import { objectsIn } from '../support/chart.js';
import { outputOf } from './commands.js';
import { withoutProse } from './schemas.js';

/** One entry for each served version of each CRD that `stowage crds` prints. */
export async function servedKinds(programs) {
  return objectsIn(await outputOf(programs, ['stowage', 'crds'])).flatMap(({ metadata, spec }) =>
    spec.versions
      .filter(({ served }) => served)
      .map(({ name, subresources = {}, additionalPrinterColumns = [], schema }) => ({
        id: `${metadata.name}/${name}`,
        facts: [
          `scope ${spec.scope}`,
          ...Object.entries(spec.names).flatMap(([key, names]) =>
            [names].flat().map((it) => `${key} ${it}`),
          ),
          ...Object.keys(subresources).map((it) => `subresource ${it}`),
          ...additionalPrinterColumns.map((column) => `column ${column.name}`),
        ],
        schema: withoutProse(schema.openAPIV3Schema),
      })),
  );
}
